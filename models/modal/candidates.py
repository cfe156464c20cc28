"""A grid of candidate cracks all through a body, which can be screened in a few matrix products."""

from collections.abc import Iterator

import numpy as np

from models.documents import Floats
from models.modal.crack import Crack
from models.physics.body import Body
from models.physics.stiffness import STRAINS

# Normals spread over a hemisphere, about 20 degrees apart.
_HEIGHTS, _TURNS = (np.arange(48) + 0.5) / 48, np.arange(48) * np.pi * (3 - 5**0.5)
NORMALS = np.column_stack([np.sqrt(1 - _HEIGHTS**2)[:, None] * np.c_[np.cos(_TURNS), np.sin(_TURNS)], _HEIGHTS])
# For each normal, the energy in a unit compliance, as a quadratic form in the stress.
_TRACTIONS = np.einsum("kab,nb->nka", STRAINS, NORMALS)
_PULLS = np.einsum("nka,na->nk", _TRACTIONS, NORMALS)
_ENERGIES = Crack.shear * _TRACTIONS @ _TRACTIONS.mT + (1 - Crack.shear) * _PULLS[..., None] * _PULLS[:, None]
# These are shares of the block's mean side. The last radius stands for a plane right across the block.
RADII, POINT_SPACING, CENTRE_SPACING, THICKNESS, TRIAL_SPRING = (0.17, 0.36, 3.0), 0.11, 0.16, 0.1, 0.05


class Candidates:
    """Discs of every radius, normal and centre. Each is a set of weights on one lattice of stress points."""

    def __init__(self, body: Body) -> None:
        self._side_m = side_m = float(body.shape.size_m.mean())
        places, centres = (_lattice(body.shape.size_m, share * side_m) for share in (POINT_SPACING, CENTRE_SPACING))
        points, self._centres = (body.shape.points_m(each).astype(np.float32) / side_m for each in (places, centres))
        to_stress = (body.stiffness @ STRAINS.reshape(6, 9)).astype(np.float32)
        self._stresses = to_stress @ body.at(places)[1].reshape(len(places), 9, -1)
        self._depths, self._centre_depths = (
            NORMALS.astype(np.float32) @ each.T / THICKNESS for each in (points, self._centres)
        )
        squares = ((self._centres[:, None] - points) ** 2).sum(axis=2)
        self._discs = np.array([np.exp(-((squares / radius**2) ** 2).clip(0, 15)) for radius in RADII])

    def sums(self, matrices: Floats) -> Floats:
        """The inner product of each disc's flexibility with each matrix, up to a factor.

        Shaped (radii, normals, centres, matrices).
        """
        count, _, modes = self._stresses.shape
        loaded = (self._stresses.reshape(-1, modes) @ np.hstack(list(matrices))).reshape(count, -1, modes)
        products = (loaded @ self._stresses.mT).reshape(count, 6, -1, 6).transpose(1, 3, 0, 2).reshape(36, -1)
        by_normal = (_ENERGIES.reshape(-1, 36).astype(np.float32) @ products).reshape(len(NORMALS), count, -1)
        slabs = (
            np.maximum(0, 1 - np.abs(a - b[:, None])) for a, b in zip(self._depths, self._centre_depths, strict=True)
        )
        return np.stack([slab * self._discs @ values for slab, values in zip(slabs, by_normal, strict=True)], axis=1)

    def best(self, scores: Floats, count: int) -> Iterator[Crack]:
        """The `count` highest-scoring discs of each radius, leaving out near neighbours of one already chosen."""
        for radius, own in zip(RADII, scores.copy(), strict=True):
            for _ in range(count):
                normal, centre = np.unravel_index(own.argmax(), own.shape)
                centre_m = self._centres[centre].astype(float) * self._side_m
                yield Crack(centre_m, NORMALS[normal], radius * self._side_m, TRIAL_SPRING * self._side_m)
                offsets = self._centres - self._centres[centre]
                is_near = (np.abs(offsets @ NORMALS[normal]) < THICKNESS) & (
                    np.linalg.norm(offsets, axis=1) < 1.5 * radius
                )
                own[np.ix_(np.abs(NORMALS @ NORMALS[normal]) > 0.9, is_near)] = -np.inf


def _lattice(size_m: Floats, spacing_m: float) -> Floats:
    counts = np.maximum(2, np.rint(size_m / spacing_m)).astype(int)
    return 2 * (np.indices(counts).reshape(3, -1).T + 0.5) / counts - 1
