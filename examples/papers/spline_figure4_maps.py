"""Vignolo et al., Figure 4: 5 x 5 self-organising maps of MFCC and of the evolved features.

As in the paper, the maps show the recordings that the bank was evolved on, so they do not test it.
"""

from common import GAINS, evolve_bank, load_corpora, make_figure, make_parser, save_figure

from evofeat.plots import plot_som

args = make_parser(__doc__).parse_args()

for corpus in load_corpora(args):
    banks = {f"evolved ({gain})": evolve_bank(args, corpus, gain) for gain in GAINS}
    front_ends = {"MFCC": banks["evolved (log)"].baseline(), **banks}
    figure, axes = make_figure(1, len(front_ends), 4.6, 5)
    figure.get_layout_engine().set(wspace=0.08)
    for ax, (name, front_end) in zip(axes.flat, front_ends.items(), strict=True):
        features = front_end.transform(corpus.recordings)
        plot_som(features, corpus.labels[args.target], ax, seed=args.seed).set_title(name)
    figure.suptitle(f"{corpus.name}: each cell's majority class and its fraction")
    save_figure(args, figure, f"spline_figure4_{corpus.name}")
