"""Vignolo et al., Table 1: recall by class and UAR on unseen recordings, MFCC against evolved."""

import pandas as pd
from common import compare_with_mfcc, list_designs, load_corpora, make_parser, save_table

args = make_parser(__doc__).parse_args()

for corpus in load_corpora(args):
    for design in list_designs(corpus):
        result = compare_with_mfcc(args, corpus, design)
        overall = result.table[["uar", "difference", "low", "high"]].rename(columns={"uar": "UAR"})
        table = 100 * pd.concat([result.recall, overall.T])
        table.loc["Pr(better)"] = result.table["pr_better"]
        save_table(args, table, f"spline_table1_{corpus.name}_{design}", digits=3)
