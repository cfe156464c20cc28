"""Parts and limits of a stored modal model. Reading them needs none of the fitting code."""

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.impact.reasons import Reason

# Upper limits on a sound block's misfit and evidence, however rough or badly scanned it is. Training cannot raise them.
MAX_SOUND_MISFIT, MAX_SOUND_EVIDENCE = 0.04, 400
# The length of a diagnosis, as the classifier sees it.
VECTOR_WIDTH = 5
# Higher modes crowd together, and are paired wrongly more often than they help.
SHIFTED_MODES = 14


class Shifts(msgspec.Struct, frozen=True):
    """Turns a piece's mode shifts into the classifier's vector.

    modes : those that the rig usually hears, counted from 0
    covariance : of their shifts over all kinds of defect, from which a missing one is guessed
    """

    modes: list[int]
    covariance: Array

    def __post_init__(self) -> None:
        if not set(self.modes) <= set(range(SHIFTED_MODES)) or self.covariance.shape != (len(self.modes),) * 2:
            raise ValueError("the shifts' modes and covariance do not fit each other")

    def vector(self, shifts: Floats) -> Floats:
        """The shifts less their mean, which is only the wave speed. A missing one gets its conditional mean."""
        own = shifts[self.modes]
        is_measured = np.isfinite(own)
        covariance = self.covariance.values.astype(float) + 1  # the mean is free
        filled = covariance[:, is_measured] @ np.linalg.solve(covariance[is_measured][:, is_measured], own[is_measured])
        return filled - filled.mean()


class SmallestCracks(msgspec.Struct, frozen=True):
    """The areas of the smallest open and tight cracks, as shares of the block's middle-sized section."""

    open_share: float
    tight_share: float

    def describe(self) -> Reason:
        return Reason.of(
            "smallest_cracks",
            "An open crack under about {open_percent:.0f} % of the block's section may pass, "
            "and so may a tight one under about {tight_percent:.0f} %.",
            open_percent=100 * self.open_share,
            tight_percent=100 * self.tight_share,
        )
