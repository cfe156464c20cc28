"""Features that tell kinds of void apart: the shifts of a piece's lowest natural frequencies from a solid box's."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.documents import Floats
from models.impact.pole_fit import fit_poles
from models.modal.stored import SHIFTED_MODES
from models.modal.trial import Trial
from models.physics.box import RIGID_MODES, Box

# More are paired than are wanted, so that a mode from above is not taken for a missing one.
PAIRED_MODES = 24
# How far a void moves a mode: in log frequency, and in 1 less the modal assurance criterion (MAC).
FREQUENCY_SPREAD, SHAPE_SPREAD = 0.025, 0.5
# A mode whose best pairing costs more than this counts as missing.
MAX_COST = 3.0
# How far the modes together may lie from the rough wave speed, in the logarithm. Voids lower most of them.
COMMON_SHIFTS = np.arange(-0.12, 0.07, 0.01)
# Modes are measured from this share of the first one's frequency to this share of the last one's.
BAND_SHARES = (0.4, 1.15)


class Reference(NamedTuple):
    """A sound box's lowest modes, for a wave speed of 1. `shapes` is (modes, sensors), each along its face's axis."""

    frequencies: Floats
    shapes: Floats

    @classmethod
    def of(cls, size_m: Floats, stiffness: Floats, places: Floats) -> "Reference":
        box = Box(size_m, stiffness.astype(float), 2 * PAIRED_MODES)
        shapes = box.at_points(places, np.abs(places).argmax(axis=1))[0][:, RIGID_MODES:]
        return cls(box.frequencies[:PAIRED_MODES], shapes.T[:PAIRED_MODES])

    def shifts(self, found_hz: Floats, found_shapes: Floats, speed_m_s: float) -> Floats:
        """The log of each low mode's frequency over the box's, or NaN for one that is missing.

        `found_shapes` is (modes, sensors). The speed need be only roughly right.
        """
        errors = np.log(found_hz / (speed_m_s * self.frequencies[:, None]))
        far = np.log1p(((errors - COMMON_SHIFTS[:, None, None]) / FREQUENCY_SPREAD) ** 2)
        lengths = np.outer(np.vecdot(self.shapes, self.shapes), np.vecdot(found_shapes, found_shapes))
        costs = np.minimum(far + (1 - (self.shapes @ found_shapes.T) ** 2 / lengths) / SHAPE_SPREAD, MAX_COST)
        best = costs[costs.min(axis=2, initial=MAX_COST).sum(axis=1).argmin()]
        sound, found = linear_sum_assignment(best)
        shifts = np.full(PAIRED_MODES, np.nan)
        shifts[sound] = np.where(best[sound, found] < MAX_COST, errors[sound, found], np.nan)
        return shifts[:SHIFTED_MODES]


def measured_shifts(trial: Trial) -> Floats:
    """Fit the poles of a test's free decay, and pair them with the solid box's modes."""
    places, speed_m_s = trial.sensor_places, trial.estimate.speed_m_s
    reference = Reference.of(trial.block.shape.size_m, trial.stone.stiffness.values, places)
    low_hz, high_hz = reference.frequencies[[0, -1]] * speed_m_s * BAND_SHARES
    poles = fit_poles(
        trial.hits, low_hz, min(high_hz, *(hit.usable_band_hz for hit in trial.hits)), trial.stone.damping_ratio
    )
    outward = np.sign(places[range(len(places)), np.abs(places).argmax(axis=1)])
    return reference.shifts(poles.frequencies_hz, poles.shapes * outward / trial.estimate.gains[0], speed_m_s)
