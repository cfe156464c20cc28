"""The model file: everything that scoring needs."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from models.documents import Array, Floats
from models.impact.features.log_spectrum import LogSpectrum, PlainSpectrum
from models.impact.guards import Guards
from models.impact.mixture import Mixture
from models.impact.policy import HeldOut, Policy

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


class Calibration(msgspec.Struct, frozen=True):
    """Turns each class's log likelihood into a logit, for classes that start out equally likely.

    What the principal components leave out tells something too, since some classes are more varied than
    others. Each class has a slope on that remainder, which is first clipped to the range that was seen.
    """

    temperature: Annotated[float, msgspec.Meta(gt=0)]
    offsets: list[float]
    slopes: list[float]
    remainder_range: tuple[float, float]

    def logits(self, log_likelihoods: Floats, remainders: Floats | float) -> Floats:
        clipped = np.minimum(np.maximum(remainders, self.remainder_range[0]), self.remainder_range[1])
        return log_likelihoods / self.temperature + self.offsets + np.multiply.outer(clipped, self.slopes)


class Example(msgspec.Struct, frozen=True):
    """A training hit, which a release carries to prove that a station computes the same as the office."""

    samples: Array
    sample_rate_hz: Annotated[float, msgspec.Meta(gt=0)]


class Training(msgspec.Struct, frozen=True, kw_only=True):
    """Scoring does not use it."""

    specimens: dict[str, int]
    unlabelled_specimens: int
    hits: int
    seed: int
    notes: list[str] = []
    examples: list[Example] = []


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal["tapstone impact model"] = "tapstone impact model"
    version: Literal[1] = 1
    recipe: Recipe
    simulated: bool
    labels: list[str]
    sound_label: str
    channels: Annotated[int, msgspec.Meta(ge=1)]
    hammer_channel: Annotated[int, msgspec.Meta(ge=0)] | None
    sample_rate_hz: float
    training: Training
    policy: Policy = Policy()
    spectrum: PlainSpectrum | LogSpectrum
    pca_mean: Array
    pca_axes: Array
    gaussians: Gaussians
    calibration: Calibration | None = None
    guards: Guards | None = None
    held_out: HeldOut = HeldOut()

    def __post_init__(self) -> None:
        if self.sound_label not in self.labels or len(set(self.labels)) != len(self.labels):
            raise ValueError("the labels must differ, and include the sound label")
        if self.sound_label in {*self.policy.merged, *self.policy.merged.values()}:
            raise ValueError("the sound label cannot be merged")
        if (self.hammer_channel or 0) >= self.channels:
            raise ValueError("the hammer's channel is not one of the channels")
        if self.recipe == "auto" and not (self.guards and self.calibration and isinstance(self.spectrum, LogSpectrum)):
            raise ValueError("an auto model needs its log spectrum, guards and calibration")
        for name, found, expected in self._shapes():
            if found != expected:
                raise ValueError(f"{name} has {found}, where the rest of the model needs {expected}")

    def _shapes(self) -> list[tuple[str, object, object]]:
        sensors, bins = self.channels - (self.hammer_channel is not None), self.spectrum.bins
        shapes: list[tuple[str, object, object]] = [
            ("pca_mean", self.pca_mean.shape, (sensors * bins,)),
            ("pca_axes", self.pca_axes.shape, (self.gaussians.means.shape[1], sensors * bins)),
            ("gaussians", set(self.gaussians.classes), set(range(len(self.labels)))),
        ]
        if self.calibration:
            shapes += [
                ("calibration", len(each), len(self.labels))
                for each in (self.calibration.offsets, self.calibration.slopes)
            ]
        if isinstance(self.spectrum, LogSpectrum) and self.spectrum.alignment:
            shapes.append(("alignment", self.spectrum.alignment.template.shape, (sensors, bins)))
        if self.guards:
            sound = self.guards.sound_blocks
            shapes += [("guards", each.shape, (sensors, bins)) for each in (sound.mean, sound.spread)]
            shapes.append(("guards", sound.axes.shape[1:], (sensors * bins,)))
        return shapes
