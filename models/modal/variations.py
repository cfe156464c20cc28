"""The ways in which a sound block may differ from its solved body, as first-order changes of modal stiffness and mass.

They cover anisotropy, uneven stone, the faces' shape and the supports. Each has a kind, which is a name such as `patch
2`. The stone holds the prior of each kind.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.documents import Floats
from models.physics.body import Body, Quadrature
from models.physics.box import RIGID_MODES
from models.physics.legendre import legendre_table
from models.physics.shape import OTHER_AXES
from models.physics.stiffness import STRAINS, as_tensor

_PAIRS = list(itertools.combinations_with_replacement(range(6), 2))
_CONSTANTS = np.zeros((len(_PAIRS), 6, 6))
for _unknown, (_a, _b) in enumerate(_PAIRS):
    _CONSTANTS[_unknown, _a, _b] = _CONSTANTS[_unknown, _b, _a] = 1 if _a == _b else 0.5**0.5
# Stiffening every way alike is the wave speed's part. Left in, it would let a fit scale all the other priors.
_CONSTANTS -= np.trace(_CONSTANTS, axis1=1, axis2=2)[:, None, None] * np.eye(6) / 6
_CONSTANT_KINDS = ["fabric" if a == b or b < 3 else "tilt" for a, b in _PAIRS]
# The degrees of the polynomials for stiffness that varies every way, and for beds, which lie about level.
PATCH_DEGREE, BED_DEGREE, BED_SLANT_DEGREE = 5, 9, 2
# The same for a face that was scanned, for one that was not, and for upright and sideways springs underneath.
FACE_DEGREES, SUPPORT_DEGREES = {"scanned": 2, "underside": 6, "taped": 5}, (7, 3)
FACE_TERMS = 7
# A broken corner reaches about this share of the block's mean side.
CHIP_REACH = 0.22


@dataclass(frozen=True)
class Variations:
    """`kinds` names the changes of `stiffness` and then of `supports`. All are shaped (changes, modes, modes).

    The last of `stiffness` move the faces, by `faces_m`, and so also change the `mass`.
    """

    kinds: list[str]
    stiffness: Floats
    mass: Floats
    supports: Floats
    faces_m: Floats

    @property
    def moving(self) -> slice:
        """Where the changes that move a face lie among all."""
        return slice(len(self.stiffness) - len(self.mass), len(self.stiffness))


def variations_of(body: Body, is_scanned: bool) -> Variations:
    grid, modes = Quadrature(body.shape, body.polynomials.degrees), len(body.eigenvalues)
    # Both factors of every product carry the root of the point's weight.
    roots, (moved, gradients) = np.sqrt(grid.weights, dtype=np.float32)[:, None, None], body.at(grid.places)
    moved, gradients = moved * roots, gradients.reshape(-1, 9, modes) * roots
    strains = STRAINS.reshape(6, 9).astype(np.float32) @ gradients
    products = ((rows := strains.reshape(len(strains), -1)).T @ rows).reshape(6, modes, 6, modes)
    constants = np.tensordot(constant_changes(body.stiffness).astype(np.float32), products, ([1, 2], [0, 2]))

    powers = [p for p in np.ndindex((BED_DEGREE + 1,) * 3) if 0 < sum(p) <= PATCH_DEGREE or _is_bed(p)]
    patch_kinds = [f"bed {p[0] + p[1]} {p[2] // 3}" if _is_bed(p) else f"patch {sum(p)}" for p in powers]
    patches = _moments(grid, strains, body.stiffness.astype(np.float32) @ strains, powers)

    face_kinds, faces_m = _face_changes(body, is_scanned)
    stiffness, mass = _warps(body, grid, moved, gradients, faces_m)
    support_kinds, supports = _supports(body)
    kinds = [*_CONSTANT_KINDS, *patch_kinds, *face_kinds, *support_kinds]
    return Variations(kinds, np.concatenate([constants, patches, stiffness]), mass, supports, faces_m)


def constant_changes(stiffness: Floats) -> Floats:
    """The 21 changes of a stiffness, scaled so that each changes its strains' energy by a like share."""
    values, axes = np.linalg.eigh(stiffness)
    root = axes * np.sqrt(values) @ axes.T
    return root @ _CONSTANTS @ root


def _is_bed(power: Sequence[int]) -> bool:
    return power[0] + power[1] <= BED_SLANT_DEGREE and power[2] >= 3


