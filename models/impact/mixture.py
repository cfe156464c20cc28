"""Mixtures of Gaussians, one for each class, and their posteriors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.documents import Floats, Ints


@dataclass(frozen=True, eq=False)
class Mixture:
    """Components are sorted by class, and their weights sum to 1 over all classes.

    classes, weights : (components,)
    means : (components, dimensions)
    whiteners : (components, dimensions, dimensions), each the inverse of a covariance's Cholesky factor
    """

    classes: Ints
    weights: Floats
    means: Floats
    whiteners: Floats

    @cached_property
    def class_starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.classes, prepend=-1))

    @cached_property
    def log_scales(self) -> Floats:
        """The log of each component's weighted density at its mean."""
        log_determinants = np.log(np.diagonal(self.whiteners, axis1=1, axis2=2)).sum(axis=1)
        return np.log(self.weights) + log_determinants - self.means.shape[1] / 2 * np.log(2 * np.pi)

    @cached_property
    def log_priors(self) -> Floats:
        return np.log(np.add.reduceat(self.weights, self.class_starts))

    @cached_property
    def _whitened_means(self) -> Floats:
        return np.einsum("mij,mj->mi", self.whiteners, self.means)

    def squared_distances(self, points: Floats) -> Floats:
        """Mahalanobis, shaped (points, components)."""
        whitened = points @ self.whiteners.reshape(-1, self.means.shape[1]).T
        offsets = whitened.reshape(len(points), *self.means.shape) - self._whitened_means
        return np.vecdot(offsets, offsets)

    def log_joint(self, points: Floats) -> Floats:
        """log p(point, class), shaped (points, classes)."""
        log_densities = self.log_scales - self.squared_distances(points) / 2
        return np.logaddexp.reduceat(log_densities, self.class_starts, axis=1)

    def log_likelihoods(self, points: Floats) -> Floats:
        """log p(point | class), shaped (points, classes)."""
        return self.log_joint(points) - self.log_priors
