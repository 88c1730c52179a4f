"""`evofeat select` with its defaults on a sparse libsvm file: CPU time and peak memory.

The table is noise at a density of 0.1%, except for 10 columns at 10% that determine two classes.
"""

import json
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import build_parser, print_table, run_python
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

N_INFORMATIVE = 10


def write_table(path, row_count, column_count):
    """Write the table, and return the names of its informative columns."""
    generator, shape = np.random.default_rng(0), (row_count, column_count)
    noise = sparse.random_array(shape, density=0.001, format="csc", rng=0)
    informative = np.sort(generator.choice(column_count, N_INFORMATIVE, replace=False))
    size = row_count, N_INFORMATIVE
    signal = (generator.uniform(size=size) < 0.1) * generator.uniform(0.5, 1, size)
    rows, columns = signal.nonzero()
    entries = signal[rows, columns], (rows, informative[columns])
    X = (noise + sparse.csc_array(entries, shape=shape)).tocsr()
    y = signal @ np.resize([1, -1], N_INFORMATIVE) + generator.normal(0, 0.15, row_count) > 0
    X.indices, X.indptr = sparse.safely_cast_index_arrays(X)
    X.data = X.data.round(3) + 0.001
    dump_svmlight_file(X, y.astype(int), str(path), zero_based=False)
    return {f"x{index + 1}" for index in informative}


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--columns", type=int, default=100_000)
    arguments = parser.parse_args()
    with TemporaryDirectory() as directory:
        table, output = Path(directory, "table.svm"), Path(directory, "out")
        informative = write_table(table, arguments.rows, arguments.columns)
        timing = run_python("-m", "evofeat", "select", table, "-o", output, "--jobs", 1)
        results = json.loads((output / "results.json").read_bytes())
    row = {
        "CPU s": timing.cpu,
        "peak GB": resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6,
        "chosen": len(results["columns"]),
        "informative": len(informative.intersection(results["columns"])),
        **{f"UAR, {name}": 100 * scores["uar"] for name, scores in results["scores"].items()},
    }
    print_table("Five folds and the final fit on one core", pd.DataFrame([row]))


if __name__ == "__main__":
    main()
