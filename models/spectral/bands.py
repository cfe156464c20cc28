"""Averages the bins of a power spectrum into bands."""

import numpy as np

from models.documents import Floats, Ints


class Bands:
    """`centres` and `widths` are in bins. Bin k covers k - 1/2 to k + 1/2.

    The means are a sparse matrix product: every band takes its share of its first bin, then of its second, and so on.
    """

    def __init__(self, centres: Floats, widths: Floats, channels: int, bin_count: int) -> None:
        lows, highs = np.clip([centres - widths / 2, centres + widths / 2], -0.5, bin_count - 0.5) + 0.5
        self._shape = len(centres), channels
        self._terms: list[tuple[Ints, Floats]] = []
        bins = lows.astype(int)
        while (overlaps := (np.minimum(highs, bins + 1) - np.maximum(lows, bins)).clip(0)).any():
            first = overlaps.nonzero()[0][0]  # the narrower bands below it are complete
            weights = (overlaps / (highs - lows)).astype(np.float32)[first:, None]
            self._terms.append((bins[first:], weights.repeat(channels, axis=1)))
            bins = bins + 1

    def means(self, power: Floats) -> Floats:
        """From (channels, bins) to (channels, bands)."""
        by_bin, means = power.T.copy(), np.zeros(self._shape, np.float32)
        for bins, weights in self._terms:
            means[-len(bins) :] += by_bin.take(bins, axis=0, mode="clip") * weights
        return means.T.copy()
