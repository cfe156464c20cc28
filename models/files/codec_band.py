"""Finds the frequency above which a lossy codec has removed the sound. Files do not state it."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from models.documents import Floats

SEGMENT_FRAMES, STRETCH_FRAMES = 512, 2**20  # the spectrum is summed by stretches, to bound the memory
PASS_BINS, SLOPE_BINS = 16, 16  # the widths of the band below a cut that sets its level, and of the cut's slope
DROP_DB, EDGE_DB = 20, 6
LOWEST_CUT_HZ = 3000  # even a telephone keeps this much, so a lower cliff is the fall of the ring itself


def codec_band_hz(samples: Floats, rate_hz: float) -> float:
    """The edge of the highest cliff in the spectrum that nothing above it rises from, or infinity if there is none."""
    from scipy.signal import welch

    frames, bin_hz = min(SEGMENT_FRAMES, samples.shape[1]), rate_hz / SEGMENT_FRAMES
    stretches = np.array_split(samples, math.ceil(samples.size / STRETCH_FRAMES), axis=1)
    power = sum(welch(each, 1, "blackmanharris", frames, nfft=SEGMENT_FRAMES)[1].sum(axis=0) for each in stretches)
    levels_db = 10 * np.log10(power + 1e-30)
    # The median is the level between the modes, so that the flank of the highest mode is no cliff.
    below_db = np.median(sliding_window_view(levels_db, PASS_BINS), axis=1)
    above_db = np.maximum.accumulate(levels_db[::-1])[::-1][PASS_BINS + SLOPE_BINS :]
    cliffs = np.flatnonzero(below_db[: len(above_db)] - above_db > DROP_DB)
    if not len(cliffs):
        return math.inf
    start = cliffs[np.diff(cliffs, prepend=-math.inf) > SLOPE_BINS][-1]
    edge_hz = float(np.flatnonzero(levels_db > below_db[start] - EDGE_DB)[-1] * bin_hz)
    return edge_hz if edge_hz >= LOWEST_CUT_HZ else math.inf
