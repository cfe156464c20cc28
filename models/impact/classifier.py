"""The second stage of a model: principal components, a mixture for each class, and calibration."""

from functools import cached_property
from typing import Annotated, NamedTuple, Self

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.impact.mixture import Mixture


class Gaussians(msgspec.Struct, frozen=True, dict=True):
    """A Mixture, as stored."""

    classes: list[int]
    weights: Array
    means: Array
    whiteners: Array

    def __post_init__(self) -> None:
        count, dimensions = self.means.shape
        if self.weights.shape != (count,) or self.whiteners.shape != (count, dimensions, dimensions):
            raise ValueError("the Gaussians' arrays do not fit each other")
        if len(self.classes) != count or self.classes != sorted(self.classes):
            raise ValueError("each Gaussian needs a class, in order")
        if self.weights.values.min() <= 0 or np.diagonal(self.whiteners.values, 0, 1, 2).min() <= 0:
            raise ValueError("a Gaussian has a weight or a spread that is not positive")

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        return cls(mixture.classes.tolist(), *map(Array.of, (mixture.weights, mixture.means, mixture.whiteners)))

    @cached_property
    def mixture(self) -> Mixture:
        arrays = (self.weights, self.means, self.whiteners)
        return Mixture(np.array(self.classes), *(array.values.astype(float) for array in arrays))


class Calibration(msgspec.Struct, frozen=True):
    """Turns each class's log likelihood into a logit.

    What the principal components leave out tells something too, since some classes are more varied than
    others. Each class has a slope on that remainder, which is first clipped to the range that was seen.
    """

    temperature: Annotated[float, msgspec.Meta(gt=0)]
    offsets: list[float]
    slopes: list[float]
    remainder_range: tuple[float, float]

    @classmethod
    def of_priors(cls, mixture: Mixture) -> Self:
        """Bayes' rule as it stands, with the mixture's own priors."""
        return cls(1, mixture.log_priors.tolist(), [0.0] * len(mixture.log_priors), (0, 0))

    def logits(self, log_likelihoods: Floats, remainders: Floats) -> Floats:
        slopes = remainders.clip(*self.remainder_range)[:, None] * self.slopes
        return log_likelihoods / self.temperature + self.offsets + slopes


class Classification(NamedTuple):
    """Each field has a row for each row of the evidence."""

    logits: Floats
    points: Floats
    remainders: Floats

    @property
    def pooled_logits(self) -> Floats:
        """Hits on one block are not independent, so their logits are averaged and not added."""
        return self.logits.sum(axis=0) / len(self.logits)


class Classifier(msgspec.Struct, frozen=True, kw_only=True):
    pca_mean: Array
    pca_axes: Array
    gaussians: Gaussians
    calibration: Calibration

    def __post_init__(self) -> None:
        if self.pca_axes.shape != (self.gaussians.means.shape[1], *self.pca_mean.shape):
            raise ValueError("the principal axes do not fit their mean and the Gaussians")
        classes = range(len(self.calibration.offsets))
        if set(self.gaussians.classes) != set(classes) or len(self.calibration.slopes) != len(classes):
            raise ValueError("each class needs a Gaussian, an offset and a slope")

    def classify(self, vectors: Floats) -> Classification:
        centred = vectors - self.pca_mean.values
        points = centred @ self.pca_axes.values.T
        left = remainders(np.vecdot(centred, centred), points)
        logits = self.calibration.logits(self.gaussians.mixture.log_likelihoods(points), left)
        return Classification(logits, points, left)


def remainders(energies: Floats, points: Floats) -> Floats:
    """The log of the energy that the principal components leave out, floored where rounding would take over."""
    return np.log(np.maximum(energies - np.vecdot(points, points), 1e-4 * energies).astype(float) + 1e-30)
