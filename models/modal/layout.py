"""The unknowns of a fit and their priors, for one way in which the rig may lie on the block."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.documents import Floats
from models.modal.block import FITTED_MODES, Block
from models.modal.initial_estimate import Estimate
from models.modal.stone import Stone
from models.physics.box import RIGID_MODES

# Each of these modes has its own small correction to stiffness and damping. They share a prior ten at a time.
FREE_MODES = slice(RIGID_MODES, RIGID_MODES + FITTED_MODES + 10)
# A sensor has a gain, and the two terms of its mount's low-pass. A hammer's response is the exponential of a
# polynomial in s. Where no force was recorded, that describes the blow.
SENSOR_TERMS, BLOW_TERMS = ["gain", "lag", "mount"], ["level", "pulse", "pulse", "pulse", "pulse"]
# Residual terms for the modes above the basis. Each transfer function gets one for each of these poles, which are
# multiples of the last solved mode's frequency. The first gives a constant.
SMOOTH_POLES, SMOOTH_TERMS = np.array([0, 1.1, 2]), ["direct", "higher_modes", "higher_modes"]
MOUNTING = ["slide", "slide", "lean", "lean"]
# The prior standard deviation of a mount's terms, where a soft mount is suspected.
SOFT_MOUNT_SPREAD = 0.5


@dataclass(frozen=True, eq=False)
class Layout:
    """`sensors` and `hammers` are (points, 5, modes), from `Block.shapes_at`. `turn` is one of the block's `turns`."""

    block: Block
    stone: Stone
    turn: int
    sensors: Floats
    hammers: Floats
    estimate: Estimate
    has_force: bool

    @cached_property
    def kinds_by_group(self) -> dict[str, list[str]]:
        """The unknowns in order. Each is named by its kind, under which the stone holds its prior."""
        bands = [mode // 10 for mode in range(FREE_MODES.stop - FREE_MODES.start)]
        # Without a scan, a point's place and normal are less well known.
        mounting = [f"{name} {int(not self.block.is_scanned)}" for name in MOUNTING]
        return {
            "variations": self.block.variations.kinds,
            "speed": ["speed"],
            "damping": ["damping", "damping_slope", "support_loss"],
            "mode_stiffness": [f"mode_stiffness {band}" for band in bands],
            "mode_damping": [f"mode_damping {band}" for band in bands],
            "mode_coupling": ["mode_coupling"] * (len(bands) - 1),
            "sensor_mounting": mounting * len(self.sensors),
            "hammer_mounting": mounting * len(self.hammers),
            "sensor_terms": SENSOR_TERMS * len(self.sensors),
            "hammer_terms": (SENSOR_TERMS if self.has_force else BLOW_TERMS) * len(self.hammers),
            "level": ["level"],
            "smooth_terms": SMOOTH_TERMS * (len(self.sensors) * len(self.hammers)),
        }

    @cached_property
    def kinds(self) -> list[str]:
        return [kind for kinds in self.kinds_by_group.values() for kind in kinds]

    @cached_property
    def groups(self) -> dict[str, slice]:
        """Where each group lies among the unknowns."""
        ends = np.cumsum([len(kinds) for kinds in self.kinds_by_group.values()]).tolist()
        return {
            name: slice(end - len(kinds), end)
            for (name, kinds), end in zip(self.kinds_by_group.items(), ends, strict=True)
        }

    @cached_property
    def prior(self) -> tuple[Floats, Floats]:
        """Each unknown's mean and spread. A body whose faces are already moved has its mean moved back."""
        means, spreads = self.stone.prior(self.kinds)
        means[self.block.variations.moving] -= self.block.face_amounts
        if self.estimate.mounts is not None:
            spreads[self.groups["sensor_terms"]].reshape(len(self.sensors), -1)[:, 1:] = SOFT_MOUNT_SPREAD
        return means, spreads
