"""A loaded model, which checks hits and judges tests."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.documents import content_name, decode_document, read_document
from models.impact.checks.refusals import refusal_of
from models.impact.classifier import Classification
from models.impact.hit import Hit
from models.impact.migrations import MIGRATIONS
from models.impact.model import FORMAT, Model
from models.impact.reasons import MODEL_FAILURE, NO_SIZE, Reason, refusal
from models.impact.recipe import MIN_WINDOW_SHARE, Evidence
from models.impact.verdict import Judgement, judge, too_few_hits, ungraded
from models.physics.shape import Shape

_NUMERIC_ERRORS = (ArithmeticError, LookupError, ValueError, MemoryError)


class ModelFailure(Exception):
    """The hits were good, and the model could not score them."""


class Grader:
    def __init__(self, text: bytes, origin: object = "The model") -> None:
        self.model = decode_document(text, Model, FORMAT, origin, MIGRATIONS)
        self.text = text
        self.name = content_name(text)

    @classmethod
    def load(cls, path: Path) -> "Grader":
        return cls(read_document(path), path)

    def may_replace(self, other: "Grader | None") -> bool:
        """Whether the two are for one rig, as far as they know it."""
        if not other:
            return True
        ours, theirs = self.model.recipe.rig_places, other.model.recipe.rig_places
        return self.model.channels == other.model.channels and (ours == theirs or not (ours and theirs))

    def with_hammer(self, hit: Hit) -> Hit:
        """Give a hit that names no hammer the model's."""
        unnamed = hit.hammer_channel is None and hit.channels == self.model.channels
        return replace(hit, hammer_channel=self.model.hammer_channel) if unnamed else hit

    def check(self, hit: Hit) -> Reason | None:
        """Why a hit is bad, or cannot be read by this model. None means that it counts."""
        hit = self.with_hammer(hit)
        return (
            self.misfit(hit.channels, hit.hammer_channel)
            or self._unknown_place(hit.place)
            or refusal_of(hit, self.model.hit_limits)
            or self.band_misfit(hit.usable_band_hz)
            or self.misfit(hit.channels, ring_s=hit.ring_s)
        )

    def prepare(self, shape: Shape | None) -> None:
        """Do the work that needs only the block's shape, so that its verdict comes sooner."""
        if shape or not self.model.recipe.needs_size:
            with suppress(*_NUMERIC_ERRORS), np.errstate(all="ignore"):  # `judge` meets it again, and reports it
                self.model.recipe.prepare(shape)

    def score(self, good_hits: Sequence[Hit], shape: Shape | None = None) -> tuple[Evidence, Classification | None]:
        """A test's evidence and, if that has vectors, their classification. Raises ModelFailure."""
        recipe, classifier = self.model.recipe, self.model.classifier
        if recipe.needs_size and not shape:
            return Evidence(no_verdict=NO_SIZE), None
        try:
            with np.errstate(all="ignore"):
                evidence = recipe.examine([self.with_hammer(hit) for hit in good_hits], shape, classifier)
                classified = evidence.classified
                if evidence.vectors is not None and not classified:
                    classified = classifier.classify(evidence.vectors)
        except _NUMERIC_ERRORS as error:
            raise ModelFailure(f"model failure: {self.name}: {error}") from error
        if classified and not np.isfinite(classified.logits).all():
            raise ModelFailure(f"model failure: {self.name} gave a score that is not a number")
        return evidence, classified

    def judge(self, good_hits: Sequence[Hit], shape: Shape | None = None) -> Judgement:
        """Give the verdict on hits that have passed `check`."""
        try:
            return judge(self.model, *self.score(good_hits, shape))
        except ModelFailure as failure:
            return ungraded(Reason(MODEL_FAILURE, str(failure)))

    def grade(self, hits: Iterable[Hit], shape: Shape | None = None) -> Judgement:
        """Check one specimen's hits, and judge the good ones, however few."""
        checked = [(hit, self.check(hit)) for hit in hits]
        good_hits = [hit for hit, refused in checked if not refused]
        return (
            self.judge(good_hits, shape)
            if good_hits
            else too_few_hits(0, 1, [refused for _, refused in checked if refused])
        )

    def misfit(self, channels: int, hammer_channel: int | None = None, ring_s: float = math.inf) -> Reason | None:
        """Why hits of this shape cannot be scored, if they cannot."""
        model = self.model
        if channels != model.channels:
            return refusal(
                "wrong channels",
                "there are {found}, and the model needs {needed}",
                found=channels,
                needed=model.channels,
            )
        if hammer_channel not in (None, model.hammer_channel):
            trained = "no hammer" if model.hammer_channel is None else f"it on channel {model.hammer_channel}"
            return refusal("wrong channels", f"the hammer is on channel {hammer_channel}, and the model has {trained}")
        needed_ms = 1000 * MIN_WINDOW_SHARE * (model.recipe.window.window_s - model.recipe.window.lead_s)
        if (ring_ms := 1000 * ring_s) < needed_ms:
            return refusal(
                "too short",
                "{ring_ms:.3g} ms follow the blow, and the model needs {needed_ms:.3g} ms",
                ring_ms=ring_ms,
                needed_ms=needed_ms,
            )
        return None

    def _unknown_place(self, place: int) -> Reason | None:
        if (count := self.model.recipe.place_count) and place > count:
            return refusal(
                "unknown place",
                "it is at place {place}, and the model's rig has {count}",
                place=place,
                count=count,
            )
        return None

    def band_misfit(self, band_hz: float) -> Reason | None:
        """Why hits that are usable up to this frequency cannot be scored, if they cannot."""
        needed_hz = self.model.recipe.window.high_hz
        if band_hz >= needed_hz * (1 - 1e-6):
            return None
        return refusal(
            "narrow band",
            "the recording reaches {band_hz:.0f} Hz, and the model needs {needed_hz:.0f} Hz",
            band_hz=band_hz,
            needed_hz=needed_hz,
        )
