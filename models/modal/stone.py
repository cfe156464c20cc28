"""The priors of a fit: sound blocks' usual stiffness and damping, and the standard deviation of each unknown."""

from typing import Annotated, Self

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.physics.stiffness import isotropic

Positive = Annotated[float, msgspec.Meta(gt=0)]
# Where learning starts, for each family of unknowns: the spread of its smoothest kind, and the factor for each further
# degree. They are meant to be too wide. Lengths are shares of the block's mean side.
STARTING_SPREADS = {
    "speed": (0.3, 1), "fabric": (0.08, 1), "tilt": (0.04, 1), "patch": (0.03, 0.7), "bed": (0.03, 0.85),
    "scanned": (0.003, 0.7), "underside": (0.02, 0.6), "taped": (0.02, 0.65), "chip": (0.04, 1),
    "support": (0.02, 1), "grip": (0.01, 1), "support_loss": (1.0, 1),
    "damping": (1.0, 1), "damping_slope": (0.3, 1), "mode_damping": (0.2, 1.2),
    "mode_coupling": (0.05, 1), "mode_stiffness": (0.002, 1.4),
    "slide": (0.02, 1), "lean": (0.05, 1.6), "gain": (0.1, 1), "lag": (0.15, 1), "mount": (0.05, 1),
    "level": (1.0, 1), "pulse": (1.0, 1), "direct": (2.0, 1), "higher_modes": (12.0, 1),
}  # fmt: skip
STARTING_MISFIT = 0.004
SUPPORT_DAMPING_RATIO = 0.05


class Stone(msgspec.Struct, frozen=True, kw_only=True):
    """The prior of a fit.

    stiffness : shaped (6, 6), for a wave speed of 1
    means, spreads : for each kind of unknown that has been learnt. A spread is a standard deviation.
    misfit : what a fit usually leaves of a sound block's transfer functions, as a share of their level
    """

    stiffness: Array
    speed_m_s: Positive
    damping_ratio: Positive
    means: dict[str, float] = {}
    spreads: dict[str, Positive] = {}
    misfit: Positive = STARTING_MISFIT

    def __post_init__(self) -> None:
        if self.stiffness.shape != (6, 6) or np.linalg.eigvalsh(self.stiffness.values).min() <= 0:
            raise ValueError("the stone's stiffness must be 6 by 6, and positive definite")

    @classmethod
    def unknown(cls, speed_m_s: float, poisson: float, damping_ratio: float) -> Self:
        return cls(stiffness=Array.of(isotropic(poisson)), speed_m_s=speed_m_s, damping_ratio=damping_ratio)

    @property
    def poisson(self) -> float:
        """Poisson's ratio, averaged over the three axes."""
        compliance = np.linalg.inv(self.stiffness.values)[:3, :3]
        return float(np.clip((1 - compliance.sum() / compliance.trace()) / 2, 0.05, 0.45))

    def slowed(self, factor: float) -> Self:
        return msgspec.structs.replace(self, speed_m_s=self.speed_m_s / factor)

    def describe(self) -> list[str]:
        """Sentences on the stone, for `model show`."""
        moduli = 1 / np.linalg.inv(self.stiffness.values).diagonal()[:3]
        spread = {
            kind: 100 * float(self.prior([kind])[1][0]) for kind in ("fabric", "tilt", "patch 1", "damping", "gain")
        }
        sentences = [
            f"The stone's wave speed is {self.speed_m_s:.0f} m/s, "
            f"and its damping ratio is {100 * self.damping_ratio:.2f} %.",
            "Along the length, width and height, its stiffness is {:.2f}, {:.2f} and {:.2f} times the mean.".format(
                *moduli
            ),
            f"From block to block, those vary by {spread['fabric']:.1f} %, "
            f"the coupling from tilted beds by {spread['tilt']:.1f} %, "
            f"the damping by {spread['damping']:.0f} %, and a sensor's gain by {spread['gain']:.0f} %.",
            f"Across one block, the stiffness drifts by {spread['patch 1']:.1f} %. "
            f"A fit usually leaves {100 * self.misfit:.1f} % unexplained.",
        ]
        return (
            sentences if self.spreads else [*sentences, "Those spreads are wide starting values, and were not learnt."]
        )

    def loosened(self, kind: str, spread: float) -> Self:
        return msgspec.structs.replace(self, spreads=self.spreads | {kind: spread})

    def prior(self, kinds: list[str]) -> tuple[Floats, Floats]:
        """The mean and the spread of each unknown."""
        spreads = {kind: self.spreads.get(kind) or starting_spread(kind) for kind in set(kinds)}
        return np.array([self.means.get(kind, 0.0) for kind in kinds]), np.array([spreads[kind] for kind in kinds])


def starting_spread(kind: str) -> float:
    family, *degrees = kind.split()
    spread, factor = STARTING_SPREADS[family]
    return float(spread * factor ** int(degrees[0] if degrees else 0))
