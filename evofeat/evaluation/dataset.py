"""The validated and audited data of a comparison."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from evofeat.algorithms.errors import InputError
from evofeat.data.audio import Samples, map_audio
from evofeat.data.leakage import audit_leakage
from evofeat.data.leakage.fingerprints import AudioFingerprint, compute_audio_fingerprint
from evofeat.data.partitions import is_same_partition
from evofeat.evaluation.confounds import prepare_covariates
from evofeat.evaluation.inputs import Examples, list_example_ids, validate_labels
from evofeat.fingerprint import compute_data_fingerprint
from evofeat.problems.numerics.array_types import Array, BoolArray


@dataclass(frozen=True)
class Dataset:
    """Examples and labels, with the groups, duplicates and test set that the folds must respect.

    `audio_digests` identifies the decoded content of each recording, and is None for a table.
    `feature_names` are those of a sparse matrix that was a data frame.
    """

    X: Examples
    y: Array
    groups: Array | None
    duplicates: Array
    test: BoolArray | None
    notes: list[str]
    warnings: list[str]
    audio_digests: list[str] | None
    covariates: pd.DataFrame
    feature_names: Array | None

    def compute_fingerprint(self) -> str:
        """Return a hash of everything in the data that a fitted pipeline depends on."""
        content = self.X if self.audio_digests is None else self.audio_digests
        if isinstance(content, csr_array):
            content = [content.shape, content.data, content.indices, content.indptr]
        columns = getattr(self.X, "columns", self.feature_names)
        return compute_data_fingerprint(content, columns, self.y, self.groups)

    def build_example_table(self) -> pd.DataFrame:
        """Return each example's `id`, `group` (if any) and `true` label."""
        groups = {} if self.groups is None else {"group": self.groups}
        return pd.DataFrame({"id": list_example_ids(self.X), **groups, "true": self.y})


def audit_dataset(
    X: Examples,
    y: Array,
    *,
    groups: ArrayLike | Literal["none"] | None,
    test: ArrayLike | None,
    duplicates: ArrayLike | None,
    covariates: pd.DataFrame | None,
    feature_names: Array | None,
    is_classification: bool,
    core_count: int,
) -> Dataset:
    """Validate the arguments of `compare`, and run the leakage audit for those that are None."""

    def validate(values: ArrayLike | None, name: str) -> Array | None:
        return None if values is None else validate_labels(values, name, len(y))

    def can_split(labels: pd.Series) -> bool:
        is_target = is_classification and is_same_partition(labels.to_numpy(), y)
        return labels.nunique() > 1 and not is_target

    if not (isinstance(groups, str) and groups == "none"):
        validate(groups, "groups")
    test_mask = validate(test, "test")
    if test_mask is not None and test_mask.dtype != bool:
        raise InputError(f"test must be a boolean mask, got dtype {test_mask.dtype}")
    fingerprints, measurements = None, pd.DataFrame()
    if isinstance(X, list):
        measured = map_audio(_measure_recording, X, None, n_jobs=core_count)
        fingerprints = [fingerprint for fingerprint, _ in measured]
        measurements = pd.DataFrame(
            [(fingerprint.duration, level, fingerprint.rate) for fingerprint, level in measured],
            columns=["duration (s)", "level (dB)", "sample rate (Hz)"],
        ).round(6)
    run_audit = partial(
        audit_leakage,
        X,
        y,
        test=test_mask,
        fingerprints=fingerprints,
        feature_names=None if feature_names is None else feature_names.tolist(),
        regression=not is_classification,
        n_jobs=core_count,
    )
    audit = run_audit(groups=groups, duplicates=validate(duplicates, "duplicates"))
    warnings = audit.warnings
    if groups is not None and audit.groups is not None and not can_split(audit.groups):
        # The given groups are ignored, so look for others, such as the files of segments.
        audit = run_audit(duplicates=audit.duplicates)
    usable_groups = audit.groups if audit.groups is not None and can_split(audit.groups) else None
    notes = list(audit.notes)
    if groups is None and usable_groups is not None and not notes:  # a plain speaker column
        notes.append(f'The groups are {usable_groups.name!r}; groups="none" disables grouping.')
    digests = None
    if fingerprints is not None:
        digests = [f"{item.rate} {item.digest.hex()}" for item in fingerprints]
    group_labels = None if usable_groups is None else usable_groups.to_numpy()
    given = prepare_covariates(covariates, len(y), group_labels)
    measurements = prepare_covariates(measurements.reindex(given.index), len(y), None)
    return Dataset(
        X=X,
        y=y,
        groups=group_labels,
        duplicates=audit.duplicates,
        test=audit.test,
        notes=notes,
        warnings=list(dict.fromkeys([*warnings, *audit.warnings])),
        audio_digests=digests,
        feature_names=feature_names,
        covariates=given.assign(**measurements),
    )


def _measure_recording(samples: Samples, rate: int) -> tuple[AudioFingerprint, float]:
    """Return the fingerprint, and the RMS level without the DC offset in dB of full scale."""
    level = 20 * np.log10(max(float(samples.std()), 1e-12))
    return compute_audio_fingerprint(samples, rate), level
