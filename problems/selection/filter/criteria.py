"""The intra-class distance IA and the inter-class distance IE (Sidorov et al., equations 1, 2)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from evofeat.algorithms.errors import InputError
from evofeat.algorithms.parallel import map_threads
from evofeat.problems.numerics.array_types import Array, BoolArray, FloatArray, IndexArray
from evofeat.problems.numerics.simd import WIDTH, allocate_aligned_zeros
from evofeat.problems.selection.filter.kernels import (
    compute_inter_class_distances,
    compute_intra_class_gradient,
    pack_masks,
    sum_intra_class_distances,
)
from evofeat.problems.selection.masks import Mask, as_masks

# Below this many table values per batch, starting threads costs more than it saves.
_MIN_THREADED_VALUES = 50_000_000
_BLOCK_VALUES = 2**18  # table values converted at a time, which bounds temporary memory


class Criteria:
    """An evaluator of a mask's (IA, IE). IA is minimised and IE maximised.

    IA is the mean distance from a sample to its class centre (Sidorov et al., equation 1). IE is
    the mean distance from a sample's class centre to the overall centre (equation 2).

    Squared deviations do not depend on the mask, so they are computed once and stored as float32.
    Results are accurate to about seven digits, and depend on neither the batch nor `n_jobs`.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The features, which must be finite.
    y : array of shape (n_samples,)
        The class labels.
    standardise : bool, default=True
        Scale each feature to unit variance first.
    n_jobs : int, default=None
        The number of threads for large batches.
    owners : int array of shape (n_features,), default=None
        The bit of each feature, in ascending order without gaps. Features that share a bit, such
        as the indicators of a categorical column, count as one. None gives each its own.

    Attributes
    ----------
    varying : bool array of shape (n_features,)
        Whether each feature is non-constant.
    ranking : int array
        The non-constant features, by decreasing ratio of between-class to within-class variance.
    reference : tuple of float
        The worst (IA, IE) that a mask can have: the reference point for hypervolume.
    ideal : tuple of float
        The best (IA, IE) that a mask can have.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        standardise: bool = True,
        n_jobs: int | None = None,
        owners: IndexArray | None = None,
    ) -> None:
        X, y = np.asarray(X), np.asarray(y)
        if X.ndim != 2 or len(X) != len(y):
            raise InputError(
                f"X must be 2-D with one row per label, got shape {X.shape} for {len(y)} labels"
            )
        _, labels, class_counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(class_counts) < 2:
            raise InputError("y has only one class; the criteria require at least two")
        minima, maxima = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
        if not (is_finite := np.isfinite(minima) & np.isfinite(maxima)).all():
            raise InputError(f"column {is_finite.argmin()} of X contains NaN or infinity")
        owners = np.arange(X.shape[1]) if owners is None else owners
        edges = np.searchsorted(owners, np.arange(owners[-1] + 2))  # each bit's range of features
        ranges = np.maximum.reduceat(maxima - minima, edges[:-1])
        self.varying: BoolArray = ranges > 0
        if not self.varying.any():
            raise InputError("every column of X is constant, so there is nothing to select")

        self.n_jobs, self._n_rows, self._class_priors = n_jobs, len(X), class_counts / len(X)
        # Dividing by a power of two near the range is exact, and keeps squares within float32.
        scales = np.ldexp(1.0, np.frexp(ranges if standardise else ranges.max())[1])
        self._output_scale = 1.0 if standardise else float(scales)
        scales = np.broadcast_to(scales, len(ranges))[owners]
        variance_ratios = self._precompute_deviations(X, labels, minima, scales, edges, standardise)
        self.ranking = self._rank_features(variance_ratios)
        ia, ie = self(self.varying)
        # A criterion that is 0 for every mask would make every hypervolume 0.
        self.reference = (ia, 0.0) if ia and ie else (ia or 1.0, 0.0 if ie else -1.0)
        self.ideal = (0.0, ie)

    def __call__(self, mask: Mask) -> tuple[float, float]:
        """Return the (IA, IE) of one mask."""
        ia, ie = self.batch([mask])[0].tolist()
        return ia, ie

    def batch(self, masks: Sequence[Mask] | Array) -> FloatArray:
        """Return the (IA, IE) of each mask, with shape (n_masks, 2)."""
        bits = self._validate_masks(masks)
        words = pack_masks(bits)
        sum_tiles = partial(sum_intra_class_distances, words=words, order=words.argsort(axis=1))
        is_large = bits.size * self._n_rows > _MIN_THREADED_VALUES
        n_threads = effective_n_jobs(self.n_jobs) if is_large else 1
        if n_threads == 1:
            tile_sums = sum_tiles(self._within)
        else:
            chunks = np.array_split(self._within, n_threads)
            tile_sums = np.vstack(map_threads(sum_tiles, chunks, n_threads))
        # `cumsum` adds in order. `sum` would add a single mask pairwise, and round differently.
        ia = tile_sums.cumsum(axis=0)[-1] / self._n_rows
        ie = compute_inter_class_distances(self._between, self._class_priors, bits)
        return np.asarray(np.column_stack([ia, ie]) * self._output_scale)

    def rank_near(self, mask: Mask) -> IndexArray:
        """Rank the non-constant features by the ratio of their IE and IA gradients at `mask`.

        Both criteria average square roots, so a deviation adds less to a sample that is already
        far from its centre. `ranking` does not account for that.
        """
        bits = self._validate_masks([mask])
        ia_gradient = compute_intra_class_gradient(self._within, pack_masks(bits))
        distances = np.sqrt(self._between[:, bits[0]].sum(axis=1))
        class_weights = self._class_priors / distances.clip(min=1e-30)
        ie_gradient = np.einsum("cf,c->f", self._between, class_weights)
        return self._rank_features(ie_gradient / ia_gradient.clip(min=1e-30))

    def _precompute_deviations(
        self,
        X: Array,
        labels: IndexArray,
        offsets: Array,
        scales: Array,
        edges: IndexArray,
        standardise: bool,
    ) -> FloatArray:
        """Store the kernels' `within` and `between`; return between-class over total variance."""
        n_rows, n_features = len(X), len(self.varying)
        priors = self._class_priors
        n_tiles = -(-n_rows // WIDTH)
        self._within = allocate_aligned_zeros(n_tiles * n_features * WIDTH).reshape(
            n_tiles, -1, WIDTH
        )
        self._between = np.zeros((len(priors), n_features))
        class_averager = csr_array((1 / np.bincount(labels)[labels], (labels, np.arange(n_rows))))
        variance_ratios = np.zeros(n_features)
        block_width = max(16, _BLOCK_VALUES // n_rows)
        for start in range(0, n_features, block_width):
            columns = slice(start, start + block_width)
            block_edges = edges[start : start + block_width + 1]
            features = slice(block_edges[0], block_edges[-1])
            block = (X[:, features] - offsets[features]) / scales[features]
            centres = class_averager @ block
            within = np.square(block - centres[labels])
            between = np.square(centres - priors @ centres)
            if block.shape[1] >= len(block_edges):
                starts = block_edges[:-1] - block_edges[0]
                within, between = (np.add.reduceat(part, starts, 1) for part in (within, between))
            between_variance = priors @ between
            variance = np.where(self.varying[columns], within.mean(axis=0) + between_variance, 1)
            variance_ratios[columns] = between_variance / variance
            if standardise:
                within, between = within / variance, between / variance
            self._between[:, columns] = between
            tiles = np.pad(within, [(0, -n_rows % WIDTH), (0, 0)]).reshape(n_tiles, WIDTH, -1)
            self._within[:, columns] = tiles.transpose(0, 2, 1)
        return variance_ratios

    def _validate_masks(self, masks: Sequence[Mask] | Array) -> BoolArray:
        """Return `masks` as a contiguous boolean array, with the constant features cleared."""
        bits = as_masks(masks)
        if bits.shape[1:] != self.varying.shape:
            raise InputError(f"a mask must have {len(self.varying)} bits, got {bits.shape[-1]}")
        return np.ascontiguousarray(bits & self.varying)

    def _rank_features(self, scores: FloatArray) -> IndexArray:
        ranking = np.argsort(-scores, kind="stable")
        return ranking.compress(self.varying[ranking])
