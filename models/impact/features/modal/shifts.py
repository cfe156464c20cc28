"""How far a defect has moved each of a piece's lowest modes, which tells one kind of defect from another."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.documents import Floats
from models.impact.features.modal.pairing import likeness

# Modes to pair beyond those that are wanted, so that one from above is not taken for a missing one.
SPARE_MODES = 6
# How far a void moves a mode: in frequency, and in 1 less the squared cosine between shapes.
FREQUENCY_SPREAD, SHAPE_SPREAD = 0.025, 0.15
# A mode with no partner this good was not heard.
MAX_COST = 3.0
LOG_SPEEDS = np.arange(-0.12, 0.07, 0.01)


def mode_shifts(found_hz: Floats, found_shapes: Floats, sound_hz: Floats, sound_shapes: Floats, count: int) -> Floats:
    """The log of each of the `count` lowest modes' frequency over the sound piece's, or NaN for one that is missing.

    Shapes are (modes, sensors). `sound_hz` need be only roughly for the right wave speed.
    """
    errors = np.log(found_hz / sound_hz[: count + SPARE_MODES, None])
    unlike = (1 - likeness(sound_shapes[: len(errors)], found_shapes)) / SHAPE_SPREAD
    costs = np.minimum(np.log1p(((errors - LOG_SPEEDS[:, None, None]) / FREQUENCY_SPREAD) ** 2) + unlike / 2, MAX_COST)
    best = costs[costs.min(axis=2).sum(axis=1).argmin()]
    sound, found = linear_sum_assignment(best)
    shifts = np.full(len(errors), np.nan)
    shifts[sound] = np.where(best[sound, found] < MAX_COST, errors[sound, found], np.nan)
    return shifts[:count]
