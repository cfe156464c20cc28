"""Semi-supervised EM for one mixture of Gaussians per class (Igual et al., 2015).

Both steps are one matrix product with the points' quadratic terms, however many Gaussians there are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.documents import Floats, Ints
from models.impact.mixture import Mixture

UNLABELLED = -1
# A component that loses all its points keeps this much weight, so that its logarithm stays finite.
MIN_WEIGHT = 1e-12


@dataclass(frozen=True)
class Regularisation:
    """`ridge` is a share of the mean variance, and `shrinkage` pulls each covariance towards the pooled one."""

    ridge: float = 0.0
    shrinkage: float = 0.0
    unlabelled_weight: float = 1.0


class SemiSupervisedEM:
    """Fits a mixture to points.

    points : (points, dimensions); labels : (points,), each a class from 0 or UNLABELLED.
    counts : (points,), how many points each stands for, if not one.
    """

    def __init__(
        self, points: Floats, labels: Ints, regularisation: Regularisation, counts: Floats | None = None
    ) -> None:
        self._counts = np.ones(len(points)) if counts is None else counts
        self._points, self._labels, self._shrinkage = points.astype(float), labels, regularisation.shrinkage
        variance = np.average((self._points - np.average(self._points, 0, counts)) ** 2, 0, counts).mean()
        self._ridge = regularisation.ridge * max(variance, 1e-30) * np.eye(points.shape[1])
        self._unlabelled_weight = regularisation.unlabelled_weight
        self._rows, self._columns = np.triu_indices(points.shape[1])

    @cached_property
    def _terms_by_label(self) -> dict[int, Floats]:
        terms = {}
        for label in np.unique(self._labels).tolist():
            own = self._points[self._labels == label]
            terms[label] = np.column_stack([np.ones(len(own)), own, own[:, self._rows] * own[:, self._columns]])
        return terms

    def start(self, components: int | Ints, rng: np.random.Generator) -> Mixture:
        """Make a first mixture: means at random labelled points of each class, with the class's covariance."""
        classes, weights, means, covariances = [], [], [], []
        for label, wanted in enumerate(np.broadcast_to(components, self._labels.max() + 1).tolist()):
            members, counts = self._points[self._labels == label], self._counts[self._labels == label]
            count = min(wanted, len(members))
            classes += [label] * count
            weights += [counts.sum() / count] * count
            means += list(rng.choice(members, count, replace=False)) if count > 1 else [np.average(members, 0, counts)]
            covariances += [np.atleast_2d(np.cov(members.T, bias=True, aweights=counts))] * count
        return self._mixture(np.array(classes), np.array(weights), np.array(means), np.array(covariances))

    def step(self, mixture: Mixture) -> tuple[Mixture, float]:
        """Do one iteration. Also returns the objective before it, where a labelled point counts only its class."""
        precisions = mixture.whiteners.transpose(0, 2, 1) @ mixture.whiteners
        linear = np.einsum("mij,mj->mi", precisions, mixture.means)
        constant = mixture.log_scales - np.einsum("mi,mi->m", linear, mixture.means) / 2
        quadratic = -precisions[:, self._rows, self._columns] / (1 + (self._rows == self._columns))
        coefficients = np.column_stack([constant, linear, quadratic])

        sums, objective = np.zeros_like(coefficients), 0.0
        for label, terms in self._terms_by_label.items():
            weight = self._counts[self._labels == label] * (self._unlabelled_weight if label == UNLABELLED else 1)
            allowed = (mixture.classes == label) | (label == UNLABELLED)
            log_shares = coefficients[allowed] @ terms.T
            top = log_shares.max(axis=0)
            log_shares -= top
            shares = np.exp(log_shares, out=log_shares)
            totals = shares.sum(axis=0)
            sums[allowed] += shares @ (terms * (weight / totals)[:, None])
            objective += weight @ (top + np.log(totals))

        dimensions = self._points.shape[1]
        weights = sums[:, 0] + MIN_WEIGHT
        means = sums[:, 1 : 1 + dimensions] / weights[:, None]
        moments = np.empty_like(precisions)
        upper = sums[:, 1 + dimensions :] / weights[:, None]
        moments[:, self._rows, self._columns] = moments[:, self._columns, self._rows] = upper
        covariances = moments - means[:, :, None] * means[:, None, :]
        return self._mixture(mixture.classes, weights, means, covariances), objective / self._counts.sum()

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
