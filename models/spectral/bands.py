"""Averages the bins of a power spectrum into bands."""

import numpy as np

from models.documents import Floats

# Neighbouring bands draw on few bins, so the weights are kept as small matrices of this many bands each.
BANDS_AT_ONCE = 64


class Bands:
    """`centres` and `widths` count bins. Bin k covers k - 1/2 to k + 1/2, and there are `bin_count` of them."""

    def __init__(self, centres: Floats, widths: Floats, bin_count: int) -> None:
        self._parts: list[tuple[slice, Floats]] = []
        edges = np.clip([centres - widths / 2, centres + widths / 2], -0.5, bin_count - 0.5) + 0.5
        for lows, highs in np.split(edges, range(BANDS_AT_ONCE, len(centres), BANDS_AT_ONCE), axis=1):
            start, stop = int(lows.min()), int(np.ceil(highs.max()))
            bins = np.arange(start, stop)[:, None]
            overlaps = (np.minimum(highs, bins + 1) - np.maximum(lows, bins)).clip(0)
            self._parts.append((slice(start, stop), (overlaps / (highs - lows)).astype(np.float32)))

    def means(self, power: Floats) -> Floats:
        """From (channels, bins) to (channels, bands)."""
        return np.concatenate([power[:, bins] @ weights for bins, weights in self._parts], axis=1)
