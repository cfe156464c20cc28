"""Picks out the sound training blocks by their low evidence of a crack, even where they are a minority."""

import math
from typing import NamedTuple

import numpy as np

from models.documents import Bools, Floats
from models.modal.stored import MAX_SOUND_EVIDENCE
from models.training.dataset import MIN_SOUND_BLOCKS

# Sound blocks' evidence scatters by about a half in the logarithm. A small sample's own figure is kept near that.
SPREAD_RANGE = (0.45, 0.6)
# In standard deviations.
TOLERANCE = 2.7
# The usual evidence of a sound block is never taken to be over this share of the physical limit.
MAX_USUAL_SHARE = 0.25


class Soundness(NamedTuple):
    """`usual` is the sound blocks' median evidence."""

    is_sound: Bools
    usual: float
    limit: float

    @property
    def is_enough(self) -> bool:
        return bool(self.is_sound.sum() >= MIN_SOUND_BLOCKS)


def find_sound_blocks(evidence: Floats, labelled_defective: Bools, tolerance: float = TOLERANCE) -> Soundness:
    """Find the cluster of blocks with least evidence. A label can keep a block out of it, but cannot put one in.

    `evidence` is infinite for a block that does not fit as a sound one at all.
    """
    logs, ceiling = np.log(np.maximum(evidence, 1)), math.log(MAX_SOUND_EVIDENCE)
    highest_middle = ceiling + math.log(MAX_USUAL_SHARE)
    core, middle, limit = (logs <= highest_middle) & ~labelled_defective, highest_middle, highest_middle
    for _ in range(5 if core.any() else 0):
        # Cracks lie above the sound blocks, so the spread is taken from below.
        low, middle = np.minimum(np.quantile(logs[core], [0.16, 0.5]), highest_middle)
        limit = min(ceiling, middle + tolerance * np.clip(middle - low, *SPREAD_RANGE))
        core = (logs <= limit) & ~labelled_defective
    return Soundness(core, math.exp(middle), math.exp(limit))
