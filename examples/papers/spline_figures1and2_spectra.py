"""Vignolo et al., Figures 1 and 2: each class's mean log spectrum, and its first difference."""

from common import SPLINE_SAMPLE_RATE, load_corpora, make_figure, make_parser, save_figure

from evofeat.plots import plot_class_spectra

args = make_parser(__doc__).parse_args()

for corpus in load_corpora(args):
    figure, axes = make_figure(2, 1, 9, 3)
    for ax, show in zip(axes.flat, ["level", "difference"], strict=True):
        classes = corpus.labels[args.target]
        plot_class_spectra(
            corpus.recordings,
            classes,
            ax,
            show=show,
            sample_rate=SPLINE_SAMPLE_RATE,
            n_jobs=args.jobs,
        )
    figure.suptitle(corpus.name)
    save_figure(args, figure, f"spline_figures1and2_{corpus.name}")
