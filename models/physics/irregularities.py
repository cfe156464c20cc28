"""The ways in which a sound block differs from a uniform box, and what each does to its modes, to first order.

Each is a field with one symmetry, so it couples only certain modes, and an eighth of the box is enough to integrate.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from models.documents import Floats, Ints
from models.physics.box import AXIS_BITS, STRAINS, Box, as_tensor, legendre_table

KINDS = ("fabric", "tilt", "size", "crookedness", "patchiness")
# Finer patches average out over a mode.
PATCH_DEGREE = 3
_STRAIN_BITS = [0, 0, 0, 6, 5, 3]
_PAIRS = sorted(
    itertools.combinations_with_replacement(range(6), 2), key=lambda p: _STRAIN_BITS[p[0]] != _STRAIN_BITS[p[1]]
)
# Each stiffness constant's share. The first nine keep the stone orthotropic along the edges.
_CONSTANTS = np.array([np.outer(*np.eye(6)[[a, b]]) for a, b in _PAIRS])
_CONSTANTS = (_CONSTANTS + _CONSTANTS.mT) / np.linalg.norm(_CONSTANTS + _CONSTANTS.mT, axis=(1, 2), keepdims=True)
FABRIC = slice(0, 9)
# Straight edges between stray corners: an axis to move along, and the power of each coordinate. Sizes come first.
_WARPS = sorted(
    itertools.product(range(3), list(itertools.product((0, 1), repeat=3))[1:]),
    key=lambda warp: bool(np.dot(warp[1], AXIS_BITS) != AXIS_BITS[warp[0]]),
)
SIZE = slice(21, 24)
_PATCHES = [p for p in itertools.product(range(PATCH_DEGREE + 1), repeat=3) if 0 < sum(p) <= PATCH_DEGREE]
# Each irregularity's place in KINDS.
KIND_OF: Ints = np.repeat(range(len(KINDS)), [9, 12, 3, 18, len(_PATCHES)])


class Irregularities(NamedTuple):
    """The change in the box's modal stiffness and mass for a unit of each, shaped (irregularities, modes, modes).

    A unit is a relative change of stiffness, a relative change of one side, or a stray as large as the mean side.
    """

    stiffness: Floats
    mass: Floats


def changed_fabric(stiffness: Floats, amounts: Floats) -> Floats:
    """A stiffness, shaped (6, 6), after these amounts of the FABRIC irregularities."""
    return stiffness + np.tensordot(amounts, _constant_changes(stiffness)[FABRIC], 1)


def irregularities(box: Box) -> Irregularities:
    rules = [np.array(legendre.leggauss(2 * (degree // 2)))[:, degree // 2 :] for degree in box.degrees]
    places = np.array(list(itertools.product(*(rule[0] for rule in rules))))
    weights = np.prod(list(itertools.product(*(rule[1] for rule in rules))), axis=1)
    moved, gradients = (each.astype(np.float32) for each in box.on_grid([rule[0] for rule in rules]))
    modes, tensor = len(box.eigenvalues), as_tensor(box.stiffness)
    stresses = tensor.astype(np.float32) @ gradients

    strains = (STRAINS.reshape(6, 9) @ gradients * np.sqrt(weights)[:, None, None]).reshape(len(places), -1)
    constants = np.tensordot(
        _constant_changes(box.stiffness), (strains.T @ strains).reshape(6, modes, 6, modes), ([1, 2], [0, 2])
    )
    energies, inertias = ((a.mT @ b).reshape(len(places), -1) for a, b in ((gradients, stresses), (moved, moved)))

    # A warp stretches the material under the same displacement field, which changes its gradient and its volume.
    powers, directions = np.array([p for _, p in _WARPS]), np.array([axis for axis, _ in _WARPS])
    units_m = np.where(np.arange(len(_WARPS)) < 3, box.size_m[directions] / 2, box.size_m.mean() / 8**0.5)
    lowered = np.maximum(powers[:, None] - np.eye(3), 0)
    slopes = (places[:, None, None] ** lowered).prod(axis=3) * powers * 2 / box.size_m * units_m[:, None]
    slopes = (slopes * weights[:, None, None]).astype(np.float32)
    swelling = slopes[:, range(len(_WARPS)), directions].T
    along = np.einsum("pwa,pcam->wpcm", slopes, stresses.reshape(-1, 3, 3, modes), optimize=True)
    across = gradients.reshape(-1, 3, modes).transpose(1, 0, 2)[directions]
    stretching = along.reshape(len(_WARPS), -1, modes).mT @ across
    warps = (swelling @ energies).reshape(-1, modes, modes) - stretching - stretching.mT

    x, y, z = (legendre_table(at, PATCH_DEGREE)[0] for at in places.T)
    fields = np.array([x[:, i] * y[:, j] * z[:, k] * weights for i, j, k in _PATCHES], np.float32)
    stiffness = np.concatenate([constants, warps, (fields @ energies).reshape(-1, modes, modes)])
    mass = np.zeros_like(stiffness)
    mass[SIZE.start : SIZE.start + len(_WARPS)] = (swelling @ inertias).reshape(-1, modes, modes)
    bits = np.r_[
        [_STRAIN_BITS[a] ^ _STRAIN_BITS[b] for a, b in _PAIRS],
        powers @ AXIS_BITS ^ AXIS_BITS[directions],
        np.array(_PATCHES) % 2 @ AXIS_BITS,
    ]
    couples = box.symmetries[:, None] ^ box.symmetries == bits[:, None, None]
    return Irregularities(stiffness * couples, mass * couples)


def _constant_changes(stiffness: Floats) -> Floats:
    """Relative changes of a stiffness, so that each strain's energy changes by a like share."""
    values, axes = np.linalg.eigh(stiffness)
    root = axes * np.sqrt(values) @ axes.T
    return root @ _CONSTANTS @ root
