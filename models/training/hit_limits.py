"""Learns a rig's limits for hum, noise, flat tops and echoes, so that together they refuse few training hits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from models.documents import Bools, Floats
from models.impact.checks.hit_limits import UNTRAINED, HitLimits
from models.impact.checks.refusals import Checks

REFUSED_SHARE = 0.04  # of the training hits, which leaves room under 5 % for those to come
USUAL_SHARE = 0.96  # of the hits, whose echoes make the rig's usual ones
ECHO_BANDS = 3  # an echo may move to the next band of delay
MARGIN = 1.15  # later hits go a little further than those that set a limit


class Measured(NamedTuple):
    """What is kept of each hit's checks."""

    doubts: dict[str, float]
    echoes: Floats

    @classmethod
    def of(cls, checks: Checks) -> "Measured":
        return cls({name: float(values.max()) for name, values in checks.doubts.items()}, checks.echoes.astype("f4"))


def learn_limits(hits: Sequence[Measured]) -> tuple[HitLimits, Bools]:
    """The limits, and which hits are beyond them."""
    echoes = np.array([each.echoes for each in hits])
    usual = np.quantile(maximum_filter1d(echoes, ECHO_BANDS), USUAL_SHARE, axis=0)
    # A narrow band gives ripples at every delay, so no delay is taken to be quieter than most.
    usual = np.maximum(usual, np.median(usual[usual > 0])) if usual.any() else usual
    usual = np.maximum(1, MARGIN * usual).round(3)
    names = [*hits[0].doubts, "second_blow"]
    measures = np.c_[[list(each.doubts.values()) for each in hits], (echoes / usual).max(axis=1, initial=0)]
    # Every limit leaves the same number of hits beyond it, and that number falls until they are few enough in all.
    allowed, highest = int(REFUSED_SHARE * len(hits)), -np.sort(-measures, axis=0)
    for bars in highest[allowed::-1]:
        limits = np.where(bars > 1, MARGIN * bars, 1).round(3)
        if (refused := (measures > limits).any(axis=1)).sum() <= allowed:
            break
    learnt = dict(zip(names, limits.tolist(), strict=True))
    return HitLimits(**learnt, echoes={band: at for band, at in enumerate(usual.tolist()) if at > 1}), refused


def describe_limits(limits: HitLimits) -> list[str]:
    """A sentence for the model's notes, if the rig's usual hits would be doubted on another rig."""
    traits = {
        "mains hum": limits.hum,
        "noise": max(limits.noise, limits.coarseness),
        "flat tops": max(limits.flat_tops, limits.ties),
        "echoes or beats": max([limits.second_blow / UNTRAINED.second_blow, *limits.echoes.values()]),
    }
    usual = ", ".join(trait for trait, limit in traits.items() if limit > 1)
    return [f"This rig's hits often show {usual}. A hit is refused only if it shows more than they do."] * bool(usual)
