"""From a test's evidence and classification to its verdict. All of it is pure."""

import math
import re
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from models.documents import Floats
from models.impact import reasons
from models.impact.classifier import Classification
from models.impact.found_crack import FoundCrack
from models.impact.model import Model
from models.impact.reasons import Reason, Values
from models.impact.recipe import Evidence
from models.impact.ring import Ring

Verdict = Literal["pass", "reject", "review", "ungraded"]


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str | None
    reason_code: str | None = None
    reason_values: Values = {}
    """The particulars in the `reason`, from which it can be worded in another language."""
    label: str | None = None
    posterior: dict[str, float] | None = None
    wave_speed_ratio: float | None = None
    wave_speed_m_s: float | None = None
    misfit: float | None = None
    crack_mm: tuple[float, ...] | None = None
    """The middle of the `crack`."""
    crack: FoundCrack | None = None
    """The one crack that explains the ring of a block that did not pass."""
    ring: Ring | None = None
    """From a `modal` model, so that a page can draw the test without fitting it again."""
    shape_turns: int = 0
    """The quarter turns, anticlockwise from above, that bring a scanned shape into the rig's axes."""
    method: int | None = None
    """The version of the recipe's method that gave the verdict. An older result has none, and is from version 1."""

    @property
    def why(self) -> Reason | None:
        # Stored results may say only "it rings like crack", with no values.
        old = re.fullmatch("it rings like (?!a block with this defect: )(.+)", self.reason or "")
        if old and self.reason_code == reasons.DEFECT and not self.reason_values:
            return _rings_like(old[1])
        return Reason(self.reason_code or "other", self.reason, values=self.reason_values) if self.reason else None

    @property
    def guess(self) -> tuple[str, float] | None:
        """The label and its probability, unless the review is for a reason that makes the classifier unreliable."""
        if not (self.label and self.posterior) or (
            self.verdict == "review" and self.reason_code != reasons.UNSURE.code
        ):
            return None
        return self.label, max(self.posterior.values())

    def doubted(self, reason: Reason) -> "Judgement":
        """Turn a pass into a review. Any other verdict stands."""
        if self.verdict != "pass":
            return self
        return msgspec.structs.replace(
            self, verdict="review", reason=reason.text, reason_code=reason.code, reason_values=reason.values
        )


def ungraded(reason: Reason) -> Judgement:
    return Judgement(verdict="ungraded", reason=reason.text, reason_code=reason.code, reason_values=reason.values)


def too_few_hits(good: int, needed: int, causes: Sequence[Reason]) -> Judgement:
    counts = {"good": good, "needed": needed}
    if different := list(dict.fromkeys(causes)):
        return ungraded(
            Reason.of(reasons.TOO_FEW_HITS, "{good} of {needed} good hits; {causes}", **counts, causes=different)
        )
    return ungraded(Reason.of(reasons.TOO_FEW_HITS, "{good} of {needed} good hits", **counts))


def log_odds(logits: Floats, sound: int) -> float:
    """The log odds of sound against defective. A model that knows no defects has none either way."""
    defects = logits.tolist()
    own = defects.pop(sound)
    return float(own - np.logaddexp.reduce(defects) + math.log(len(defects))) if defects else 0.0


def judge(model: Model, evidence: Evidence, classified: Classification | None) -> Judgement:
    """Give a test its verdict."""
    if evidence.no_verdict:
        return ungraded(evidence.no_verdict)
    found = posterior(model, classified.pooled_logits) if classified else {}
    verdict, reason = _decide(model, evidence, classified, found)
    details = evidence.details
    crack = details.crack if details and verdict != "pass" and not evidence.distrust else None
    return Judgement(
        verdict=verdict,
        reason=reasons.text_of(reason),
        reason_code=reason.code if reason else None,
        reason_values=reason.values if reason else {},
        label=max(found, key=found.__getitem__) if found else None,
        posterior=found or None,
        wave_speed_ratio=evidence.wave_speed_ratio,
        wave_speed_m_s=details.wave_speed_m_s if details else None,
        misfit=details.misfit if details else None,
        crack_mm=crack.middle_mm if crack else None,
        crack=crack,
        ring=details.ring if details else None,
        shape_turns=details.turns if details else 0,
        method=model.recipe.method,
    )


def posterior(model: Model, logits: Floats) -> dict[str, float]:
    """Each label's probability at the plant's defect rate, with merged labels added up."""
    if (rate := model.policy.defect_rate) and len(logits) > 1:
        priors = [1 - rate if label == model.sound_label else rate / (len(logits) - 1) for label in model.labels]
        logits = logits + np.log(priors)
    found: dict[str, float] = {}
    odds = np.exp(logits - logits.max())
    for label, probability in zip(model.labels, (odds / odds.sum()).tolist(), strict=True):
        name = model.policy.merged.get(label, label)
        found[name] = min(1, found.get(name, 0) + probability)
    return found


def _decide(
    model: Model, evidence: Evidence, classified: Classification | None, posterior: dict[str, float]
) -> tuple[Verdict, Reason | None]:
    if evidence.distrust or not classified:
        return "review", evidence.distrust or reasons.UNSURE
    policy, sound, logits = model.policy, model.labels.index(model.sound_label), classified.logits
    least = min(policy.pass_evidence, policy.even_evidence)
    sound_rows = {row for row, own in enumerate(logits) if log_odds(own, sound) >= least}
    if len(sound_rows) == len(logits):
        if log_odds(classified.pooled_logits, sound) >= policy.pass_evidence and not evidence.no_pass:
            return "pass", None
    elif sound_rows - set(evidence.strange_rows):
        return "review", reasons.HITS_DISAGREE
    defects = {label: probability for label, probability in posterior.items() if label != model.sound_label}
    if sum(defects.values()) >= policy.reject_probability:
        if evidence.no_reject:
            return "review", evidence.no_reject
        label = max(defects, key=defects.__getitem__)
        return "reject", _rings_like(label)
    return "review", evidence.no_pass or reasons.UNSURE


def _rings_like(label: str) -> Reason:
    return Reason.of(reasons.DEFECT, "it rings like a block with this defect: {label}", label=label)
