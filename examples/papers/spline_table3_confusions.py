"""Vignolo et al., Table 3: confusion matrices in per cent of each true class."""

import pandas as pd
from common import (
    compare_with_mfcc,
    list_designs,
    load_corpora,
    make_figure,
    make_parser,
    save_figure,
    save_table,
)

from evofeat.plots import plot_confusion

args = make_parser(__doc__).parse_args()

for corpus in load_corpora(args):
    for design in list_designs(corpus):
        result = compare_with_mfcc(args, corpus, design)
        matrices = {name: result.confusion(name, normalise=True) for name in result.summary.index}
        figure, axes = make_figure(1, len(matrices), 4.2, 4.2)
        for ax, (name, matrix) in zip(axes.flat, matrices.items(), strict=True):
            plot_confusion(matrix, ax).set_title(name)
        figure.suptitle(f"{corpus.name}, {design} speakers")
        stem = f"spline_table3_{corpus.name}_{design}"
        save_table(args, 100 * pd.concat(matrices, names=["method"]), stem)
        save_figure(args, figure, stem)
