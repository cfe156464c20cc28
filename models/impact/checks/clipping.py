"""Finds flat tops at any level, since an amplifier may saturate well below the converter's full scale."""

import numpy as np

from models.documents import Floats
from models.impact.hit import Hit

# Depths below a channel's extreme, as shares of it. Around a rounded peak, the time spent within a depth
# grows as its square root, so the top holds at most 0.35 of the shoulder's samples. A flat top holds more.
TOP, SHOULDER = 0.03, 0.25
CROWDED_SHARE, CROWDED_COUNT = 0.58, 5
# The crests of a few cycles can be level by chance, with two samples on each. A flat top is wider, or comes more often.
FLAT_RUN, MANY_CRESTS_COUNT = 3, 10
# Peaks that tie by chance more rarely than this, on any side of any channel, were cut off.
COINCIDENCE = 4e-3
FULL_SCALE = 1 - 2**-15


def flatness(hit: Hit) -> Floats:
    """How crowded each channel's crests are, and how unlikely its ties, shaped (2, channels). Over 1 looks clipped."""
    extremes = np.array([hit.highs, hit.lows]) - hit.offsets
    # A hammer pulls one way only, and its other side is noise.
    above, below = np.where(np.abs(extremes) > 0.1 * hit.peaks, (1 - SHOULDER) * extremes, 2 * extremes)[:, :, None]
    (places,) = ((hit.centred > above) | (hit.centred < below)).ravel().nonzero()
    values, extremes = hit.centred.take(places), extremes.ravel()
    sides = places // hit.frames + hit.channels * (values < 0)
    depths = 1 - values / extremes.take(sides)
    tied, top = (np.bincount(sides[depths <= depth], minlength=len(extremes)) for depth in (1e-6, TOP))
    if top.max() < CROWDED_COUNT and tied.max() < 2:
        return np.zeros((2, hit.channels))
    shoulder = np.bincount(sides, minlength=len(extremes))
    top_places, top_sides, span = places[depths <= TOP], sides[depths <= TOP], FLAT_RUN - 1
    runs = (top_places[span:] - top_places[:-span] == span) & (top_sides[span:] == top_sides[:-span])
    wide = np.bincount(top_sides[span:], runs, len(extremes)) > 0
    is_enough = top >= np.where(wide, CROWDED_COUNT, MANY_CRESTS_COUNT)
    crowding, ties = is_enough * top / (CROWDED_SHARE * shoulder.clip(1)), np.zeros(len(extremes))
    for side in np.flatnonzero(tied >= 2):
        high, low = hit.highs[channel := side % hit.channels], hit.lows[channel]
        # A tie needs less proof where a limit is to be expected: at full scale, or at one level on both sides.
        chances = 1 if high == -low or FULL_SCALE <= max(high, -low) <= 1 else len(extremes)
        ties[side] = (np.log(chances) + _log_chance_of_ties(hit.centred[channel] / extremes[side])) / np.log(
            COINCIDENCE
        )
    return np.reshape([crowding, ties], (2, 2, -1)).max(axis=1)


def _log_chance_of_ties(signal: Floats) -> float:
    """How likely the converter's step is to make so many samples equal the peak, which is 1."""
    tied = np.flatnonzero(signal >= 1 - 1e-6)
    flanks = signal.take([tied[0] - 1, tied[-1] + 1], mode="clip")
    if len(tied) == 2 and abs(flanks[0] - flanks[1]) < 0.005:  # they straddle an even pulse's peak
        return 0
    levels = np.unique(signal)
    step = np.diff(levels).min()
    # The mean spacing of the next few levels says how close two peaks come by chance.
    spacing = max((1 - levels[-4:][0]) / 3, 1 - levels[-2])
    return float(np.log(step / spacing) * (len(tied) - 1))
