"""Measures a block's wave speed. On a log-frequency axis, a faster stone's spectrum is the same one, shifted."""

import math
from functools import cached_property

import msgspec
import numpy as np
from numpy.fft import irfft, rfft
from numpy.typing import NDArray

from models.documents import Array, Floats, Ints


class Alignment(msgspec.Struct, frozen=True, dict=True):
    """`template` is the band-passed log spectrum of a sound block. Shifts are searched up to `reach` bins."""

    template: Array
    reach: int
    applied: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.reach < self.template.shape[-1]:
            raise ValueError("the alignment's reach does not fit its template")

    def shifts(self, levels: Floats) -> list[float]:
        """How many bins each hit's spectrum lies above the template, from the peak of their cross-correlation."""
        size, template = self._transform
        # NumPy transforms rows in fours, at twice the speed, but only if it need not pad them itself.
        hits, sensors, bins = levels.shape
        padded = np.zeros((hits, 4 * math.ceil(sensors / 4), size), np.float32)
        padded[:, :sensors, :bins] = levels
        matches = irfft((rfft(padded, norm="ortho")[:, :sensors] * template).sum(axis=1), size)
        return [self._peak(match[self._lags]) for match in matches]

    @cached_property
    def _lags(self) -> Ints:
        return np.arange(-self.reach, self.reach + 1)

    @cached_property
    def _transform(self) -> tuple[int, NDArray[np.complexfloating]]:
        size = 128 * math.ceil((self.template.shape[-1] + self.reach) / 128)  # a round length transforms quickly
        return size, rfft(self.template.values, size).conj()

    def _peak(self, match: Floats) -> float:
        best = int(match[1:-1].argmax()) + 1
        before, at, after = match[best - 1 : best + 2].tolist()
        curvature = before - 2 * at + after
        return best - self.reach + (min(max((before - after) / (2 * curvature), -1), 1) if curvature < 0 else 0)


def unshifted(levels: Floats, shift: float) -> Floats:
    """Move spectra down by `shift` bins, interpolating between bins and repeating the one at the end."""
    whole, bins = math.floor(shift), levels.shape[1]
    margin = abs(whole) + 1
    padded = np.empty((len(levels), bins + 2 * margin), levels.dtype)
    padded[:, :margin], padded[:, margin:-margin], padded[:, -margin:] = levels[:, :1], levels, levels[:, -1:]
    # Interpolated as one long row, which is faster.
    flat = padded.ravel()
    flat[:-1] += (shift - whole) * (flat[1:] - flat[:-1])
    return padded[:, margin + whole : margin + whole + bins]
