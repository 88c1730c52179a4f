"""The fitness of a spline bank: the held-out recall of a classifier on its cepstra."""

from collections.abc import Callable, Sequence

import numpy as np

from evofeat.algorithms.parallel import map_threads
from evofeat.problems.filterbank.ridge import compute_class_means
from evofeat.problems.filterbank.spline.classifiers import FitnessClassifier
from evofeat.problems.filterbank.splits import Split, draw_split, resample_training_rows
from evofeat.problems.numerics.array_types import (
    FloatArray,
    IndexArray,
)
from evofeat.problems.numerics.folds import draw_folds

type Chromosome = tuple[float, ...]
type FeatureFunction = Callable[[Sequence[Chromosome]], FloatArray]


class HeldOutRecall:
    """Score chromosomes by unweighted average recall (UAR) on a shared split.

    Vignolo et al., section 3.3, use accuracy, which equals UAR on balanced test classes.
    Features are cached per chromosome, and scores per chromosome and split. With `per_class`,
    the objectives are the class recalls, pooled over five fixed folds so that every class is
    tested and scores are comparable across generations.
    """

    def __init__(
        self,
        compute_features: FeatureFunction,
        labels: IndexArray,
        groups: IndexArray | None,
        classifier: FitnessClassifier,
        *,
        per_class: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._compute_features, self._labels, self._groups, self._classifier = (
            compute_features,
            labels,
            groups,
            classifier,
        )
        self._per_class, self._seed, self._n_jobs = per_class, seed, n_jobs
        self._features: dict[Chromosome, FloatArray] = {}
        self._scores: dict[Chromosome, FloatArray] = {}
        self.splits: list[Split] = []
        self.resample(0)

    def resample(self, generation: int) -> None:
        """Draw a generation's split (section 3.3), and evict features that were not used."""
        labels, rng = self._labels, np.random.default_rng([self._seed, generation])
        if self._per_class:
            folds = draw_folds(labels, self._groups, 5, rng)
            held_out = [np.isin(np.arange(len(labels)), fold) for fold in folds]
            self.splits = [resample_training_rows(labels, rows, rng) for rows in held_out]
        else:
            self.splits = [draw_split(labels, self._groups, rng)]
        self._features = {key: self._features[key] for key in self._scores.keys() & self._features}
        self._scores = {}

    def __call__(self, individual: Sequence[float]) -> tuple[float, ...]:
        """Score one individual."""
        return tuple(self.batch([individual])[0].tolist())

    def batch(self, individuals: Sequence[Sequence[float]]) -> FloatArray:
        """Score a population, as (individuals, objectives)."""
        keys = [tuple(individual) for individual in individuals]
        unscored = [key for key in dict.fromkeys(keys) if key not in self._scores]
        features = {key: self._features[key] for key in unscored if key in self._features}
        if new := [key for key in unscored if key not in features]:
            features.update(zip(new, map(np.copy, self._compute_features(new)), strict=True))
        if not self._per_class:  # With fixed folds the cached score is enough.
            self._features.update(features)
        scores = map_threads(self._score_features, features.values(), self._n_jobs)
        self._scores.update(zip(features, scores, strict=True))
        return np.array([self._scores[key] for key in keys])

    def _score_features(self, features: FloatArray) -> FloatArray:
        predicted = np.concatenate([self._predict_labels(features, split) for split in self.splits])
        expected = self._labels[np.concatenate([split.test for split in self.splits])]
        recalls = compute_class_means((predicted == expected).astype(float), expected)
        return recalls if self._per_class else recalls.mean(keepdims=True)

    def _predict_labels(self, features: FloatArray, split: Split) -> IndexArray:
        train_labels = self._labels[split.train]
        if train_labels.min() == train_labels.max():  # Only one class remains in the training rows.
            return np.full(len(split.test), train_labels[0])
        return self._classifier(features, self._labels, split)
