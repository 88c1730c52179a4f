"""Compare IS09Features with openSMILE on EmoDB: extraction time and numerical agreement."""

import numpy as np
import opensmile
import pandas as pd
import soundfile
from harness import build_parser, print_table, time_job

from evofeat import IS09Features


def main() -> None:
    paths = sorted((build_parser(__doc__).parse_args().data / "corpora/emodb").rglob("*.wav"))
    smile = opensmile.Smile(opensmile.FeatureSet.IS09)

    def extract_with_opensmile(files):
        # Calling the extractor directly is fastest: `process_files` also builds an index.
        return np.array([smile(*soundfile.read(file, dtype="float32")).ravel() for file in files])

    extractors = {"opensmile": extract_with_opensmile, "evofeat": IS09Features(n_jobs=1).transform}
    runs = {}
    for name, extract in extractors.items():
        extract(paths[:2])
        runs[name] = time_job(lambda extract=extract: extract(paths), repeats=3)
    table = pd.DataFrame({name: {"CPU s": run.cpu} for name, run in runs.items()})
    table["ratio"] = table["opensmile"] / table["evofeat"]
    print_table(f"IS09 of {len(paths)} recordings on one core", table)
    actual, expected = runs["evofeat"].value, runs["opensmile"].value
    close = np.abs(actual - expected) <= np.maximum(1e-3 * np.abs(expected), 1e-5)
    print(f"\nWithin relative 1e-3 or absolute 1e-5: {close.mean():.4%}")


if __name__ == "__main__":
    main()
