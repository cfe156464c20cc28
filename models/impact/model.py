"""The model file: everything that scoring needs."""

from typing import Literal

import msgspec
import numpy as np

from models.documents import Array
from models.impact.features import Alignment, LogSpectrum, PlainSpectrum
from models.impact.mixture import Mixture

FORMAT = "tapstone impact model"
Recipe = Literal["auto", "paper"]


class Gaussians(msgspec.Struct, frozen=True):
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
    def of(cls, mixture: Mixture) -> "Gaussians":
        arrays = (mixture.weights, mixture.means, mixture.whiteners)
        return cls(mixture.classes.tolist(), *map(Array.of, arrays))

    def mixture(self) -> Mixture:
        arrays = (self.weights, self.means, self.whiteners)
        return Mixture(np.array(self.classes), *(array.values.astype(float) for array in arrays))


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal["tapstone impact model"] = "tapstone impact model"
    version: Literal[1] = 1
    recipe: Recipe
    simulated: bool
    labels: list[str]
    sound_label: str
    channels: int
    hammer_channel: int | None
    sample_rate_hz: float
    spectrum: PlainSpectrum | LogSpectrum
    alignment: Alignment | None
    pca_mean: Array
    pca_axes: Array
    gaussians: Gaussians
