"""Smoothing and fading, for the checks and the spectra."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from models.documents import Floats


def running_mean(values: Floats, width: int) -> Floats:
    """Average along the last axis, over about `width` points, and over fewer at the ends."""
    size = 2 * min(width // 2, values.shape[-1] - 1) + 1
    shares_inside = uniform_filter1d(np.ones(values.shape[-1], values.dtype), size, mode="constant")
    return uniform_filter1d(values, size, mode="constant") / shares_inside


def fade_out(frames: int, share: float) -> Floats:
    """A window that is flat, then falls to zero over the last `share` of it, so that the cut leaks less."""
    return np.minimum(1, np.arange(frames, dtype=np.float32)[::-1] / np.float32(share * frames))
