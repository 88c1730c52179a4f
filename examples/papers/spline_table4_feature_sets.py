"""Vignolo et al., Table 4: evolved banks against the standard feature sets, on the same folds."""

from importlib.util import find_spec

import pandas as pd
from common import (
    SPLINE_SAMPLE_RATE,
    compare_with_mfcc,
    evaluate_pipelines,
    list_designs,
    load_corpora,
    make_parser,
    save_table,
)

from evofeat import IS09Features, MeanLogSpectrum, OpenSmileFeatures, make_classifier

args = make_parser(__doc__).parse_args()
svm = make_classifier("cubic")

# Every feature set uses the banks' sample rate.
feature_sets = {"IS09": IS09Features(SPLINE_SAMPLE_RATE)}
if find_spec("opensmile"):
    feature_sets |= {
        name: OpenSmileFeatures(name, sample_rate=SPLINE_SAMPLE_RATE)
        for name in ("IS10", "IS11", "IS13")
    }
else:
    print("IS10, IS11 and IS13 are skipped: they require `pip install opensmile`.")
feature_sets |= {
    "MLS30": MeanLogSpectrum(sample_rate=SPLINE_SAMPLE_RATE),
    "MLS30+30": MeanLogSpectrum(sample_rate=SPLINE_SAMPLE_RATE, deviations=True),
}

columns = {}
for corpus in load_corpora(args):
    tables = {
        name: front_end.set_params(n_jobs=args.jobs).transform(corpus.recordings)
        for name, front_end in feature_sets.items()
    }
    for design in list_designs(corpus):
        results = [
            evaluate_pipelines(args, {name: svm}, corpus, design, X) for name, X in tables.items()
        ]
        results.append(compare_with_mfcc(args, corpus, design))
        columns[corpus.name, design] = pd.concat(result.summary["uar"] for result in results)

table = pd.DataFrame(columns).rename_axis(columns=["corpus", "speakers"])
save_table(args, 100 * table, "spline_table4")
