"""Measures a block's wave speed. On a log-frequency axis, a faster stone's spectrum is the same one, shifted."""

import math
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from models.documents import Array, Floats
from models.signals import row_spectra


class Alignment(msgspec.Struct, frozen=True, dict=True):
    """`template` is the band-passed log spectrum of a sound block. Shifts are searched up to `reach` bins."""

    template: Array
    reach: int
    applied: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.reach < self.template.shape[-1]:
            raise ValueError("the alignment's reach does not fit its template")

    @cached_property
    def _size(self) -> int:
        return 256 * math.ceil((self.template.shape[1] + self.reach) / 256)

    @cached_property
    def _conjugate(self) -> NDArray[np.complexfloating]:
        return np.fft.rfft(self.template.values, self._size).conj()

    def shift(self, logs: Floats) -> float:
        """In bins, and between them: the peak of the cross-correlation, summed over sensors."""
        match = np.fft.irfft((row_spectra(logs, self._size) * self._conjugate).sum(axis=0))
        match = np.concatenate([match[-self.reach :], match[: self.reach + 1]])
        best = int(match[1:-1].argmax()) + 1
        before, at, after = match[best - 1 : best + 2].tolist()
        curvature = before - 2 * at + after
        return best - self.reach + (min(max((before - after) / (2 * curvature), -1), 1) if curvature < 0 else 0)


def unshifted(logs: Floats, shift: float) -> Floats:
    whole = math.floor(shift)
    moved = logs.take(np.arange(whole, whole + logs.shape[1] + 1), axis=1, mode="clip")
    return moved[:, :-1] + (shift - whole) * (moved[:, 1:] - moved[:, :-1])
