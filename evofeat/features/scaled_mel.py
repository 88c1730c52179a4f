"""MFCC for signals whose sample rate is far from that of speech."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from evofeat.data.audio import Recording
from evofeat.data.bandwidth import find_shared_rate
from evofeat.features.mel import MelCepstra
from evofeat.problems.filterbank.banks import Bank, mel_bank
from evofeat.problems.filterbank.spectra import Framing
from evofeat.problems.numerics.playback import choose_playback_rate

_MIN_SAMPLE_COUNT = 8  # As for `EvolvedFrontEnd`. A recording is zero-padded to one frame.


class ScaledMelCepstra(MelCepstra):
    """`MelCepstra` at the recordings' own rate. It is the baseline of `EvolvedFrontEnd`.

    With `sample_rate=None`, `fit` chooses the highest rate whose band all recordings share. Frames
    of 30 ms have too few samples at a low rate, and smear the calls in an ultrasonic recording.
    So the frames and the mel scale are those of the signal sped up to 4 kHz if the rate is lower,
    or slowed down to 16 kHz if it is above 96 kHz. The parameters are those of `MelCepstra`.
    """

    @property
    def _speed(self) -> float:
        """The playback speed at which the signal has the sample rate of speech."""
        return choose_playback_rate(self.sample_rate_) / self.sample_rate_

    def _choose_sample_rate(self, X: Sequence[Recording], y: ArrayLike | None) -> int:
        if self.sample_rate is not None:
            return self.sample_rate_
        return find_shared_rate(X, y, n_jobs=self.n_jobs)

    def _limit_min_duration(self, seconds: float) -> float:
        return _MIN_SAMPLE_COUNT / self.sample_rate_

    def _build_framing(self) -> Framing:
        framing, speed = super()._build_framing(), self._speed
        return replace(framing, window=framing.window * speed, step=framing.step * speed)

    def _build_bank(self) -> Bank:
        bank = mel_bank(self.frequencies_ * self._speed, self.n_filters)
        return replace(bank, peaks=bank.peaks / self._speed)
