"""From the scores of a specimen's hits to its verdict. All of it is pure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import msgspec
import numpy as np

from models.documents import Floats
from models.impact.guards import Guards, widest_distance
from models.impact.model import Model
from models.signals import softmax

Verdict = Literal["pass", "reject", "review", "ungraded"]
MIXED_UP = "its hits seem to come from different blocks"


@dataclass(frozen=True)
class Score:
    """What a model makes of one hit."""

    logits: Floats
    point: Floats
    remainder: float = 0.0
    strangeness: float = 0.0
    wave_speed_ratio: float | None = None
    logs: Floats | None = None


class Judgement(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Verdict
    reason: str | None
    label: str | None = None
    posterior: dict[str, float] | None = None
    wave_speed_ratio: float | None = None

    def doubted(self, reason: str) -> "Judgement":
        """A pass becomes a review. Any other verdict stands."""
        return msgspec.structs.replace(self, verdict="review", reason=reason) if self.verdict == "pass" else self


def ungraded(reason: str) -> Judgement:
    return Judgement(verdict="ungraded", reason=reason)


def too_few_hits(good: int, needed: int, refusals: Sequence[str]) -> Judgement:
    return ungraded("; ".join([f"{good} of {needed} good hits", *dict.fromkeys(refusals)]))


def evidence(logits: Floats, sound: int) -> float:
    """The log odds of sound against defective. A model that knows no defects has none either way."""
    defects = np.concatenate([logits[:sound], logits[sound + 1 :]])
    return float(logits[sound] - np.logaddexp.reduce(defects) + math.log(len(defects))) if len(defects) else 0.0


def judge(model: Model, scores: Sequence[Score]) -> Judgement:
    # Hits on one block are not independent, so their evidence is averaged and not multiplied.
    logits = np.add.reduce([score.logits for score in scores]) / len(scores)
    found = posterior(model, logits)
    label = max(found, key=found.__getitem__)
    verdict, reason = _decide(model, scores, logits, found)
    speed = _wave_speed_ratio(scores)
    return Judgement(verdict=verdict, reason=reason, label=label, posterior=found, wave_speed_ratio=speed)


def unlike_sound_blocks(guards: Guards, scores: Sequence[Score]) -> str | None:
    speed = _wave_speed_ratio(scores)
    if speed and guards.sound_speeds and not guards.sound_speeds[0] <= speed <= guards.sound_speeds[1]:
        return "its wave speed ratio is {:.3f}, and sound blocks lie from {:.3f} to {:.3f}".format(
            speed, *guards.sound_speeds
        )
    if not guards.most_strangeness:
        return "the model has seen too few sound blocks to vouch for one"
    logs = [score.logs for score in scores if score.logs is not None]
    pooled = guards.sound_blocks.strangeness(np.mean(logs, axis=0)) if len(scores) > 1 else scores[0].strangeness
    if _beyond(pooled, guards.most_strangeness[: len(scores)][-1]):
        return "it does not ring like the sound blocks that the model knows"
    if _beyond(max(score.strangeness for score in scores), guards.most_hit_strangeness):
        return "one of its hits does not ring like a sound block"
    return None


def posterior(model: Model, logits: Floats) -> dict[str, float]:
    if (rate := model.policy.defect_rate) and len(logits) > 1:
        logits = logits + np.log(
            [1 - rate if label == model.sound_label else rate / (len(logits) - 1) for label in model.labels]
        )
    found = dict(zip(model.labels, softmax(logits).tolist(), strict=True))
    if not model.policy.merged:
        return found
    merged: dict[str, float] = {}
    for label, probability in found.items():
        name = model.policy.merged.get(label, label)
        merged[name] = min(1, merged.get(name, 0) + probability)
    return merged


def _decide(
    model: Model, scores: Sequence[Score], logits: Floats, posterior: dict[str, float]
) -> tuple[Verdict, str | None]:
    guards, policy, sound = model.guards, model.policy, model.labels.index(model.sound_label)
    if guards and (doubt := _mixed_up(guards, scores) or _unlike_any_block(guards, scores)):
        return "review", doubt
    strange = unlike_sound_blocks(guards, scores) if guards else None
    # A calibrated model's classes start out equally likely; the paper's bring their own priors.
    start = 0 if model.calibration or len(logits) == 1 else math.log(len(logits) - 1)
    looking_sound = [evidence(score.logits, sound) - start >= min(policy.pass_evidence, 0) for score in scores]
    if evidence(logits, sound) - start >= policy.pass_evidence and all(looking_sound) and not strange:
        return "pass", None
    limit = guards.most_strangeness[0] if guards and guards.most_strangeness else None
    if not all(looking_sound) and any(
        looks and not _beyond(score.strangeness, limit) for looks, score in zip(looking_sound, scores, strict=True)
    ):
        return "review", "its hits disagree: some ring sound and some do not"
    defects = {label: probability for label, probability in posterior.items() if label != model.sound_label}
    if sum(defects.values()) >= policy.reject_probability:
        return "reject", f"it rings like {max(defects, key=defects.__getitem__)}"
    return "review", strange or "the model is not sure enough that it is sound"


def _mixed_up(guards: Guards, scores: Sequence[Score]) -> str | None:
    if len(scores) == 1:
        return None
    speeds = [score.wave_speed_ratio or 1 for score in scores]
    distance = widest_distance(np.array([score.point for score in scores]))
    if _beyond(distance, guards.most_hit_distance) or _beyond(max(speeds) - min(speeds), guards.most_speed_spread):
        return MIXED_UP
    return None


def _unlike_any_block(guards: Guards, scores: Sequence[Score]) -> str | None:
    speed = _wave_speed_ratio(scores)
    if speed and guards.known_speeds and not guards.known_speeds[0] <= speed <= guards.known_speeds[1]:
        return "its wave speed ratio is {:.3f}, and known blocks lie from {:.3f} to {:.3f}".format(
            speed, *guards.known_speeds
        )
    if _beyond(fmean(score.remainder for score in scores), guards.most_remainder):
        return "it is unlike any block that the model knows; check its size, and the sensors' cables"
    return None


def _wave_speed_ratio(scores: Sequence[Score]) -> float | None:
    speeds = [score.wave_speed_ratio for score in scores if score.wave_speed_ratio]
    return fmean(speeds) if speeds else None


def _beyond(value: float, limit: float | None) -> bool:
    return limit is not None and not value <= limit
