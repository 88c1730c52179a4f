"""Vignolo et al., section 4.3: leave one speaker out, with a bank evolved on another corpus."""

import pandas as pd
from common import (
    GAINS,
    load_corpora,
    make_parser,
    make_svm_pipeline,
    make_transfer_pipeline,
    save_table,
)

from evofeat import SplineCepstra, compare

parser = make_parser(__doc__)
args = parser.parse_args()
corpora = load_corpora(args)
test_corpora = [corpus for corpus in corpora if "speaker" in corpus.labels]
if len(corpora) < 2 or not test_corpora:
    parser.error("--corpora requires one corpus with speakers to test on, and another for the bank")

tables = {}
for corpus in test_corpora:
    pipelines = {"MFCC": make_svm_pipeline(SplineCepstra.paper().baseline())}
    for source in corpora:
        if source is not corpus:
            pipelines |= {
                f"{source.name} ({gain})": make_transfer_pipeline(args, source, gain)
                for gain in GAINS
            }
    data = corpus.recordings, corpus.labels[args.target], corpus.labels["speaker"]
    result = compare(pipelines, *data, protocol="leave-one-out", n_jobs=args.jobs)
    tables[corpus.name] = 100 * result.table[["uar", "difference", "low", "high"]]

table = pd.concat(tables, names=["tested on", "bank"]).rename(columns={"uar": "UAR"})
save_table(args, table, "spline_section43")
