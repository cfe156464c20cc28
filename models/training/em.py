"""Semi-supervised EM for one mixture of Gaussians per class (Igual et al., 2015).

Both steps are one matrix product with the points' quadratic terms, however many Gaussians there are.
"""

from dataclasses import dataclass

import numpy as np

from models.documents import Floats, Ints
from models.impact.mixture import Mixture

UNLABELLED = -1
# A component that loses all its points keeps this much weight, so that its logarithm stays finite.
LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class Regularisation:
    """`ridge` is a share of the mean variance; `shrinkage` pulls each covariance towards the pooled one."""

    ridge: float = 0.0
    shrinkage: float = 0.0


class SemiSupervisedEM:
    """points : (points, dimensions); labels : (points,), each a class from 0 or UNLABELLED."""

    def __init__(self, points: Floats, labels: Ints, regularisation: Regularisation) -> None:
        self._points, self._labels, self._shrinkage = points.astype(float), labels, regularisation.shrinkage
        self._ridge = regularisation.ridge * self._points.var(axis=0).mean() * np.eye(points.shape[1])
        self._rows, self._columns = np.triu_indices(points.shape[1])
        products = self._points[:, self._rows] * self._points[:, self._columns]
        self._terms = np.column_stack([np.ones(len(points)), self._points, products])

    def start(self, components: int, rng: np.random.Generator) -> Mixture:
        """Each mean is a random labelled point of its class, and each covariance is the class's."""
        classes, weights, means, covariances = [], [], [], []
        for label in range(self._labels.max() + 1):
            members = self._points[self._labels == label]
            count = min(components, len(members))
            classes += [label] * count
            weights += [len(members) / count] * count
            means += list(rng.choice(members, count, replace=False))
            covariances += [np.atleast_2d(np.cov(members.T, bias=True))] * count
        return self._mixture(np.array(classes), np.array(weights), np.array(means), np.array(covariances))

    def step(self, mixture: Mixture) -> tuple[Mixture, float]:
        """One iteration, and the objective before it, in which a labelled point counts only its own class."""
        precisions = mixture.whiteners.transpose(0, 2, 1) @ mixture.whiteners
        linear = np.einsum("mij,mj->mi", precisions, mixture.means)
        constant = mixture.log_scales - np.einsum("mi,mi->m", linear, mixture.means) / 2
        quadratic = -precisions[:, self._rows, self._columns] / (1 + (self._rows == self._columns))
        coefficients = np.column_stack([constant, linear, quadratic])

        sums, objective = np.zeros_like(coefficients), 0.0
        for label in np.unique(self._labels):
            terms = self._terms[self._labels == label]
            allowed = (mixture.classes == label) | (label == UNLABELLED)
            logs = coefficients[allowed] @ terms.T
            top = logs.max(axis=0)
            shares = np.exp(logs - top)
            totals = shares.sum(axis=0)
            sums[allowed] += (shares / totals) @ terms
            objective += (top + np.log(totals)).sum()

        dimensions = self._points.shape[1]
        weights = sums[:, 0] + LEAST_WEIGHT
        means = sums[:, 1 : 1 + dimensions] / weights[:, None]
        moments = np.empty_like(precisions)
        upper = sums[:, 1 + dimensions :] / weights[:, None]
        moments[:, self._rows, self._columns] = moments[:, self._columns, self._rows] = upper
        covariances = moments - means[:, :, None] * means[:, None, :]
        return self._mixture(mixture.classes, weights, means, covariances), objective / len(self._points)

    def fit(self, mixture: Mixture, iterations: int = 200, tolerance: float = 1e-4) -> Mixture:
        previous = -np.inf
        for _ in range(iterations):
            mixture, objective = self.step(mixture)
            if abs(objective - previous) < tolerance:
                break
            previous = objective
        return mixture

    def _mixture(self, classes: Ints, weights: Floats, means: Floats, covariances: Floats) -> Mixture:
        weights = weights / weights.sum()
        pooled = np.tensordot(weights, covariances, axes=1)
        shrunk = (1 - self._shrinkage) * covariances + self._shrinkage * pooled + self._ridge
        return Mixture(classes, weights, means, np.tril(np.linalg.inv(np.linalg.cholesky(shrunk))))
