"""The elastic modes of a free rectangular block with voids, by the Rayleigh-Ritz method.

Displacements are products of one function per axis. Legendre polynomials carry the modes of the whole
block, but are too stiff to let a void's faces move apart. So each void also gets a small graded mesh of
hat functions. The polynomials' modes are found first, and one step of inverse iteration over all the
functions then relaxes them around the voids.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.polynomial import legendre

from models.documents import Floats

Vector = tuple[float, float, float]
RIGID_MODES = 6
# A void keeps a trace of material, so that a hat inside one is still held by something.
EMPTINESS = 1 - 1e-5
# How far the mesh's knots lie from a void's faces, in widths of the void.
KNOT_DISTANCES = np.array([0, 0.3, 1.0, 2.5])


@dataclass(frozen=True)
class Material:
    young_gpa: float
    poisson: float
    density_kg_m3: float

    @property
    def lame_pa(self) -> tuple[float, float]:
        shear = self.young_gpa * 1e9 / (2 + 2 * self.poisson)
        return 2 * shear * self.poisson / (1 - 2 * self.poisson), shear


@dataclass(frozen=True)
class Void:
    """A box, or the cylinder along `drill_axis` that fits in it."""

    low_m: Vector
    high_m: Vector
    drill_axis: int | None = None

    def knots_m(self, axis: int) -> Floats:
        low, high = self.low_m[axis], self.high_m[axis]
        away = KNOT_DISTANCES * np.median(np.subtract(self.high_m, self.low_m))
        return np.r_[low - away[::-1], (low + high) / 2, high + away]

    def boxes(self, strips: int = 6) -> list[tuple[Floats, Floats]]:
        low, high = np.array(self.low_m), np.array(self.high_m)
        if self.drill_axis is None:
            return [(low, high)]
        across, up = (axis for axis in range(3) if axis != self.drill_axis)
        edges = np.linspace(-1, 1, strips + 1)
        half_areas = (edges * np.sqrt(1 - edges**2) + np.arcsin(edges)) / 2
        corners = np.stack([-np.ones((strips, 3)), np.ones((strips, 3))], axis=1)
        corners[:, :, across] = np.column_stack([edges[:-1], edges[1:]])
        corners[:, :, up] *= (np.diff(half_areas) / np.diff(edges))[:, None]
        return [(a, b) for a, b in (low + high) / 2 + corners * (high - low) / 2]


class _Axis:
    """The functions along one edge. `families` indexes them: the polynomials, then each void's hats."""

    def __init__(self, length_m: float, degree: int, meshes_m: list[Floats]) -> None:
        self._length_m, self._degree = length_m, degree
        self._hats_m: list[Floats] = []
        self.families = [range(degree + 1)]
        for knots in meshes_m:
            hats = np.lib.stride_tricks.sliding_window_view(knots, 3)
            margin = 0.01 * length_m
            self._hats_m += [hat for hat in hats if hat[2] > margin and hat[0] < length_m - margin]
            self.families.append(range(self.families[-1].stop, degree + 1 + len(self._hats_m)))

    def sample(self, at_m: Floats) -> Floats:
        """Values and slopes, shaped (2, functions, points)."""
        unit, identity = 2 * at_m / self._length_m - 1, np.eye(self._degree + 1)
        values = [*legendre.legval(unit, identity)]
        slopes = [*legendre.legval(unit, legendre.legder(identity)) * 2 / self._length_m]
        for start, peak, end in self._hats_m:
            values.append(np.interp(at_m, (start, peak, end), (0, 1, 0)))
            slopes.append((values[-1] > 0) / (peak - np.where(at_m < peak, start, end)))
        return np.stack([values, slopes])

    def integrals(self, low_m: float, high_m: float) -> Floats:
        """Entry [a, b, i, j] integrates derivative a of function i times derivative b of function j."""
        breaks = np.unique(np.clip([low_m, high_m, *np.ravel(self._hats_m)], low_m, high_m))
        nodes, weights = legendre.leggauss(self._degree + 1)
        halves = np.diff(breaks)[:, None] / 2
        sampled = self.sample((breaks[:-1, None] + halves * (nodes + 1)).ravel())
        return np.einsum("aip,bjp->abij", sampled * (halves * weights).ravel(), sampled)


class Modes:
    """The vibration modes of a block, lowest first, without the rigid ones.

    `degree` is that of the polynomials along the longest edge; shorter edges get fewer.
    """

    def __init__(self, size_m: Vector, material: Material, voids: list[Void], degree: int) -> None:
        self._axes = [
            _Axis(length, math.ceil(degree * (length / max(size_m)) ** 0.75), [v.knots_m(a) for v in voids])
            for a, length in enumerate(size_m)
        ]
        families = [list(itertools.product(*f)) for f in zip(*(a.families for a in self._axes), strict=True)]
        self._functions = np.concatenate(families)
        regions = [(np.zeros(3), np.array(size_m)), *(box for void in voids for box in void.boxes())]
        stiffness, mass = self._assemble(regions, material)

        # Only the lowest modes of a Ritz basis are near the true ones.
        smooth = 3 * len(families[0])
        lowest = (0, min(smooth // 6, 100))
        squared, rough = scipy.linalg.eigh(stiffness[:smooth, :smooth], mass[:smooth, :smooth], subset_by_index=lowest)
        # The shift holds the rigid modes; the added diagonal is for two voids whose meshes coincide.
        shifted = stiffness + squared[RIGID_MODES] * mass + np.diag(1e-12 * np.diag(stiffness))
        basis = scipy.linalg.cho_solve(scipy.linalg.cho_factor(shifted), mass[:, :smooth] @ rough)
        squared, vectors = scipy.linalg.eigh(basis.T @ stiffness @ basis, basis.T @ mass @ basis)
        self.frequencies_hz: Floats = np.sqrt(squared[RIGID_MODES:]) / (2 * np.pi)
        self._coefficients = (basis @ vectors[:, RIGID_MODES:]).reshape(len(self._functions), 3, -1)

    def _assemble(self, regions: list[tuple[Floats, Floats]], material: Material) -> tuple[Floats, Floats]:
        """Stiffness and mass of the first region less the others. Unknowns go by function, then direction."""
        parts = [list(map(_Axis.integrals, self._axes, low, high)) for low, high in regions]

        def over_solid(first: int | None, second: int | None) -> Floats:
            """Products of two functions, each differentiated along the axis given."""
            whole, *voids = (
                math.prod(
                    part[a][int(a == first), int(a == second)][index][:, index]
                    for a, index in enumerate(self._functions.T)
                )
                for part in parts
            )
            return np.asarray(whole - EMPTINESS * sum(voids))

        strain = np.array([[over_solid(a, b) for b in range(3)] for a in range(3)])
        lame, shear = material.lame_pa
        blocks = lame * strain + shear * strain.swapaxes(0, 1)
        blocks[range(3), range(3)] += shear * np.trace(strain)
        mass = np.kron(material.density_kg_m3 * over_solid(None, None), np.eye(3))
        return blocks.transpose(2, 0, 3, 1).reshape(mass.shape), mass

    def shapes(self, at_m: Floats, direction: int) -> Floats:
        """Each mode's mass-normalised displacement at a point, along one axis."""
        along = [axis.sample(at_m[a : a + 1])[0, self._functions[:, a], 0] for a, axis in enumerate(self._axes)]
        return np.prod(along, axis=0) @ self._coefficients[:, direction]
