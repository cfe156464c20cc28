"""The smoothed-bootstrap bandwidth (Cao, 1993), in its closed form, which needs no resampling."""

from functools import lru_cache

import numpy as np

from models.documents import Floats

# In standard deviations. Binning the pairs' distances makes the cost linear in the rows.
BIN, BINS = 0.03, 512
CANDIDATES = np.geomspace(0.04, 2, 100)


def pilot(count: int) -> float:
    """The pilot bandwidth by normal reference, in standard deviations."""
    return (0.4 / count) ** (1 / 7)


def bootstrap_error(bandwidths: Floats, distances: Floats, count: int, pilot_bandwidth: float) -> Floats:
    """Each pair's share of the mean integrated squared error, shaped (distances, bandwidths).

    Summed over all ordered pairs of rows, a row with itself included, it gives the error.
    """

    def normal(variance: Floats | float) -> Floats:
        return np.exp(-(distances[:, None] ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)

    own, smoothing = bandwidths**2, 2 * pilot_bandwidth**2
    bias = (1 - 1 / count) * normal(2 * own + smoothing) - 2 * normal(own + smoothing) + normal(smoothing)
    return (1 / (2 * np.sqrt(np.pi) * count * bandwidths) + bias) / count**2


@lru_cache(maxsize=256)
def _binned_error(count: int) -> Floats:
    both_orders = np.r_[1, np.full(BINS - 1, 2)][:, None]
    return (both_orders * bootstrap_error(CANDIDATES, BIN * np.arange(BINS), count, pilot(count))).astype(np.float32)


def bandwidths(values: Floats) -> Floats:
    """The bandwidth with the least bootstrap error, for each column."""
    count, columns = values.shape
    if count < 2:
        return np.zeros(columns)
    spreads = values.std(axis=0, ddof=1)
    places = np.rint((values - values.mean(axis=0)) / np.maximum(spreads, 1e-12) / BIN).astype(int) + BINS // 2
    flat = places.clip(0, BINS - 1) + BINS * np.arange(columns)
    counts = np.bincount(flat.ravel(), minlength=BINS * columns).reshape(columns, BINS)
    pairs = np.fft.irfft(np.abs(np.fft.rfft(counts, 2 * BINS)) ** 2)[:, :BINS]
    return spreads * CANDIDATES[(pairs @ _binned_error(count)).argmin(axis=1)]
