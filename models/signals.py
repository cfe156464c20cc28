"""Smoothing and fading, for the checks and the spectra. It is NumPy alone, since SciPy costs a station 25 MiB."""

from functools import lru_cache

import numpy as np

from models.documents import Floats


def running_mean(values: Floats, width: int) -> Floats:
    """Average along the last axis, over about `width` points, and over fewer at the ends."""
    count = values.shape[-1]
    half = min(width // 2, count - 1)
    # Rows lie end to end with zeros between them, since NumPy is fastest on one long row.
    padded = np.zeros((values.size // count + 1, count + 2 * half), values.dtype)
    padded[:-1, half : half + count] = values.reshape(-1, count)
    # Sums of 2, 4, 8 and so on neighbours make up any odd width. That is faster than a running total, and rounds less.
    totals, runs, covered = padded[:-1].flatten(), padded.ravel(), 1
    for bit in range(half.bit_length()):
        runs = runs[: -(1 << bit)] + runs[1 << bit :]
        if half >> bit & 1:
            totals += runs[covered : covered + len(totals)]
            covered += 2 << bit
    return totals.reshape(*values.shape[:-1], -1)[..., :count] / _points_within(half, count)


@lru_cache(maxsize=4)
def _points_within(half: int, count: int) -> Floats:
    before = np.minimum(np.arange(count, dtype=np.float32), half)
    return before + 1 + before[::-1]


@lru_cache(maxsize=4)
def fade_out(frames: int, share: float) -> Floats:
    """A window that is flat, then falls to zero over the last `share` of it, so that the cut leaks less."""
    return np.minimum(1, np.arange(frames, dtype=np.float32)[::-1] / np.float32(share * frames))
