"""Vignolo et al., Table 2: each corpus's bank on the other corpora, and a bank for phonetics."""

import pandas as pd
from common import (
    GAINS,
    add_phonetic_options,
    compare_with_mfcc,
    evaluate_pipelines,
    load_corpora,
    load_labelled_corpus,
    make_parser,
    make_transfer_pipeline,
    save_table,
)

args = add_phonetic_options(make_parser(__doc__)).parse_args()
corpora, phonetic = (
    load_corpora(args),
    load_labelled_corpus(args, args.phonetic, args.phonetic_target),
)
sources = {phonetic: args.phonetic_target} | dict.fromkeys(corpora, args.target)

rows = {}
for corpus in corpora:
    # The in-corpus bank is evolved in each training fold, so that it excludes the test set.
    in_corpus = compare_with_mfcc(args, corpus, "shared").summary["uar"]
    for gain in GAINS:
        transfer_pipelines = {
            source.name: make_transfer_pipeline(args, source, gain, target)
            for source, target in sources.items()
            if source is not corpus
        }
        scores = evaluate_pipelines(args, transfer_pipelines, corpus, "shared").summary["uar"]
        rows[corpus.name, gain] = {**scores, "MFCC": in_corpus["MFCC"]}
        rows[corpus.name, gain][corpus.name] = in_corpus[f"evolved ({gain})"]

table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["tested on", "gain"])
save_table(args, 100 * table[["MFCC", *(source.name for source in sources)]], "spline_table2")
