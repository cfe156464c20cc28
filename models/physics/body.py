"""The modes of a free elastic body of any `Shape`, by the Rayleigh-Ritz method.

Displacements are products of Legendre polynomials in the cube's places. Stiffness is given over density, in any unit of
speed squared. Each mode is scaled so that the mean of its squared displacement over the body is 1.
"""

import numpy as np
import scipy.linalg
from numpy.polynomial import legendre

from models.documents import Floats, Ints
from models.physics.legendre import legendre_table
from models.physics.shape import Shape
from models.physics.stiffness import as_tensor

# A deep chip can fold the map over. The volume there is kept at this share of the box's.
LEAST_VOLUME_SHARE = 0.05


class Quadrature:
    """Gauss points through a shape.

    nodes : the places along each edge
    places, points_m : (points, 3), with the last axis changing fastest
    weights : (points,), each one's share of the volume
    inverses : (points, axis of the cube, coordinate), the inverse Jacobians
    """

    def __init__(self, shape: Shape, counts: Ints) -> None:
        self.nodes, rules = zip(*map(legendre.leggauss, counts), strict=True)
        self.places = np.stack(np.meshgrid(*self.nodes, indexing="ij"), axis=-1).reshape(-1, 3)
        self.points_m, jacobians = shape.mapped(self.places)
        self.inverses, volumes = unfolded_inverses(jacobians, shape)
        volumes *= np.einsum("i,j,k->ijk", *rules).ravel()
        self.volume_m3 = float(volumes.sum())
        self.weights: Floats = volumes / self.volume_m3


def unfolded_inverses(jacobians: Floats, shape: Shape) -> tuple[Floats, Floats]:
    """The Jacobians' inverses and determinants, with the box's in place of any that has folded."""
    volumes, least = np.linalg.det(jacobians), LEAST_VOLUME_SHARE * shape.size_m.prod() / 8
    is_folded = (volumes < least)[:, None, None]
    return np.linalg.inv(np.where(is_folded, np.diag(shape.size_m / 2), jacobians)), np.maximum(volumes, least)


class Polynomials:
    """The Ritz functions. Long edges get more than short ones."""

    def __init__(self, size_m: Floats, degree: float) -> None:
        slenderness = np.minimum(size_m / size_m.prod() ** (1 / 3), 6)
        self.degrees: Ints = np.rint(degree * slenderness**0.4).astype(int)
        powers = np.indices((self.degrees + 1).tolist()).reshape(3, -1).T
        self.powers = powers[(powers / self.degrees).sum(axis=1) <= 1 + 1e-9]

    def values(self, places: Floats) -> Floats:
        """Shaped (points, functions)."""
        x, y, z = self._factors(places, 1)
        return x[0] * y[0] * z[0]

    def with_gradients(self, places: Floats, inverses: Floats) -> tuple[Floats, Floats]:
        """Values, and gradients per metre, shaped (points, 3, functions)."""
        x, y, z = self._factors(places, 2)
        across = y[0] * z[0]
        slopes = np.stack([x[1] * across, x[0] * y[1] * z[0], x[0] * y[0] * z[1]], axis=1)
        return x[0] * across, inverses.mT.astype(np.float32) @ slopes

    def _factors(self, places: Floats, orders: int) -> list[Floats]:
        tables = legendre_table(places.T.ravel(), int(self.degrees.max()))[:orders].astype(np.float32)
        tables = tables.reshape(orders, 3, len(places), -1)
        return [tables[:, axis].take(self.powers[:, axis], axis=2) for axis in range(3)]


