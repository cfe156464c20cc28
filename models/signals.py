"""Small array helpers that SciPy has too, but which are not worth its import on a station."""

import numpy as np

from models.documents import Floats


def running_mean(values: Floats, width: int) -> Floats:
    """Along the last axis, over about `width` points, and over fewer at the ends."""
    count, half = values.shape[-1], min(width // 2, values.shape[-1] - 1)
    sums = np.zeros((*values.shape[:-1], count + 2 * half + 1))
    np.cumsum(values, axis=-1, dtype=float, out=sums[..., half + 1 : half + 1 + count])
    sums[..., half + 1 + count :] = sums[..., half + count, None]
    places = np.arange(count)
    spans = np.minimum(places + half + 1, count) - np.maximum(places - half, 0)
    return ((sums[..., 2 * half + 1 :] - sums[..., :count]) / spans).astype(values.dtype)


def fade_out(frames: int, share: float) -> Floats:
    """A window that is flat, then falls to zero over the last `share` of it, so that the cut leaks less."""
    return np.minimum(1, np.arange(frames, dtype=np.float32)[::-1] / np.float32(share * frames))


def softmax(logs: Floats) -> Floats:
    shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