def _moments(
    grid: Quadrature,
    left: Floats,
    right: Floats,
    powers: Sequence[Sequence[int]],
    slope: int | None = None,
    first: int = 0,
) -> Floats:
    """Sum leftᵀ right over the points, times each product of polynomials, or times its slope along one axis.

    `left` and `right` are (points, components, modes). Summing along the `first` axis first saves most of the work.
    """
    nodes, modes, wanted = grid.nodes, left.shape[-1], np.array(powers)
    tables = [legendre_table(nodes[a], max(1, wanted.max()))[int(a == slope)].astype(np.float32) for a in range(3)]
    lines, others = (
        np.moveaxis(each.reshape(*map(len, nodes), -1, modes), first, 2).reshape(
            -1, each.size // len(each) // modes * len(nodes[first]), modes)
        for each in (left, right)
    )  # fmt: skip
    second, third = OTHER_AXES[first]
    across = (tables[second][:, None, wanted[:, second]] * tables[third][:, wanted[:, third]]).reshape(len(lines), -1)
    found = np.zeros((len(wanted), modes * modes), np.float32)
    for degree in np.unique(wanted[:, first]):
        if (along := tables[first][:, degree].repeat(left.shape[1])).any():
            chosen = wanted[:, first] == degree
            found[chosen] = across[:, chosen].T @ ((lines * along[:, None]).mT @ others).reshape(len(lines), -1)
    return found.reshape(-1, modes, modes)


def _face_changes(body: Body, is_scanned: bool) -> tuple[list[str], Floats]:
    """Each change's kind, and its faces' shifts as in `Shape.faces_mm`. A unit change is the block's mean side."""
    kinds, changes = [], []
    for axis, side, first, second in np.ndindex(3, 2, FACE_TERMS, FACE_TERMS):
        face = ("underside" if (axis, side) == (2, 0) else "scanned") if is_scanned else "taped"
        if first + second <= FACE_DEGREES[face]:
            kinds.append(f"{face} {first + second}")
            changes.append(np.zeros((3, 2, FACE_TERMS, FACE_TERMS)))
            changes[-1][axis, side, first, second] = 1
    if not is_scanned:
        places, weights = np.polynomial.legendre.leggauss(2 * FACE_TERMS)
        size_m, table = body.shape.size_m, legendre_table(places, FACE_TERMS - 1)[0].T * weights / 2
        for corner in np.ndindex(2, 2, 2):
            signs = 2 * np.array(corner) - 1
            bumps = np.exp(-(((places - signs[:, None]) * size_m[:, None] / (2 * CHIP_REACH * size_m.mean())) ** 2))
            kinds.append("chip")
            changes.append(np.zeros((3, 2, FACE_TERMS, FACE_TERMS)))
            for axis, (first, second) in enumerate(OTHER_AXES):
                changes[-1][axis, corner[axis]] = -signs[axis] * np.outer(table @ bumps[first], table @ bumps[second])
    return kinds, np.array(changes) * body.shape.size_m.mean()


def _warps(body: Body, grid: Quadrature, moved: Floats, gradients: Floats, faces_m: Floats) -> tuple[Floats, Floats]:
    """Moving a face stretches the stone under the same displacements, which changes their gradients and the volume.

    The stretch is taken to be what it would be in the nominal box.
    """
    modes, per_metre = moved.shape[-1], (2 / body.shape.size_m).astype(np.float32)
    stresses = as_tensor(body.stiffness).astype(np.float32) @ gradients
    stiffness, mass = np.zeros((2, len(faces_m), modes, modes), np.float32)
    # A low face's shift fades as (1 - place) / 2, and a high one's as (1 + place) / 2.
    series = np.einsum("ds,wasij->wadij", np.array([[1, 1], [-1, 1]]) / [[2], [12**0.5]], faces_m).astype(np.float32)
    for axis in range(3):
        used = np.argwhere(series[:, axis].any(axis=0))
        powers, amounts = [np.insert(term[1:], axis, term[0]).tolist() for term in used], series[:, axis, *used.T]
        swollen = gradients * np.where(np.arange(9) % 3 == axis, -0.5, 0.5).astype(np.float32)[:, None]
        half = per_metre[axis] * _moments(grid, swollen, stresses, powers, axis, axis)
        for other in OTHER_AXES[axis]:
            half -= per_metre[other] * _moments(grid, gradients[:, axis::3], stresses[:, other::3], powers, other, axis)
        stiffness += np.tensordot(amounts, half + half.mT, 1)
        mass += np.tensordot(amounts, per_metre[axis] * _moments(grid, moved, moved, powers, axis, axis), 1)
    return stiffness, mass


def _supports(body: Body) -> tuple[list[str], Floats]:
    """Springs under the block. A unit change would make it bounce as fast as its first mode rings."""
    (x, x_weights), (y, y_weights) = map(np.polynomial.legendre.leggauss, body.polynomials.degrees[:2])
    places = np.stack(np.meshgrid(x, y, [-1], indexing="ij"), axis=-1).reshape(-1, 3)
    weights = np.outer(x_weights, y_weights).ravel() / 4 * body.eigenvalues[RIGID_MODES]
    moved, (along, across) = (
        body.at(places)[0],
        (legendre_table(each, max(SUPPORT_DEGREES))[0] for each in places.T[:2]),
    )
    kinds, changes = [], []
    for name, part, degree in zip(("support", "grip"), (moved[:, 2:], moved[:, :2]), SUPPORT_DEGREES, strict=True):
        powers = [(i, j) for i, j in np.ndindex(degree + 1, degree + 1) if i + j <= degree]
        fields = np.array([along[:, i] * across[:, j] * weights for i, j in powers], np.float32)
        kinds += [f"{name} {min(1, i + j)}" for i, j in powers]
        changes.append(np.tensordot(fields, part.mT @ part, 1))
    return kinds, np.concatenate(changes)
