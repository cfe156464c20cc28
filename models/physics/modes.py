"""The elastic modes of a free rectangular block with voids, by the Rayleigh-Ritz method.

Displacements are products of one function per axis. The solid `Box`'s Legendre polynomials carry the modes of the
whole block, but are too stiff to let a void's faces move apart. So each void also gets a small graded mesh of
hat functions. Inverse iteration over all the functions then relaxes the box's modes around the voids.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.polynomial import legendre

from models.documents import Floats
from models.physics.box import RIGID_MODES, Box
from models.physics.legendre import legendre_table
from models.physics.rig import Vector
from models.physics.stiffness import isotropic

# Only the lowest modes of a Ritz basis are near the true ones.
MODE_COUNT = 100
# A void keeps a trace of material, so that a hat inside one is still held by something.
EMPTINESS = 1 - 1e-5
# How far the mesh's knots lie from a void's faces, in widths of the void.
KNOT_DISTANCES = np.array([0, 0.3, 1.0, 2.5])
# A slit this many times wider than its gap opens steeply at its edges, so it gets knots near them.
SLIT_RATIO, SLIT_KNOTS = 20, (0.12, 0.5, 0.88)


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
        extents = np.subtract(self.high_m, self.low_m)
        away = KNOT_DISTANCES * np.median(extents)
        if high - low > SLIT_RATIO * extents.min():
            return np.r_[low - away[-2::-1], low + (high - low) * np.array(SLIT_KNOTS), high + away[:-1]]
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
        polynomials = legendre_table(2 * at_m / self._length_m - 1, self._degree).mT
        values, slopes = [*polynomials[0]], [*polynomials[1] * 2 / self._length_m]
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
        return (sampled * (halves * weights).ravel())[:, None] @ sampled.mT


class Modes:
    """The vibration modes of a block, lowest first, without the rigid ones.

    `degree` is the rig file's. With no voids, 10 gives the lowest 25 modes to within 0.05 %.
    `count` includes the rigid modes.
    """

    def __init__(
        self, size_m: Vector, material: Material, voids: list[Void], degree: int, count: int = MODE_COUNT
    ) -> None:
        speed_squared = material.young_gpa * 1e9 / material.density_kg_m3
        box = Box(size_m, speed_squared * isotropic(material.poisson), count, degree + 3)
        self._axes = [_Axis(size_m[a], box.degrees[a], [void.knots_m(a) for void in voids]) for a in range(3)]
        smooth = np.argwhere(box.coefficients.any(axis=(0, 1)))
        meshes = zip(*(axis.families[1:] for axis in self._axes), strict=True)
        self._functions = np.array([*smooth, *(hat for mesh in meshes for hat in itertools.product(*mesh))])
        start = np.zeros((len(self._functions), 3, count))
        start[: len(smooth)] = box.coefficients[:, :, *smooth.T].T / (material.density_kg_m3 * np.prod(size_m)) ** 0.5
        squared = box.eigenvalues
        vectors: Floats = start.reshape(-1, count)
        if voids:
            regions = [(np.zeros(3), np.array(size_m)), *(part for void in voids for part in void.boxes())]
            squared, vectors = _relax(*self._assemble(regions, material), vectors, squared[RIGID_MODES])
        self.frequencies_hz: Floats = np.sqrt(squared[RIGID_MODES:]) / (2 * np.pi)
        self._coefficients = vectors[:, RIGID_MODES:].reshape(len(self._functions), 3, -1)

    def _assemble(self, regions: list[tuple[Floats, Floats]], material: Material) -> tuple[Floats, Floats]:
        """Stiffness, and mass along one direction, of the first region less the others.

        Unknowns go by function, then direction.
        """
        x, y, z = (
            np.stack([axis.integrals(low[a], high[a]) for low, high in regions], axis=-1)
            for a, axis in enumerate(self._axes)
        )
        z[..., 1:] *= -EMPTINESS
        # Many functions share their x and y factors, so the sum over regions is one product of small matrices.
        pairs, pair_of = np.unique(self._functions[:, :2], axis=0, return_inverse=True)
        (i, j), k, depths = pairs.T, self._functions[:, 2], z.shape[2]
        places = ((pair_of[:, None] * len(pairs) + pair_of) * depths + k[:, None]) * depths + k

        def over_solid(first: int | None, second: int | None) -> Floats:
            """Products of two functions, each differentiated along the axis given."""
            along_x, along_y, along_z = (each[int(a == first), int(a == second)] for a, each in enumerate((x, y, z)))
            flat = (along_x[i][:, i] * along_y[j][:, j]).reshape(-1, len(regions))
            return np.take(flat @ along_z.reshape(-1, len(regions)).T, places)

        lame, shear = material.lame_pa
        stiffness = np.empty((len(k), 3, len(k), 3))
        stretches = [over_solid(a, a) for a in range(3)]
        for a, stretch in enumerate(stretches):
            stiffness[:, a, :, a] = (lame + shear) * stretch + shear * sum(stretches)
        for a, b in itertools.combinations(range(3), 2):
            mixed = over_solid(a, b)
            stiffness[:, a, :, b] = coupling = lame * mixed + shear * mixed.T
            stiffness[:, b, :, a] = coupling.T
        return stiffness.reshape(3 * len(k), -1), material.density_kg_m3 * over_solid(None, None)

    def shapes(self, at_m: Floats, direction: int) -> Floats:
        """Each mode's mass-normalised displacement at a point, along one axis."""
        along = [axis.sample(at_m[a : a + 1])[0, self._functions[:, a], 0] for a, axis in enumerate(self._axes)]
        return np.prod(along, axis=0) @ self._coefficients[:, direction]


def _relax(stiffness: Floats, mass: Floats, vectors: Floats, shift: float) -> tuple[Floats, Floats]:
    """The eigenpairs that two steps of inverse iteration reach from `vectors`. It overwrites `stiffness`."""

    def inertia(of: Floats) -> Floats:
        return (mass @ of.reshape(len(mass), -1)).reshape(of.shape)

    # The shift holds the rigid modes; the added diagonal is for two voids whose meshes coincide.
    stiffness[np.diag_indices_from(stiffness)] *= 1 + 1e-12
    for direction in range(3):
        stiffness[direction::3, direction::3] += shift * mass
    factor = scipy.linalg.cho_factor(stiffness.T, lower=True, overwrite_a=True, check_finite=False)
    for _ in range(2):
        loads = inertia(vectors)
        basis = scipy.linalg.cho_solve(factor, loads, check_finite=False)
        shifted, mixes = scipy.linalg.eigh(basis.T @ loads, basis.T @ inertia(basis))
        vectors = basis @ mixes
    return shifted - shift, vectors
