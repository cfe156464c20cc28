"""Brings an older model file up to date as it is read. The file, and so the model's name, stays as it was."""

import math
from typing import Any

import msgspec

from models.impact.classifier import Calibration, Gaussians


def _into_three_stages(model: dict[str, Any]) -> None:
    model["features"] = model.pop("spectrum")
    classifier = model["classifier"] = {name: model.pop(name) for name in ("pca_mean", "pca_axes", "gaussians")}
    classifier["calibration"] = model.pop("calibration", None)
    if not classifier["calibration"]:  # the paper recipe, whose logits hold its own priors
        mixture = msgspec.convert(classifier["gaussians"], Gaussians).mixture
        classifier["calibration"] = msgspec.to_builtins(Calibration.of_priors(mixture))
        policy, even = model.setdefault("policy", {}), math.log(max(1, len(model["labels"]) - 1))
        policy |= {"even_evidence": even, "pass_evidence": policy.get("pass_evidence", 0) + even}
    if guards := model.get("guards"):
        model["guards"] = {name.replace("most_", "max_"): limit for name, limit in guards.items()}


MIGRATIONS = [_into_three_stages]
