"""From the scores of a specimen's hits to its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from models.documents import Floats
from models.impact.mixture import softmax
from models.impact.model import Model

Verdict = Literal["pass", "reject", "review", "ungraded"]


@dataclass(frozen=True)
class Score:
    """What a model makes of one hit."""

    log_joint: Floats


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str | None
    label: str | None = None
    posterior: dict[str, float] | None = None

    def doubted(self, reason: str) -> "Judgement":
        """A pass becomes a review. Any other verdict stands."""
        return msgspec.structs.replace(self, verdict="review", reason=reason) if self.verdict == "pass" else self


def ungraded(reason: str) -> Judgement:
    return Judgement(verdict="ungraded", reason=reason)


def too_few_hits(good: int, needed: int, refusals: Sequence[str]) -> Judgement:
    return ungraded("; ".join([f"{good} of {needed} good hits", *dict.fromkeys(refusals)]))


def judge(model: Model, scores: Sequence[Score]) -> Judgement:
    # Hits on one block are not independent, so their evidence is averaged and not multiplied.
    posterior = softmax(np.mean([score.log_joint for score in scores], axis=0))
    label = model.labels[posterior.argmax()]
    verdict: Verdict = "pass" if label == model.sound_label else "reject"
    return Judgement(
        verdict=verdict,
        reason=None if verdict == "pass" else f"it rings like {label}",
        label=label,
        posterior=dict(zip(model.labels, posterior.tolist(), strict=True)),
    )
