"""The recipes that classify a block by its spectra."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from models.documents import Floats
from models.impact.classifier import Classifier
from models.impact.hit import Hit
from models.impact.recipe import Evidence, Recipe, Window
from models.physics.shape import Shape
from models.spectral.guards import Guards
from models.spectral.log_spectrum import LogSpectrum
from models.spectral.plain_spectrum import PlainSpectrum


@dataclass(frozen=True, kw_only=True)
class SpectralEvidence(Evidence):
    """`profiles` are the hits' spectra, shaped (hits, sensors, bins)."""

    profiles: Floats

    @property
    def profile(self) -> Floats:
        """Their mean, for drawing beside the sound blocks'."""
        return self.profiles.mean(axis=0)


class Auto(Recipe, frozen=True, kw_only=True, tag="auto", dict=True):
    """Logarithmic spectra, with guards against blocks that are unlike those it was trained on."""

    features: LogSpectrum
    guards: Guards

    @property
    def window(self) -> Window:
        return self.features

    def vector_width(self, sensors: int) -> int:
        profile_shape, alignment = (sensors, self.features.bins), self.features.alignment
        if self.guards.sound_blocks.mean.shape != profile_shape or (
            alignment and alignment.template.shape != profile_shape
        ):
            raise ValueError(f"the guards or the alignment do not have {sensors} sensors and {self.features.bins} bins")
        return sensors * self.features.bins

    def examine(self, hits: Sequence[Hit], shape: Shape | None, classifier: Classifier) -> SpectralEvidence:
        measured, guards = self.features.measure(hits), self.guards
        strangeness = guards.sound_blocks.compare(measured.profiles)
        if not math.isfinite(strangeness.of_mean):
            raise ValueError("a spectrum is not a number")
        classified = classifier.classify(measured.vectors)
        return SpectralEvidence(
            vectors=measured.vectors,
            classified=classified,
            distrust=guards.distrust(measured, classified.points, classified.remainders),
            no_pass=guards.unlike_sound_blocks(strangeness, measured.wave_speed_ratio),
            strange_rows=guards.strange_rows(strangeness),
            wave_speed_ratio=measured.wave_speed_ratio,
            profiles=measured.profiles,
        )

    def describe(self) -> list[str]:
        if not (speeds := self.guards.sound_speeds):
            return []
        return [f"A block may pass at a wave speed ratio from {speeds[0]:.3f} to {speeds[1]:.3f}."]


class Paper(Recipe, frozen=True, kw_only=True, tag="paper", dict=True):
    """The published recipe: plain spectra, and no guards."""

    is_guarded: ClassVar[bool] = False

    features: PlainSpectrum

    @property
    def window(self) -> Window:
        return self.features

    def vector_width(self, sensors: int) -> int:
        return sensors * self.features.bins

    def examine(self, hits: Sequence[Hit], shape: Shape | None, classifier: Classifier) -> Evidence:
        return Evidence(vectors=self.features.vectors(hits))
