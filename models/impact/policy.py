"""The plant's trade-off. It can be changed without training again."""

import math
from typing import Annotated

import msgspec
import numpy as np

from models.errors import InputError

Rate = Annotated[float, msgspec.Meta(gt=0, lt=1)]
DEFAULT_MISS_RATE = 0.01


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    """The verdict's thresholds. Evidence is the log odds of sound against defective, from an even start."""

    defect_rate: Rate | None = None
    pass_evidence: float = 0.0
    even_evidence: float = 0.0
    """From here up, a single hit looks sound."""
    reject_probability: Rate = 0.8
    merged: dict[str, str] = {}


class HeldOut(msgspec.Struct, frozen=True):
    """The evidence for specimens that were held out of training. It is None where a guard stopped one."""

    sound: list[float | None] = []
    defective: list[float | None] = []

    def threshold(self, defect_rate: float, miss_rate: float | None, false_reject_rate: float | None) -> float:
        """The least evidence that passes. The ranks are conformal, so the rates hold on average for new blocks."""
        even_odds = math.log(defect_rate / (1 - defect_rate))
        sound, defective = (
            sorted(value for value in values if value is not None) for values in (self.sound, self.defective)
        )
        if (miss_rate or false_reject_rate) and not (sound and self.defective):
            raise InputError("The model has no held-out sound and defective blocks to set a rate by. Label more.")
        if false_reject_rate:
            allowed = int(false_reject_rate * (len(self.sound) + 1)) - self.sound.count(None)
            return sound[min(max(allowed - 1, 0), len(sound) - 1)]
        rank = max(1, int((miss_rate or DEFAULT_MISS_RATE) * (len(self.defective) + 1)))
        # Only a rate that was asked for may pass a block that is more likely defective than not.
        lowest = min(even_odds, sound[0]) if miss_rate else even_odds
        return max(lowest, math.nextafter(defective[-rank], math.inf)) if rank <= len(defective) else lowest

    def passing(self, threshold: float) -> tuple[int, int]:
        """How many of the sound, and how many of the defective, would pass."""
        sound, defective = (np.array(values, float) >= threshold for values in (self.sound, self.defective))
        return int(sound.sum()), int(defective.sum())
