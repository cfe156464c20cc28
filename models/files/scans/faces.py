"""Fits a block's six faces to the points of its scan.

Each face is a Gaussian process, written as a Legendre series. The prior keeps it smooth where points are few, and lets
it bend at the corners, where blocks break. Lengths are in metres, from the corner of the block's rough box.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.polynomial import legendre

from models.documents import Array, Bools, Floats, Ints
from models.files.scans.cloud import spread
from models.files.scans.outline import Ground
from models.physics.legendre import legendre_table
from models.physics.shape import OTHER_AXES, Shape

DEGREE = 8
TERMS = DEGREE + 1
UNDERSIDE, TOP = 4, 5  # a face's number is twice its axis, plus 1 for the high one
# All these are shares of the block's mean side.
WAVES = ((0.3, 0.015), (0.1, 0.002))  # the length and height of a face's unevenness
BREAK_REACH, BREAK_DEPTH = 0.2, 0.03
LEAN = 0.03  # how far a face may shift, tilt and twist
TAPE_ERROR, LEAST_NOISE, MAX_BEARER = 0.015, 0.0015, 0.25
# Points further than this from a face count for little. It narrows with each round, down to the scan's noise.
TOLERANCES = (0.04, 0.03, 0.02, 0.012, 0.008, 0, 0, 0)
EDGE_STEP = 0.14  # the sides' lower edge is measured this often
COVERAGE_CELLS = 5
LEAST_VOLUME_SHARE = 0.1  # of the box's, anywhere in the map


@dataclass(frozen=True)
class Fit:
    """`coverage` is the share of each face that has points on it, and `noise_m` is their scatter about the faces."""

    shape: Shape
    coverage: Floats
    noise_m: float


def fit_faces(points: Floats, size_m: Floats, ground: Ground | None, taped_height_m: float | None) -> Fit | None:
    """The faces near a box, or None if only a folded map would fit them."""
    scale = float(size_m.prod() ** (1 / 3))
    points = points[(np.abs(points - size_m / 2) < size_m / 2 + MAX_BEARER * scale).all(axis=1)]
    if ground:
        points = points[ground.height_of(points) > ground.clearance]
    grid = np.array(list(product(np.cos(np.linspace(0.1, np.pi - 0.1, TERMS)), repeat=3)))
    for stiffening in (1, 10, 100, 1000):
        fit = _Faces(points, size_m, scale, stiffening).fit(ground, taped_height_m)
        if np.linalg.det(fit.shape.mapped(grid)[1]).min() > LEAST_VOLUME_SHARE * size_m.prod() / 8:
            return fit
    return None


class _Faces:
    def __init__(self, points: Floats, size_m: Floats, scale: float, stiffening: float) -> None:
        self.points, self.size_m, self.scale = points, size_m, scale
        self.precisions = [_precision(size_m[list(axes)] / scale, stiffening) / scale**2 for axes in OTHER_AXES]
        self.series = np.zeros((6, TERMS**2))
        self.places = 2 * points / size_m - 1

    @property
    def shape(self) -> Shape:
        return Shape(tuple((1000 * self.size_m).tolist()), Array.of(1000 * self.series.reshape(3, 2, TERMS, TERMS)))

    def fit(self, ground: Ground | None, taped_height_m: float | None) -> Fit:
        sees_underside = False
        for share in TOLERANCES:
            faces, outside = self._nearest_faces(sees_underside)
            is_beside = self.places[:, 2] > -1.02
            noise = max(spread(outside[is_beside]) if is_beside.any() else 0, LEAST_NOISE * self.scale)
            tolerance = max(share * self.scale, 4 * noise)
            # What lies outside a face is something else. What lies inside may be a break, still to be followed.
            weights = (1 + (outside / tolerance) ** 2) ** np.where(outside > 0, -3, -1.5) / noise**2
            weights[(faces != UNDERSIDE) & ~is_beside] = 0
            for face in (0, 1, 2, 3, TOP):
                self._solve(face, *self._rows(face, faces == face), weights[faces == face])
            is_on = np.abs(outside) < min(tolerance, 3 * noise)
            seen = (*self._rows(UNDERSIDE, faces == UNDERSIDE), weights[faces == UNDERSIDE])
            self._fit_underside(seen, np.where(is_on, faces, -1), noise, ground, taped_height_m)
            nearest = self.places.clip(-1, 1)
            self.places = nearest + 2 * (self.points - self.shape.points_m(nearest)) / self.size_m
            is_under = np.abs(self.places[:, 2] + 1) * self.size_m[2] / 2 < TOLERANCES[0] * self.scale
            sees_underside = _coverage(self.places[is_under, :2] / 0.8) > 0.6
        on_faces = [self.places[is_on & (faces == face)][:, OTHER_AXES[face // 2]] for face in range(6)]
        return Fit(self.shape, np.array([_coverage(each) for each in on_faces]), noise)

    def _nearest_faces(self, with_underside: bool) -> tuple[Ints, Floats]:
        """Each point's face, and how far outside it the point lies."""
        outside = ((self.places[:, :, None] * (-1, 1) - 1) * self.size_m[:, None] / 2).reshape(-1, 6)
        if not with_underside:
            outside[:, UNDERSIDE] = -np.inf
        return outside.argmax(axis=1), outside.max(axis=1)

    def _rows(self, face: int, chosen: Ints | Bools) -> tuple[Floats, Floats]:
        """The series' terms at some points, and the shifts that would put the face through them."""
        axis, is_high = divmod(face, 2)
        terms = _terms(self.places[chosen][:, OTHER_AXES[axis]].clip(-1, 1))
        return terms, self.points[chosen, axis] - is_high * self.size_m[axis]

    def _solve(self, face: int, terms: Floats, shifts: Floats, weights: Floats) -> None:
        weighted = terms.T * weights
        self.series[face] = np.linalg.solve(weighted @ terms + self.precisions[face // 2], weighted @ shifts)

    def _fit_underside(
        self, seen: tuple[Floats, ...], faces: Ints, noise: float, ground: Ground | None, taped_height_m: float | None
    ) -> None:
        """Fit it to any points `seen` on it, to the lower edges of the sides, and to the tape."""
        lowest, gaps = self._lower_edge(faces)
        terms, shifts = self._rows(UNDERSIDE, lowest)
        shifts, errors = shifts - gaps, np.hypot(gaps, noise)
        if taped_height_m:
            taped_shift = self.size_m[2] + self.series[TOP, 0] - taped_height_m
            if ground:
                # A side that runs into the ground shows no edge: phones close the gap between the bearers.
                bearer = ground.height_of(np.array([[*self.size_m[:2] / 2, taped_shift]]))[0] / self.scale
                is_hidden = ground.height_of(self.points[lowest]) < ground.clearance + 2 * gaps + noise
                if -2 * TAPE_ERROR < bearer < MAX_BEARER and len(lowest) and is_hidden.mean() > 0.7:
                    errors[:] = np.inf
            terms, shifts = np.vstack([terms, np.eye(1, TERMS**2)]), np.r_[shifts, taped_shift]
            errors = np.r_[errors, TAPE_ERROR * self.scale]
        for _ in range(2):
            # A bearer, or a tuft of grass, puts a stretch of the edge far out.
            weights = 1 / (errors**2 + (shifts - terms @ self.series[UNDERSIDE]) ** 2 / 6)
            self._solve(UNDERSIDE, *map(np.concatenate, zip(seen, (terms, shifts, weights), strict=True)))

    def _lower_edge(self, faces: Ints) -> tuple[Ints, Floats]:
        """The lowest point in each strip of each side, and how far above the edge such a point lies on average."""
        lowest, gaps = [np.empty(0, int)], [np.empty(0)]
        for face in range(4):
            along = 1 - face // 2
            strips = max(4, round(self.size_m[along] / self.scale / EDGE_STEP))
            own = np.flatnonzero((faces == face) & (self.places[:, 2] < -0.4))
            own = own[np.argsort(self.places[own, 2])]
            numbers = ((self.places[own, along] + 1) / 2 * strips).clip(0, strips - 1).astype(int)
            _, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
            if len(own):
                lowest.append(own[firsts])
                gaps.append(0.3 * self.size_m[2] / ((counts + counts.mean()) / 2))
        return np.concatenate(lowest), np.concatenate(gaps)


def _terms(places: Floats) -> Floats:
    first, second = legendre_table(places.T.ravel(), DEGREE)[0].reshape(2, len(places), TERMS)
    return (first[:, :, None] * second[:, None]).reshape(len(places), TERMS**2)


def _precision(sides: Floats, stiffening: float) -> Floats:
    """The inverse of the prior covariance of a face's series, in shares of the block's mean side."""
    nodes, weights = legendre.leggauss(TERMS)
    places = np.array(list(product(nodes, repeat=2)))
    squares = (((places[:, None] - places) * sides / 2) ** 2).sum(axis=2)
    near_corner = np.exp(-(((1 - np.abs(places)) * sides / 2 / BREAK_REACH) ** 2).sum(axis=1) / 2)
    kernel = sum(height**2 * np.exp(-squares / length**2 / 2) for length, height in WAVES)
    kernel += BREAK_DEPTH**2 * np.outer(near_corner, near_corner) * np.exp(-squares / BREAK_REACH**2 / 2)
    projection = _terms(places).T * np.outer(weights, weights).ravel() / 4
    is_lean = np.isin(np.arange(TERMS**2), (0, 1, TERMS, TERMS + 1))
    return np.linalg.inv(projection @ kernel @ projection.T / stiffening + np.diag(LEAN**2 * is_lean + 1e-12))


def _coverage(places: Floats) -> float:
    """The share of a face's cells that hold any of these places."""
    cells = ((places[(np.abs(places) < 1).all(axis=1)] + 1) / 2 * COVERAGE_CELLS).astype(int)
    return len(np.unique(cells @ [1, COVERAGE_CELLS])) / COVERAGE_CELLS**2
