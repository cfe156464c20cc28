"""Brings an older model file up to date as it is read. The file, and so the model's name, stays as it was."""

import math
from typing import Any

import msgspec
import numpy as np

from models.documents import Array

Tree = dict[str, Any]


def _into_three_stages(model: Tree) -> None:
    model["features"] = model.pop("spectrum")
    classifier = model["classifier"] = {name: model.pop(name) for name in ("pca_mean", "pca_axes", "gaussians")}
    classifier["calibration"] = model.pop("calibration", None)
    if not classifier["calibration"]:  # the paper recipe, whose logits hold its own priors
        classes, weights = (
            classifier["gaussians"]["classes"],
            msgspec.convert(classifier["gaussians"]["weights"], Array),
        )
        components = list(zip(classes, weights.values.tolist(), strict=False))  # decoding checks that they fit
        priors = [sum(weight for own, weight in components if own == each) for each in sorted(set(classes))]
        offsets, slopes = np.log(priors).tolist(), [0.0] * len(priors)
        classifier["calibration"] = {"temperature": 1, "offsets": offsets, "slopes": slopes, "remainder_range": (0, 0)}
        policy, even = model.setdefault("policy", {}), math.log(max(1, len(model["labels"]) - 1))
        policy |= {"even_evidence": even, "pass_evidence": policy.get("pass_evidence", 0) + even}
    if guards := model.get("guards"):
        model["guards"] = {name.replace("most_", "max_"): limit for name, limit in guards.items()}


def _into_recipes(model: Tree) -> None:
    model["recipe"] = _modal_recipe(model) if model["recipe"] == "modal" else _spectral_recipe(model)
    for name in ("features", "guards", "smallest_crack"):
        model.pop(name, None)
    for example in model["training"].get("examples", []):
        if size_mm := example.pop("size_mm", None):
            example["shape"] = {"size_mm": size_mm}


def _spectral_recipe(model: Tree) -> Tree:
    return {"kind": model["recipe"], "features": model["features"], "guards": model.get("guards")}


def _modal_recipe(model: Tree) -> Tree:
    """A version 2 modal model's rig and stone. It held no hammer's place, and read each sensor along its axis."""
    old, guards = model["features"], model["guards"]
    outward = [math.copysign(1, max(place, key=abs)) for place in old["places"]]
    if not old.get("shifts"):
        _split_by_evidence(model)
    return {
        "kind": "modal",
        "reads": {name: old[name] for name in ("lead_s", "window_s", "high_hz")},
        "sensor_places": old["places"],
        "hammer_places": None,
        "gains": [gain * sign for gain, sign in zip(old["gains"], outward, strict=False)],
        "stone": {name: old[name] for name in ("stiffness", "speed_m_s", "damping_ratio")},
        "size_mm": old.get("size_mm"),
        "max_evidence": 400 if guards["max_strangeness"] else 0,
        "sound_speeds_m_s": guards.get("sound_speeds")
        and [old["speed_m_s"] * ratio for ratio in guards["sound_speeds"]],
        "shifts": old.get("shifts"),
        "is_migrated": True,
    }


def _split_by_evidence(model: Tree) -> None:
    """Replace a mixture on the first method's numbers with one on a diagnosis's evidence and cost together.

    A faint crack raises the evidence, and a gross one the cost. The mixture can no longer tell defects apart.
    """
    sound, defects = model["sound_label"], [label for label in model["labels"] if label != model["sound_label"]]
    model["labels"] = [sound, defects[0] if len(defects) == 1 else "crack"]
    arrays = {
        "weights": [0.5, 0.5],
        "means": [[-0.4], [2.3]],
        "whiteners": [[[1.8]], [[1.8]]],
        "mean": [0] * 5,
        "axes": [[1, 1, 0, 0, 0]],
    }
    stored = {name: msgspec.to_builtins(Array.of(np.array(values))) for name, values in arrays.items()}
    model["classifier"] = {
        "pca_mean": stored.pop("mean"),
        "pca_axes": stored.pop("axes"),
        "gaussians": {"classes": [0, 1], **stored},
        "calibration": {"temperature": 1, "offsets": [0, 0], "slopes": [0, 0], "remainder_range": (0, 0)},
    }
    model["policy"], model["held_out"] = {"defect_rate": 0.5}, {}


def _into_hit_limits(model: Tree) -> None:
    """Hum was kept as shares of the peak, and each echo as a span of delays and a share of the blow."""
    habits, echoes = model.pop("habits", {}), dict[str, float]()
    for echo in habits.get("echoes", []):
        first, last = (math.ceil(math.log(echo[end] / 1e-5, 1.06)) for end in ("earliest_s", "latest_s"))
        echoes |= {str(band): max(1, echo["max_height"] / 0.1) for band in range(first, last + 1)}
    model["hit_limits"] = {"hum": max([0.02, *habits.get("hum_shares", [])]) / 0.02, "echoes": echoes}
    if len(habits.get("hum_shares", [])):  # hum was taken out before the noise was judged
        model["hit_limits"]["noise"] = max(1, 15 * max(habits["hum_shares"]))


MIGRATIONS = [_into_three_stages, _into_recipes, _into_hit_limits]
