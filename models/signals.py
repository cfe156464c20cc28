"""Smoothing and fading, for the checks and the spectra. It is NumPy alone, since SciPy costs a station 25 MiB."""

import numpy as np

from models.documents import Floats


def running_mean(values: Floats, width: int) -> Floats:
    """Average along the last axis, over about `width` points, and over fewer at the ends."""
    count = values.shape[-1]
    half = min(width // 2, count - 1)
    # Running totals, which stay level beyond each end.
    totals = np.zeros((*values.shape[:-1], count + 2 * half + 1))
    np.cumsum(values, axis=-1, dtype=float, out=totals[..., half + 1 : half + 1 + count])
    totals[..., half + 1 + count :] = totals[..., half + count, None]
    before = np.minimum(np.arange(count), half)
    return ((totals[..., 2 * half + 1 :] - totals[..., :count]) / (before + 1 + before[::-1])).astype(values.dtype)


def fade_out(frames: int, share: float) -> Floats:
    """A window that is flat, then falls to zero over the last `share` of it, so that the cut leaks less."""
    return np.minimum(1, np.arange(frames, dtype=np.float32)[::-1] / np.float32(share * frames))
