"""A loaded model, ready to score hits."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.documents import content_name, decode_document, read_document
from models.impact.checks.quality import check_hit
from models.impact.guards import remainder
from models.impact.hit import Hit, Refusal
from models.impact.model import FORMAT, Model
from models.impact.verdict import Judgement, Score, judge, too_few_hits

# A ring has mostly died away by the end of its window, so a little of it may be missing.
LEAST_WINDOW_SHARE = 0.9


class ModelFailure(Refusal):
    """The hit was good, and the model could not score it."""


class Grader:
    def __init__(self, text: bytes, origin: object = "The model") -> None:
        self.model = decode_document(text, Model, FORMAT, origin)
        self.text = text
        self.name = content_name(text)
        self._mixture = self.model.gaussians.mixture()
        self._mean, self._axes = self.model.pca_mean.values, self.model.pca_axes.values
        with np.errstate(all="ignore"):
            self._projected_mean = self._axes @ self._mean

    @classmethod
    def load(cls, path: Path) -> "Grader":
        return cls(read_document(path), path)

    def with_hammer(self, hit: Hit) -> Hit:
        """A hit that names no hammer has it where the model does."""
        unnamed = hit.hammer_channel is None and hit.channels == self.model.channels
        return replace(hit, hammer_channel=self.model.hammer_channel) if unnamed else hit

    def score(self, hit: Hit) -> Score:
        """Raises a Refusal for a bad hit, or for one that this model cannot read."""
        hit = self.with_hammer(hit)
        if misfit := self.misfit(hit.channels, hit.hammer_channel):
            raise Refusal(misfit)
        check_hit(hit)
        if misfit := self.band_misfit(hit.usable_band_hz) or self.misfit(hit.channels, ring_s=hit.ring_s):
            raise Refusal(misfit)
        return self.score_checked(hit)

    def score_checked(self, hit: Hit) -> Score:
        """For a hit that is known to be good and to fit."""
        try:
            with np.errstate(all="ignore"):
                score = self._score(hit)
        except (ArithmeticError, LookupError, ValueError, MemoryError) as error:
            raise ModelFailure(f"model failure: {self.name}: {error}") from error
        if not math.isfinite(sum(score.logits.tolist()) + score.strangeness):
            raise ModelFailure(f"model failure: {self.name} gave a score that is not a number")
        return score

    def _score(self, hit: Hit) -> Score:
        model, features = self.model, self.model.spectrum.features(hit)
        if not (model.calibration and model.guards and features.logs is not None):
            point = self._axes @ features.vector - self._projected_mean
            return Score(self._mixture.log_joint(point[None])[0], point)
        centred = features.vector - self._mean
        point = self._axes @ centred
        left = remainder(centred, point)
        logits = model.calibration.logits(self._mixture.log_likelihoods(point[None])[0], left)
        strangeness = model.guards.sound_blocks.strangeness(features.logs)
        return Score(logits, point, left, strangeness, features.wave_speed_ratio, features.logs)

    def score_all(self, hits: Iterable[Hit]) -> tuple[list[Score], list[str]]:
        """The good hits' scores, and the reasons for refusing the others."""
        scores, refusals = [], []
        for hit in hits:
            try:
                scores.append(self.score(hit))
            except Refusal as refusal:
                refusals.append(str(refusal))
        return scores, refusals

    def grade(self, hits: Iterable[Hit]) -> Judgement:
        """Pool one specimen's good hits, however few."""
        scores, refusals = self.score_all(hits)
        return judge(self.model, scores) if scores else too_few_hits(0, 1, refusals)

    def misfit(self, channels: int, hammer_channel: int | None = None, ring_s: float = math.inf) -> str | None:
        """Why hits of this shape cannot be scored, if they cannot."""
        model = self.model
        if channels != model.channels:
            return f"wrong channels: there are {channels}, and the model needs {model.channels}"
        if hammer_channel not in (None, model.hammer_channel):
            trained = "no hammer" if model.hammer_channel is None else f"it on channel {model.hammer_channel}"
            return f"wrong channels: the hammer is on channel {hammer_channel}, and the model has {trained}"
        needed_s = LEAST_WINDOW_SHARE * (model.spectrum.window_s - model.spectrum.lead_s)
        if ring_s < needed_s:
            return f"too short: {1000 * ring_s:.3g} ms follow the blow, and the model needs {1000 * needed_s:.3g} ms"
        return None

    def band_misfit(self, usable_band_hz: float) -> str | None:
        needed_hz = self.model.spectrum.high_hz
        if usable_band_hz >= needed_hz * (1 - 1e-6):
            return None
        return f"narrow band: rate and timing reach {usable_band_hz:.0f} Hz, and the model needs {needed_hz:.0f} Hz"
