"""Fuzzy c-means, which splits each grade into sub-classes."""

from typing import Literal

import numpy as np
import scipy

from models.documents import Floats, Ints

Norm = Literal["euclidean", "mahalanobis"]
MIN_ROWS = 5  # fewer give no usable membership function


def squared_distances(points: Floats, centres: Floats) -> Floats:
    # Named in full, SciPy's parts load on first use, so grading by limits alone does not wait for them.
    return np.asarray(scipy.spatial.distance.cdist(points, centres, "sqeuclidean"))


def memberships(points: Floats, centres: Floats, fuzziness: float = 2) -> Floats:
    """Memberships, shaped (points, centres). Dividing by the nearest distance first keeps the power finite."""
    squared = np.maximum(squared_distances(points, centres), 1e-300)
    shares = (squared.min(axis=1, keepdims=True) / squared) ** (1 / (fuzziness - 1))
    return shares / shares.sum(axis=1, keepdims=True)


def find_centres(
    points: Floats, centres: Floats, fuzziness: float = 2, iterations: int = 100, tolerance: float = 1e-3
) -> Floats:
    for _ in range(iterations):
        weights = memberships(points, centres, fuzziness) ** fuzziness
        previous, centres = centres, weights.T @ points / np.maximum(weights.sum(axis=0), 1e-300)[:, None]
        if np.abs(centres - previous).max() < tolerance:
            break
    return centres


def in_norm(points: Floats, norm_matrix: Floats) -> Floats:
    """Coordinates in which the norm of that matrix is the Euclidean one."""
    return points @ np.linalg.cholesky(norm_matrix)


def sub_classes(points: Floats, count: int, norm: Norm, rng: np.random.Generator) -> list[Ints]:
    """Split the points, and return the rows of each sub-class. Any with too few rows is dissolved into the others."""
    count = min(count, len(points) // MIN_ROWS)
    if count < 2:
        return [np.arange(len(points))]
    if norm == "mahalanobis":
        points = in_norm(points, np.linalg.inv(np.atleast_2d(np.cov(points.T)) + 1e-3 * np.eye(points.shape[1])))
    # With many variables, the usual fuzziness of 2 lets all the centres fall together.
    fuzziness = 2 if points.shape[1] <= 4 else 1.3
    centres = find_centres(points, _spread_out(points, count, rng), fuzziness)
    while True:
        nearest = memberships(points, centres).argmax(axis=1)
        sizes = np.bincount(nearest, minlength=len(centres))
        if sizes.min() >= MIN_ROWS:
            return [np.flatnonzero(nearest == place) for place in range(len(centres))]
        centres = np.delete(centres, sizes.argmin(), axis=0)


def _spread_out(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Choose starting centres that lie far apart, by k-means++."""
    centres = points[[rng.integers(len(points))]]
    for _ in range(count - 1):
        squared = squared_distances(points, centres).min(axis=1) + 1e-12
        centres = np.vstack([centres, rng.choice(points, p=squared / squared.sum())])
    return centres
