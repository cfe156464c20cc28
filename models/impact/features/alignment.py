"""Measures a block's wave speed. On a log-frequency axis, a faster stone's spectrum is the same one, shifted."""

import math

import msgspec
import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from models.documents import Array, Floats


class Alignment(msgspec.Struct, frozen=True):
    """`template` is the band-passed log spectrum of a sound block. Shifts are searched up to `reach` bins."""

    template: Array
    reach: int
    applied: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.reach < self.template.shape[-1]:
            raise ValueError("the alignment's reach does not fit its template")

    def shift(self, levels: Floats) -> float:
        """How many bins a spectrum lies above the template, from the peak of their cross-correlation."""
        size = next_fast_len(levels.shape[1] + self.reach, real=True)
        match = irfft((rfft(levels, size) * rfft(self.template.values, size).conj()).sum(axis=0), size)
        match = np.concatenate([match[-self.reach :], match[: self.reach + 1]])
        best = int(match[1:-1].argmax()) + 1
        before, at, after = match[best - 1 : best + 2].tolist()
        curvature = before - 2 * at + after
        return best - self.reach + (min(max((before - after) / (2 * curvature), -1), 1) if curvature < 0 else 0)


def unshifted(levels: Floats, shift: float) -> Floats:
    whole = math.floor(shift)
    moved = levels.take(np.arange(whole, whole + levels.shape[1] + 1), axis=1, mode="clip")
    return moved[:, :-1] + (shift - whole) * (moved[:, 1:] - moved[:, :-1])
