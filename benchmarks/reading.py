"""Time and peak memory of `load_table` and `pandas.read_csv` on a tall and a wide table."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import build_parser, print_table, time_job

from evofeat import load_table

READERS = {
    "pandas.read_csv": pd.read_csv,
    "load_table": lambda path: load_table(path, target="class", drop=["id"]),
}


def write_table(path: Path, row_count: int, column_count: int) -> None:
    """Write rows drawn from a pool of 100, since formatting every number takes minutes."""
    rng = np.random.default_rng(0)
    row_pool = [",".join(f"{x:.6g}" for x in row) for row in rng.normal(size=(100, column_count))]
    with path.open("w") as file:
        print("id", *(f"x{i}" for i in range(column_count)), "class", sep=",", file=file)
        for row in range(row_count):
            print(
                f"row{row}",
                row_pool[rng.integers(100)],
                rng.choice(list("abc")),
                sep=",",
                file=file,
            )


def measure_reader(reader: str, path: Path) -> dict[str, float]:
    timing = time_job(lambda: READERS[reader](path))
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    return {"wall s": timing.wall, "CPU s": timing.cpu, "peak MB": peak / 1e6}


def main() -> None:
    build_parser(__doc__).parse_args()
    for row_count, column_count in ((50_000, 1_000), (200, 50_000)):
        with (
            TemporaryDirectory() as directory,
            # One process per reader, because ru_maxrss is the peak of the whole process.
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            path = Path(directory, "table.csv")
            write_table(path, row_count, column_count)
            rows = {name: pool.submit(measure_reader, name, path).result() for name in READERS}
        megabytes = row_count * column_count * 8 / 1e6
        print_table(
            f"{row_count:,} x {column_count:,} ({megabytes:.0f} MB as float64)",
            pd.DataFrame(rows).T,
        )


if __name__ == "__main__":
    main()