def assemble(
    values: Floats, gradients: Floats, weights: Floats, stiffness: Floats, moduli: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """The stiffness matrix for any functions, and the mass matrix along one direction.

    Unknowns go by direction, and then by function. `moduli` scales the stiffness at each point.
    """
    count = values.shape[1]
    values = values * np.sqrt(weights, dtype=values.dtype)[:, None]
    rows = gradients.reshape(len(weights), -1) * np.sqrt(weights * moduli, dtype=gradients.dtype)[:, None]
    products = (rows.T @ rows).reshape(3, count, 3, count)
    tensor = as_tensor(stiffness).reshape(3, 3, 3, 3).astype(products.dtype)
    return np.einsum("aibj,imjn->ambn", tensor, products, optimize=True).reshape(3 * count, -1), values.T @ values


def lowest_modes(stiffness: Floats, mass: Floats, count: int, loads: Floats | None = None) -> tuple[Floats, Floats]:
    """The squared angular frequencies, and the modes' coefficients, shaped (3, functions, modes).

    Each of `loads`, shaped (3, functions, loads), adds a pseudo-mode for the static deflection that the modes leave
    out.
    """
    size = len(mass)
    whitener = scipy.linalg.solve_triangular(np.linalg.cholesky(mass), np.eye(size, dtype=mass.dtype), lower=True)
    white = (whitener @ (stiffness.reshape(-1, size) @ whitener.T).reshape(3, size, -1)).reshape(3 * size, -1)
    # Single precision finds the modes' span. The lowest are then told apart within it, in double precision.
    rough, span = scipy.linalg.eigh(white, subset_by_index=(0, count - 1), check_finite=False)
    if loads is not None:
        forces = (whitener @ loads.astype(mass.dtype)).reshape(3 * size, -1)
        # The shift only keeps the rigid modes from making the matrix singular.
        factor = scipy.linalg.cho_factor(
            white + np.eye(3 * size, dtype=mass.dtype) * rough[-1] / 10, check_finite=False
        )
        deflections = scipy.linalg.cho_solve(factor, forces - span @ (span.T @ forces), check_finite=False)
        span = np.hstack([span, scipy.linalg.orth(deflections - span @ (span.T @ deflections), 1e-3)])
    span = span.astype(float)
    eigenvalues, blends = scipy.linalg.eigh(span.T @ (white @ span), span.T @ span)
    return np.maximum(eigenvalues, 0), whitener.T @ (span @ blends).reshape(3, size, -1)


class Body:
    """The lowest `count` modes, the rigid ones first. `eigenvalues` are their angular frequencies squared.

    Pseudo-modes follow the `count`, to make the surface at `loaded` places give way as it should.
    """

    def __init__(
        self, shape: Shape, stiffness: Floats, count: int, degree: float = 11, loaded: Floats | None = None
    ) -> None:
        self.shape, self.stiffness, self.polynomials = shape, stiffness, Polynomials(shape.size_m, degree)
        grid = Quadrature(shape, self.polynomials.degrees + 2)
        self.volume_m3 = grid.volume_m3
        values, gradients = self.polynomials.with_gradients(grid.places, grid.inverses)
        loads = (
            None if loaded is None else outward_normals(shape, loaded).T[:, None] * self.polynomials.values(loaded).T
        )
        self.eigenvalues, coefficients = lowest_modes(
            *assemble(values, gradients, grid.weights, stiffness), count, loads
        )
        self._coefficients = np.hstack(list(coefficients)).astype(np.float32)

    def at(self, places: Floats) -> tuple[Floats, Floats]:
        """The modes' displacements (points, 3, modes) and their gradients (points, direction, coordinate, modes)."""
        inverses, _ = unfolded_inverses(self.shape.mapped(places)[1], self.shape)
        values, gradients = self.polynomials.with_gradients(places, inverses)
        slopes = (gradients.reshape(3 * len(values), -1) @ self._coefficients).reshape(len(values), 3, 3, -1)
        return (values @ self._coefficients).reshape(len(values), 3, -1), slopes.swapaxes(1, 2)


def outward_normals(shape: Shape, places: Floats) -> Floats:
    """The surface's unit normals at places that each lie on one face."""
    axes, points = np.abs(places).argmax(axis=1), np.arange(len(places))
    normals = unfolded_inverses(shape.mapped(places)[1], shape)[0][points, axes] * np.sign(places[points, axes, None])
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)
