"""The fitness of a modulation bank: the cross-validated log-likelihood of ridge regression."""

from collections.abc import Sequence

import numpy as np
from joblib import effective_n_jobs

from evofeat.algorithms.parallel import map_threads
from evofeat.problems.filterbank.modulation.contours import (
    compute_contour_features,
    pack_modulation_banks,
)
from evofeat.problems.filterbank.modulation.encoding import modulation_bank
from evofeat.problems.filterbank.ridge import compute_held_out_outputs, standardise_columns
from evofeat.problems.filterbank.spectra import Spectra
from evofeat.problems.numerics.array_types import (
    FloatArray,
    IndexArray,
)
from evofeat.problems.numerics.folds import draw_folds

_FOLD_COUNT = 8
_RIDGE_PENALTY = 0.5  # Per feature.
_INVERSE_TEMPERATURE = 8  # Of the softmax.
_PROBABILITY_OFFSET = 0.02  # Bounds the log loss of a mislabelled recording.
_L2_PENALTY = 4 / 3  # On the genes; divided by the effective number of recordings.
_INTRAGROUP_CORRELATION = 0.02  # Reduces the effective number of recordings when groups are few.


class HeldOutLogLikelihood:
    """Score genes by the log softmax probability of the true class, minus an L2 penalty.

    Each recording is predicted by ridge regression on the other folds. Classes are weighted
    equally over all folds, so a group that lacks some classes does not bias the score.
    """

    def __init__(
        self,
        spectra: Spectra,
        labels: IndexArray,
        groups: IndexArray | None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._spectra, self._labels, self._groups = spectra, labels, groups
        self._seed, self._n_jobs = seed, n_jobs
        weights = 1 / np.bincount(labels)[labels]
        self._weights = weights / weights.mean()
        n_groups = np.inf if groups is None else len(np.unique(groups))
        self._l2_penalty = _L2_PENALTY * (1 / len(labels) + _INTRAGROUP_CORRELATION / n_groups)
        self._summary = standardise_columns(spectra.summary, self._weights).astype(np.float32)
        self.resample(0)

    def resample(self, generation: int) -> None:
        """Draw a generation's folds."""
        rng = np.random.default_rng([self._seed, generation])
        self.folds = draw_folds(self._labels, self._groups, _FOLD_COUNT, rng)

    def __call__(self, individual: Sequence[float]) -> tuple[float]:
        """Score one individual."""
        return (float(self.batch([individual])[0, 0]),)

    def batch(self, individuals: Sequence[Sequence[float]]) -> FloatArray:
        """Score a population, as (individuals, 1)."""
        chunks = np.array_split(individuals, min(len(individuals), effective_n_jobs(self._n_jobs)))
        scores = np.concatenate(map_threads(self._score_individuals, chunks, self._n_jobs))
        return np.asarray(scores - self._l2_penalty * np.square(individuals).sum(axis=1))[:, None]

    def _score_individuals(self, individuals: FloatArray) -> list[float]:
        banks = [modulation_bank(genes, self._spectra.framing) for genes in individuals]
        return list(
            map(
                self._score_features,
                compute_contour_features(self._spectra, *pack_modulation_banks(banks)),
            )
        )

    def _score_features(self, features: FloatArray) -> float:
        labels, weights = self._labels, self._weights
        scaled = np.hstack([self._summary, standardise_columns(features, weights)]).clip(-5, 5)
        outputs = compute_held_out_outputs(
            scaled, labels, weights, self.folds, _RIDGE_PENALTY * scaled.shape[1]
        )
        odds = np.exp(_INVERSE_TEMPERATURE * outputs)
        probabilities = odds[np.arange(len(labels)), labels] / odds.sum(axis=1)
        return float(np.mean(weights * np.log(probabilities + _PROBABILITY_OFFSET)))
