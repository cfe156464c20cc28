"""The modes of a free, uniform box whose stiffness is orthotropic along its edges, by the Rayleigh-Ritz method.

Displacements are products of normalised Legendre polynomials, which makes the mass matrix the identity. Each mode
is even or odd about each of the three middle planes, so the problem splits into eight small ones. Stiffness is
given over density, in any unit of speed squared, and places run from -1 to 1 along each edge.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import scipy.linalg

from models.documents import Floats, Ints
from models.physics.legendre import legendre_series, legendre_table

RIGID_MODES = 6
# A symmetry is three bits, one for each axis about which a field is odd.
AXIS_BITS = np.array([1, 2, 4])


class Box:
    """The lowest `count` modes, the rigid ones first. `eigenvalues` are their angular frequencies squared.

    With `degree` 11, a block's lowest thirty are within about 0.1 %. Long edges get more polynomials than short ones.
    """

    def __init__(self, size_m: Sequence[float] | Floats, stiffness: Floats, count: int, degree: float = 11) -> None:
        self.size_m, self.stiffness = np.array(size_m, float), stiffness
        slenderness = np.minimum(self.size_m / self.size_m.prod() ** (1 / 3), 6)
        self.degrees = np.rint(degree * slenderness**0.4).astype(int)
        solved = _solve_symmetries(self.size_m, stiffness, self.degrees, count // 4 + 2)
        lowest = sorted(solved, key=lambda mode: mode[0])[:count]
        self.eigenvalues: Floats = np.maximum([mode[0] for mode in lowest], 0)
        self.symmetries: Ints = np.array([mode[1] for mode in lowest])
        self.coefficients = np.zeros((len(lowest), 3, *self.degrees + 1))
        for coefficients, (_, _, terms, vector) in zip(self.coefficients, lowest, strict=True):
            coefficients[*terms.T] = vector

    @property
    def frequencies(self) -> Floats:
        """Of the modes that are not rigid, in cycles for each unit of time."""
        return np.sqrt(self.eigenvalues[RIGID_MODES:]) / (2 * np.pi)

    def at_points(self, places: Floats, axes: Ints) -> tuple[Floats, Floats]:
        """Each point's displacement along its own axis (points, modes), and its gradient (points, 3, modes)."""
        x, y, z = self._polynomials(list(places.T))
        products = [
            np.einsum("pi,pj,pk->pijk", x[int(axis == 0)], y[int(axis == 1)], z[int(axis == 2)])
            for axis in (None, 0, 1, 2)
        ]
        own = self.coefficients.reshape(len(self.eigenvalues), 3, -1).transpose(1, 2, 0)[axes]
        sampled = np.stack(products, axis=1).reshape(len(places), 4, -1) @ own
        return sampled[:, 0], sampled[:, 1:]

    def _polynomials(self, places: Sequence[Floats]) -> list[Floats]:
        """For each axis, values and slopes per metre, shaped (2, places, degree + 1)."""
        return [
            legendre_table(at, degree) * np.array([1, 2 / length_m])[:, None, None]
            for at, degree, length_m in zip(places, self.degrees, self.size_m, strict=True)
        ]


def _solve_symmetries(
    size_m: Floats, stiffness: Floats, degrees: Ints, count: int
) -> Iterator[tuple[float, int, Ints, Floats]]:
    """Each symmetry's lowest modes: eigenvalue, symmetry, terms and their coefficients.

    A term is a direction and a degree along each axis. A Legendre series' slope is another, so strains are exact.
    """
    powers = np.indices((degrees + 1).tolist()).reshape(3, -1).T
    powers = powers[(powers / degrees).sum(axis=1) <= 1 + 1e-9]
    by_bits = [powers[powers % 2 @ AXIS_BITS == bits] for bits in range(8)]
    scales, differences = legendre_series(int(degrees.max()))
    derivative = differences / scales.diagonal()[:, None]

    @cache
    def slopes(bits: int, axis: int) -> Floats:
        source, target = by_bits[bits], by_bits[bits ^ AXIS_BITS[axis]]
        same = np.delete(target[:, None] == source, axis, axis=2).all(axis=2)
        return same * derivative[target[:, axis, None], source[:, axis]] * 2 / size_m[axis]

    root = np.linalg.cholesky(stiffness[:3, :3]).T
    for bits in range(8):
        own = (bits ^ AXIS_BITS).tolist()
        stretches = [slopes(own[axis], axis) for axis in range(3)]
        rows = [[root[row, axis] * stretches[axis] for axis in range(3)] for row in range(3)]
        for shear, (a, b) in enumerate([(1, 2), (0, 2), (0, 1)], start=3):
            parts = {a: slopes(own[a], b), b: slopes(own[b], a)}
            blank = np.zeros((len(parts[a]), len(by_bits[own[3 - a - b]])))
            rows.append([parts.get(axis, blank) * (stiffness[shear, shear] / 2) ** 0.5 for axis in range(3)])
        strains = np.vstack([np.hstack(row) for row in rows])
        terms = np.vstack([np.insert(by_bits[own[axis]], 0, axis, axis=1) for axis in range(3)])
        values, vectors = scipy.linalg.eigh(strains.T @ strains, subset_by_index=(0, min(count, len(terms)) - 1))
        yield from ((value, bits, terms, vector) for value, vector in zip(values, vectors.T, strict=True))
