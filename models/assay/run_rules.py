"""Control limits for a series of single results, and Westgard's run rules."""

from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import scipy

from models.documents import Bools, Floats

Rule = Literal["1-3s", "2-2s", "4-1s", "10x"]
# So many results in a row, each so many standard deviations to the same side of the centre. The gravest is first.
RULES: dict[Rule, tuple[int, int]] = {"1-3s": (1, 3), "2-2s": (2, 2), "4-1s": (4, 1), "10x": (10, 0)}
REJECTING = ("1-3s", "2-2s")  # the longer runs only warn, since any small bias breaks them
MIN_RESULTS, BASELINE_RESULTS = 5, 20  # the fewest that give limits, and as many as labs usually start a chart with
MEDIAN_MOVE = 0.954  # between neighbouring normal results, in standard deviations
JUMP = 5  # a move of more standard deviations is a fault, and no part of the usual scatter
MEDIAN_VARIANCE = np.pi / 2  # of a median of normal results, over that of their mean


class Control(NamedTuple):
    """The control limits lie three times `sd` from the centre."""

    centre: float
    sd: float

    @property
    def low(self) -> float:
        return self.centre - 3 * self.sd

    @property
    def high(self) -> float:
        return self.centre + 3 * self.sd


def broken_rules(values: Floats, control: Control | None) -> list[Rule | None]:
    """The gravest rule that each result helps to break."""
    found: list[Rule | None] = [None] * len(values)
    if control:
        for (rule, (length, sds)), side in product(reversed(RULES.items()), (1, -1)):
            for at in np.flatnonzero(_in_runs(side * (values - control.centre) > sds * control.sd, length)):
                found[at] = rule
    return found


def _in_runs(is_beyond: Bools, length: int) -> Bools:
    runs = np.cumsum(~is_beyond)
    return is_beyond & (np.bincount(runs, is_beyond)[runs] >= length)


def control_of(values: Floats, step: float, centre: float | None = None, tests: float = 1) -> Control | None:
    """Limits from results in order of time, if there are enough. They were rounded to `step`.

    The scatter comes from the moves between neighbours, which a drift hardly changes. With no `centre`, the earliest
    results give it. The limits are widened for what a short series leaves unknown, and so that so many `tests`
    together raise false alarms as seldom as one does.
    """
    if len(values) < MIN_RESULTS:
        return None
    moves = np.abs(np.diff(values))
    moves = moves[moves <= JUMP * max(float(np.median(moves)) / MEDIAN_MOVE, step)]
    sd = max(float(np.sqrt(np.mean(moves**2) / 2)), step / 2)
    if centre is None:
        baseline = values[: np.clip(len(values) // 2, MIN_RESULTS, BASELINE_RESULTS)]
        centre, sd = float(np.median(baseline)), sd * np.sqrt(1 + MEDIAN_VARIANCE / len(baseline))
    freedom = 2 * len(moves) ** 2 / (3 * len(moves) - 1)  # neighbouring moves share a result
    return Control(centre, float(sd * -scipy.special.stdtrit(freedom, scipy.special.ndtr(-3) / tests) / 3))


def rounding_step(values: Floats) -> float:
    """The last decimal place that any of the values uses, such as 0.01."""
    known = values[np.isfinite(values)]
    return 10.0 ** -next((places for places in range(9) if np.array_equal(known.round(places), known)), 9)
