"""Vignolo et al., Figure 5: the phonetic bank and each corpus's bank, compared with mel."""

from common import (
    GAINS,
    add_phonetic_options,
    evolve_bank,
    load_corpora,
    load_labelled_corpus,
    make_figure,
    make_parser,
    save_figure,
)

from evofeat.plots import plot_bank

args = add_phonetic_options(make_parser(__doc__)).parse_args()
phonetic = load_labelled_corpus(args, args.phonetic, args.phonetic_target)
sources = {phonetic: args.phonetic_target} | dict.fromkeys(load_corpora(args), args.target)

for gain in GAINS:
    figure, axes = make_figure(len(sources), 1, 8, 1.8)
    for ax, (corpus, target) in zip(axes.flat, sources.items(), strict=True):
        plot_bank(evolve_bank(args, corpus, gain, target), ax)
        ax.set_title(f"Evolved for {target} in {corpus.name}", loc="left")
        ax.label_outer()
    save_figure(args, figure, f"spline_figure5_{gain}")
