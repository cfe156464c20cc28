"""Small array helpers that SciPy has too, but which are not worth its import on a station."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from models.documents import Floats


def running_mean(values: Floats, width: int) -> Floats:
    """Along the last axis, over about `width` points, and over fewer at the ends."""
    count, half = values.shape[-1], min(width // 2, values.shape[-1] - 1)
    sums = np.zeros((*values.shape[:-1], count + 2 * half), values.dtype)
    sums[..., half : half + count] = values
    # Sums over 2, 4, 8... points add up to any width. Unlike a cumulative sum, they are quick and lose no digits.
    total, covered, span = sums[..., :count].copy(), 1, 1
    while 2 * span <= 2 * half:
        sums, span = sums[..., :-span] + sums[..., span:], 2 * span
        if 2 * half & span:
            total += sums[..., covered : covered + count]
            covered += span
    return total / _spans(count, half)


@lru_cache(maxsize=16)
def _spans(count: int, half: int) -> Floats:
    places = np.arange(count, dtype=np.float32)
    return np.minimum(places + half + 1, count) - np.maximum(places - half, 0)


@lru_cache(maxsize=16)
def fade_out(frames: int, share: float) -> Floats:
    """A window that is flat, then falls to zero over the last `share` of it, so that the cut leaks less."""
    return np.minimum(1, np.arange(frames, dtype=np.float32)[::-1] / np.float32(share * frames))


def row_spectra(rows: Floats, size: int) -> NDArray[np.complexfloating]:
    """Real FFTs over `size`, divided by it. NumPy does four rows at once if it need not pad them."""
    count, frames = rows.shape
    if count % 4 == 3 or frames != size:
        padded = np.zeros((count + (count % 4 == 3), size), rows.dtype)
        padded[:count, :frames] = rows
        rows = padded
    return np.fft.rfft(rows, norm="forward")[:count]


def row_means(rows: Floats) -> Floats:
    """Along the last axis, and several times quicker than `mean`."""
    return rows @ _equal_shares(rows.shape[-1])


@lru_cache(maxsize=16)
def _equal_shares(count: int) -> Floats:
    return np.full(count, 1 / count, np.float32)


def softmax(logs: Floats) -> Floats:
    shares = np.exp(logs - np.maximum.reduce(logs, axis=-1, keepdims=True))
    return shares / np.add.reduce(shares, axis=-1, keepdims=True)
