"""Compare the crossover scheduler with each fixed crossover, by the archive's hypervolume."""

import argparse

from sklearn.datasets import make_classification

from evofeat import SPEASelector, load_table, repeat
from evofeat.algorithms import CROSSOVERS, CrossoverScheduler
from evofeat.plots import plot_curves

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--table", help="a table file; default: synthetic data")
parser.add_argument("--target", default="class", help="the table's class column")
parser.add_argument("--plot", help="save the median curves to this image file")
parser.add_argument("--quick", action="store_true")
args = parser.parse_args()

if args.table:
    X, y = load_table(args.table, target=args.target)
else:
    X, y = make_classification(500, 384, n_informative=60, n_classes=7, random_state=0)
schedulers = {"scheduler": CrossoverScheduler(), "equal quotas": CrossoverScheduler(penalty=0)}
settings = {
    "init": "uniform",
    "mutation": "flip",
    "front": "archive",
    "generations": 5 if args.quick else 100,
}
variants = {
    name: SPEASelector(operators={"mate": mate}, **settings)
    for name, mate in {**schedulers, **CROSSOVERS}.items()
}
runs = repeat(variants, X, y, seeds=2 if args.quick else 30, n_jobs=1 if args.quick else -1)
print(runs.summary.round(4), runs.tests.round(4).to_string(index=False), sep="\n\n")
if args.plot:
    plot_curves(runs).figure.savefig(args.plot)
