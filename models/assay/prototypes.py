"""Smooth memberships, from a row's nearness to prototypes."""

from typing import Self

import msgspec
import numpy as np
import scipy

from models.assay.cmeans import squared_distances
from models.documents import Array, Floats, Ints

# The variables count as unrelated for this many imagined rows each, which steadies a small table's covariance.
IMAGINED_ROWS, LEAST_VARIANCE = 0.5, 0.01
MAX_BELLS = 200  # more cost time and gain little
# Broad, damped bells, since the boxes supply the detail. Halving or doubling either changes little.
BELL_STEEPNESS, BELL_DAMPING = 0.3, 0.3


class Centres(msgspec.Struct, frozen=True, kw_only=True):
    """One prototype for each grade, on the discriminant axes: those that best tell the grades apart."""

    axes: Array
    centres: Array
    log_sizes: Array

    def __post_init__(self) -> None:
        if len(self.axes.shape) != 2 or self.centres.shape != (*self.log_sizes.shape, self.axes.shape[1]):
            raise ValueError("the centres do not fit their axes")

    @classmethod
    def of(cls, points: Floats, grades: Ints, grade_count: int) -> Self:
        width, sizes, middle = points.shape[1], np.bincount(grades, minlength=grade_count), points.mean(axis=0)
        means = np.eye(grade_count)[grades].T @ (points - middle) / np.maximum(sizes, 1)[:, None]
        within, imagined = points - middle - means[grades], IMAGINED_ROWS * width
        scatter = within.T @ within + imagined * np.diag(within.var(axis=0) + LEAST_VARIANCE)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter / (len(points) + imagined))).T
        _, spreads, turns = np.linalg.svd(np.sqrt(sizes)[:, None] * means @ whitening, full_matrices=False)
        axes = whitening @ turns.T
        # Each axis loses the spread that chance would give it. Of ordered grades, that leaves about one axis.
        kept = 1 - (width + grade_count) / np.maximum(spreads**2, width + grade_count)
        centres = middle @ axes + kept * (means @ axes)
        return cls(axes=Array.of(axes), centres=Array.of(centres), log_sizes=Array.of(np.log(np.maximum(sizes, 1e-9))))

    def memberships(self, points: Floats) -> Floats:
        squared = squared_distances(points @ self.axes.values, self.centres.values)
        return scipy.special.softmax(self.log_sizes.values - squared / 2, axis=1)


class Bells(msgspec.Struct, frozen=True, kw_only=True):
    """Gaussian bells around some training rows. Each has a learnt weight for each grade, added to its usual share."""

    centres: Array
    weights: Array
    usual_shares: Array

    def __post_init__(self) -> None:
        if self.weights.shape != (*self.centres.shape[:1], *self.usual_shares.shape):
            raise ValueError("the bells do not fit their weights")

    @classmethod
    def of(cls, points: Floats, grades: Ints, grade_count: int, rng: np.random.Generator) -> Self:
        """Learn the weights by kernel ridge regression."""
        chosen, truth = rng.permutation(len(points))[:MAX_BELLS], np.eye(grade_count)[grades]
        heights, usual = _heights(points, points[chosen]), truth.mean(axis=0)
        penalty = BELL_DAMPING * heights[chosen] + 1e-6 * np.eye(len(chosen))  # rows may be repeated
        weights = np.linalg.solve(heights.T @ heights + penalty, heights.T @ (truth - usual))
        return cls(centres=Array.of(points[chosen]), weights=Array.of(weights), usual_shares=Array.of(usual))

    def memberships(self, points: Floats) -> Floats:
        shares = (_heights(points, self.centres.values) @ self.weights.values + self.usual_shares.values).clip(0)
        return shares / shares.sum(axis=1, keepdims=True)


def _heights(points: Floats, centres: Floats) -> Floats:
    return np.exp(-BELL_STEEPNESS * squared_distances(points, centres) / points.shape[1])
