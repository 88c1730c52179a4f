"""Detection of recordings that hold the same sound: identical, overlapping or transcoded."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from os import fspath

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.cluster.hierarchy import DisjointSet

from evofeat.data.audio import Recording, Segment, read_audio
from evofeat.data.leakage.fingerprints import (
    BANDS_HZ,
    LOW_RATE_LIMIT,
    SIGNATURE_BIT_COUNT,
    AudioFingerprint,
    extract_excerpt,
)
from evofeat.data.leakage.waveforms import is_same_waveform

_OVERLAP_TOLERANCE_SECONDS = 0.01  # adjacent segments may overlap by a rounding error
_SORT_COUNT = 32  # per band
_SORTED_NEIGHBOUR_COUNT = 3
_MAX_BIT_ERROR_RATE = 0.25  # unrelated recordings have 0.5
_MAX_FAILED_COMPARISONS = 2  # per recording, which keeps the cost linear


def find_duplicate_recordings(
    recordings: Sequence[Recording], fingerprints: Sequence[AudioFingerprint]
) -> NDArray[np.intp]:
    """Return an id for each recording, equal for copies and for overlapping segments.

    Signatures only propose pairs. Each pair is confirmed on the decoded waveforms.
    """
    clusters = DisjointSet(range(len(recordings)))
    first_by_digest: dict[bytes, int] = {}
    for index, fingerprint in enumerate(fingerprints):
        clusters.merge(first_by_digest.setdefault(fingerprint.digest, index), index)
    for pair in _find_overlapping_segments(recordings, fingerprints):
        clusters.merge(*pair)

    @lru_cache(16)
    def load_excerpt(index: int) -> NDArray[np.float32]:
        return extract_excerpt(*read_audio(recordings[index]))

    distinct = np.fromiter(first_by_digest.values(), np.intp)
    signatures = b"".join(fingerprints[index].signature for index in distinct.tolist())
    packed = np.frombuffer(signatures, np.uint8).reshape(len(distinct), len(BANDS_HZ), -1)
    failure_counts: Counter[int] = Counter()
    for first, second in distinct[find_similar_pairs(packed)].tolist():
        failure_count = max(failure_counts[first], failure_counts[second])
        if clusters.connected(first, second) or failure_count >= _MAX_FAILED_COMPARISONS:
            continue
        is_low_rate = fingerprints[first].rate < LOW_RATE_LIMIT
        if is_same_waveform(load_excerpt(first), load_excerpt(second), is_low_rate):
            clusters.merge(first, second)
        else:
            failure_counts.update((first, second))
    return np.asarray(pd.factorize(np.array([clusters[i] for i in range(len(recordings))]))[0])


def find_similar_pairs(signatures: NDArray[np.uint8]) -> NDArray[np.intp]:
    """Return the (n_pairs, 2) indices of signatures that are close in some band, closest first.

    `signatures` has shape (n_recordings, n_bands, n_bytes). Each band is sorted repeatedly by a
    random subset of its bits, and only neighbours in that order are compared (Charikar, 2002),
    which takes O(n log n) time.
    """
    generator = np.random.default_rng(0)
    matches = [np.empty((0, 3), np.intp)]
    for band in signatures.swapaxes(0, 1):
        bits, words = np.unpackbits(band, axis=1), np.ascontiguousarray(band).view(np.uint64)
        for _ in range(_SORT_COUNT):
            key_bits = bits.take(generator.permutation(SIGNATURE_BIT_COUNT)[:32], axis=1)
            order = np.argsort(np.packbits(key_bits, axis=1).view(">u4")[:, 0], kind="stable")
            ordered = words[order]
            for gap in range(1, _SORTED_NEIGHBOUR_COUNT + 1):
                errors = np.bitwise_count(ordered[gap:] ^ ordered[:-gap]).sum(axis=1, dtype=np.intp)
                close = np.flatnonzero(errors <= _MAX_BIT_ERROR_RATE * SIGNATURE_BIT_COUNT)
                pairs = np.sort([order[close], order[close + gap]], axis=0)
                matches.append(np.column_stack([errors[close], *pairs]))
    table = pd.DataFrame(np.concatenate(matches)).sort_values([0, 1, 2])
    return np.asarray(table[[1, 2]].drop_duplicates())


def _find_overlapping_segments(
    recordings: Sequence[Recording], fingerprints: Sequence[AudioFingerprint]
) -> Iterator[tuple[int, int]]:
    intervals_by_file = defaultdict(list)
    for index, (recording, fingerprint) in enumerate(zip(recordings, fingerprints, strict=True)):
        if not isinstance(recording, tuple):
            segment = recording if isinstance(recording, Segment) else Segment(recording)
            interval = (segment.start, segment.start + fingerprint.duration, index)
            intervals_by_file[fspath(segment.path)].append(interval)
    for intervals in intervals_by_file.values():
        latest_end, latest_index = 0.0, 0
        for start, end, index in sorted(intervals):
            if start < latest_end - _OVERLAP_TOLERANCE_SECONDS:
                yield index, latest_index
            latest_end, latest_index = max((latest_end, latest_index), (end, index))
