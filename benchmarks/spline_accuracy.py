"""SplineCepstra on unheard speakers, with SVM and ridge fitness, compared with MFCC.

All share five folds, 29 features at 8 kHz, and the cubic SVM as the final classifier.
"""

import pandas as pd
from harness import build_parser, print_table
from sklearn.pipeline import make_pipeline

from evofeat import SplineCepstra, compare, load_corpus, make_classifier
from evofeat.data.study import prepare


def main():
    parser = build_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="each draws new folds and searches")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    steps = {
        "MFCC": SplineCepstra().baseline(),
        "SVM": SplineCepstra(),
        "closed form": SplineCepstra(estimator="ridge"),
    }
    pipelines = {
        name: make_pipeline(step, make_classifier("cubic")) for name, step in steps.items()
    }
    summaries = {}
    for name in ("emodb", "ravdess", "nemo"):
        study = prepare(load_corpus(args.data / "corpora" / name))
        data = study.recordings, study.y, study.groups
        summaries[name] = compare(pipelines, *data, repeats=args.seeds, n_jobs=args.jobs).summary
    print_table("Mean over seeds", pd.concat(summaries).filter(["uar", "uar_sd", "seconds"]))


if __name__ == "__main__":
    main()
