"""The model file: a recipe and a classifier, with the plant's trade-off."""

from typing import Annotated, Literal

import msgspec

from models.documents import Array
from models.impact.checks.hit_limits import UNTRAINED, HitLimits
from models.impact.classifier import Classifier
from models.impact.hit import Hit
from models.impact.pick import NO_PICK, Pick
from models.impact.policy import HeldOut, Policy
from models.modal.recipe import Modal
from models.physics.shape import Shape
from models.spectral.recipes import Auto, Paper

FORMAT = "tapstone impact model"
RecipeName = Literal["auto", "modal", "paper"]
AnyRecipe = Auto | Modal | Paper


class Example(msgspec.Struct, frozen=True):
    """A training hit, which a release carries to prove that a station computes the same as the office."""

    samples: Array
    sample_rate_hz: Annotated[float, msgspec.Meta(gt=0)]
    shape: Shape | None = None
    place: Annotated[int, msgspec.Meta(ge=1)] = 1

    @property
    def hit(self) -> Hit:
        return Hit(self.samples.values, self.sample_rate_hz, place=self.place)


class Training(msgspec.Struct, frozen=True, kw_only=True):
    """What a model was trained on. Scoring a hit does not use it. For a starter model, it is nothing."""

    specimens: dict[str, int] = {}
    unlabelled_specimens: int = 0
    hits: int = 0
    seed: int = 0
    simulated_labels: list[str] = []
    """The classes that lean on simulated pieces. No limit or held-out figure does."""
    notes: list[str] = []
    examples: list[Example] = []
    fingerprints: list[str] = []
    """A short hash of each hit, by which `evaluate` knows the model's own blocks."""
    pick: Pick = NO_PICK
    """What was picked from the recordings. Those that the model grades are read in the same way."""


class Model(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: Literal["tapstone impact model"] = "tapstone impact model"
    version: Literal[4] = 4
    recipe: AnyRecipe
    simulated: bool
    """Whether it has seen no real block, and so gives no live pass."""
    labels: list[str]
    sound_label: str
    channels: Annotated[int, msgspec.Meta(ge=1)]
    hammer_channel: Annotated[int, msgspec.Meta(ge=0)] | None
    sample_rate_hz: float
    hit_limits: HitLimits = UNTRAINED
    training: Training
    policy: Policy = Policy()
    classifier: Classifier
    held_out: HeldOut = HeldOut()

    def __post_init__(self) -> None:
        if self.sound_label not in self.labels or len(set(self.labels)) != len(self.labels):
            raise ValueError("the labels must differ, and include the sound label")
        if self.sound_label in {*self.policy.merged, *self.policy.merged.values()}:
            raise ValueError("the sound label cannot be merged")
        if (self.hammer_channel or 0) >= self.channels:
            raise ValueError("the hammer's channel is not one of the channels")
        if self.is_starter and not self.simulated:
            raise ValueError("a model that has seen no block must be marked `simulated`")
        width = self.recipe.vector_width(self.channels - (self.hammer_channel is not None))
        if self.classifier.pca_mean.shape != (width,) or len(self.classifier.calibration.offsets) != len(self.labels):
            raise ValueError("the classifier does not fit the recipe and the labels")

    @property
    def is_starter(self) -> bool:
        """Whether it was made from physics alone."""
        return not self.training.hits
