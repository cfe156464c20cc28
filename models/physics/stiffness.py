"""Stiffness matrices, in Mandel's notation."""

import numpy as np

from models.documents import Floats

# The six strains as orthonormal symmetric tensors (Mandel's notation): xx, yy, zz, yz, xz, xy.
STRAINS = np.zeros((6, 3, 3))
for _place, (_a, _b) in enumerate([(0, 0), (1, 1), (2, 2), (1, 2), (0, 2), (0, 1)]):
    STRAINS[_place, _a, _b] = STRAINS[_place, _b, _a] = 1 if _a == _b else 0.5**0.5


def isotropic(poisson: float) -> Floats:
    """The stiffness, shaped (6, 6), of a material whose bar wave speed, the root of E over density, is 1."""
    stiffness = np.eye(6) / (1 + poisson)
    stiffness[:3, :3] += poisson / ((1 + poisson) * (1 - 2 * poisson))
    return stiffness


def as_tensor(stiffness: Floats) -> Floats:
    """From (..., 6, 6) to (..., 9, 9), which acts on a displacement's gradient."""
    return STRAINS.reshape(6, 9).T @ stiffness @ STRAINS.reshape(6, 9)
