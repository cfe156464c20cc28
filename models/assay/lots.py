"""Gives each lot a grade from its samples."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.assay.contract import Contract, Lowered, breach
from models.assay.grading import Grading
from models.assay.limits import Limit
from models.assay.rounding import DIGITS, rounded, rounded_array
from models.assay.samples import Samples
from models.assay.unit_names import find_variable
from models.documents import Floats
from models.errors import InputError
from models.files.tables import Table, label_key

MEAN_DIGITS = 4  # as a mean is shown
# Where no limits file gives the order, these names do. Each scale runs from best to worst.
USUAL_SCALES = [
    "premium top high good medium average low poor reject waste",
    "extra primera segunda tercera rechazo",
    "alta media baja rechazo",
    "a b c d e f",
]


class Interval(NamedTuple):
    """The truth lies from `low` to `high`. Both are infinite for a blank, and for `<LOD`, which `is_undetected`."""

    low: float
    high: float
    is_undetected: bool = False


class Summary(NamedTuple):
    """One variable over a lot's samples. The `mean` is weighted by any tonnes.

    `value` stands for that mean in a sum, with half the limit for `<0.01`. It is NaN if any sample has a blank.
    """

    value: float
    mean: Interval
    least: Interval
    most: Interval

    def judged(self, limit: Limit) -> list[Interval]:
        """What is held against a limit: the mean, or else the worst sample at each of the limit's ends."""
        if limit.by == "mean":
            return [self.mean]
        ends = ((self.least, limit.min), (self.most, limit.max))
        return list(dict.fromkeys(reading for reading, end in ends if end is not None))

    def shown_mean(self, limit: Limit | None = None) -> Interval:
        """The mean to a few digits, but never rounded across a limit. A value that all samples share stays whole."""
        low, high, is_undetected = self.mean
        for digits in range(MEAN_DIGITS, DIGITS) if self.least != self.most else ():
            ends = rounded(low, digits), rounded(high, digits)
            if not limit or limit.breach(*ends) == limit.breach(low, high):
                return Interval(*ends, is_undetected)
        return self.mean

    def breach(self, limit: Limit) -> str | None:
        """In words, how the lot fails to prove a limit, if it does."""
        if limit.by == "mean":
            found = breach(limit, *self.shown_mean(limit)[:2])
            return found and f"mean {found}"
        # Even under a max alone, the least counts: a negative is held against a max by its size.
        intervals = [*self.judged(limit), self.least, self.most]
        return next(filter(None, (breach(limit, each.low, each.high) for each in intervals)), None)


@dataclass(frozen=True)
class Lot:
    """`rows` are those of its current samples. `tonnes` is their sum, if each gives some."""

    name: str
    grade: str | None
    reason: str | None
    broken: dict[str, list[str]]
    """For each grade that was refused, the variables whose limits the lot does not meet."""
    ungraded: dict[str, str]
    """The samples that leave it with no grade, each with its reason."""
    rows: list[int]
    samples: list[str]
    tonnes: float | None
    summaries: dict[str, Summary]

    def summary(self, variable: str) -> Summary:
        return _summary_of(variable, self.summaries)

    @property
    def values(self) -> dict[str, float | None]:
        return {name: None if math.isnan(own.value) else own.value for name, own in self.summaries.items()}


def _summary_of(variable: str, summaries: dict[str, Summary]) -> Summary:
    return summaries.get(variable) or summaries[find_variable(variable, tuple(summaries)) or variable]


def read_for_lots(read: Callable[..., tuple[Samples, Table]]) -> tuple[Samples, Table]:
    """Call a prepared `read_samples`. Dates must be readable only where they tell which assay is the retest."""
    samples, table = read(needs_dates=False)
    return read() if current_rows(samples)[1] and not any(samples.days) else (samples, table)


def current_rows(samples: Samples) -> tuple[list[int], list[str]]:
    """The rows that no retest replaces, and a note on those that one does.

    A retest has the same lot and ID, and the later date or else the later line.
    """
    latest: dict[tuple[str, str | int], int] = {}
    retested = []
    for row, (lot, sample) in enumerate(zip(samples.lots, samples.ids, strict=True)):
        if (earlier := latest.setdefault(key := (label_key(lot), sample or row), row)) != row:
            retested.append(f"{sample} of {lot}")
            day, earlier_day = (samples.days[at] if samples.days else None for at in (row, earlier))
            latest[key] = earlier if day and earlier_day and day < earlier_day else row
    note = f"Only the latest assay counts, of these samples that have several: {', '.join(dict.fromkeys(retested))}."
    return sorted(latest.values()), [note] * bool(retested)


def grade_lots(contract: Contract, samples: Samples) -> list[Lot]:
    """The lots, in the order of their first samples."""
    if not any(samples.lots):
        raise InputError("The table has no column of lots. Name it with --lot, or call it Lot.")
    if strays := [sample for sample, lot in zip(samples.ids, samples.lots, strict=True) if not lot]:
        raise InputError(
            f"These samples have no lot, and may belong to any: {', '.join(strays[:20])}. Fill it in, or remove them."
        )
    gradings, rows_by_lot = contract.before_limits(samples), defaultdict(list)
    for row in current_rows(samples)[0]:
        rows_by_lot[label_key(samples.lots[row])].append(row)
    groups, lots = list(rows_by_lot.values()), []
    for rows, (tonnes, summaries) in zip(groups, _summaries(samples, groups), strict=True):
        ungraded = {samples.ids[row]: reason for row in rows if (reason := gradings[row].reason)}
        grade, broken, reason = _graded(contract, [gradings[row] for row in rows], ungraded, summaries)
        ids = [samples.ids[row] for row in rows]
        lots.append(Lot(samples.lots[rows[0]], grade, reason, broken, ungraded, rows, ids, tonnes, summaries))
    return lots


def _graded(
    contract: Contract, gradings: list[Grading], ungraded: dict[str, str], summaries: dict[str, Summary]
) -> Lowered:
    if ungraded:
        return Lowered(None, {}, "; ".join(f"sample {name} has no grade: {why}" for name, why in ungraded.items()))
    start = note = None
    if grades := {each.grade: each.id for each in reversed(gradings) if each.grade}:
        if not (order := _best_first(list(grades), list(contract.limits.grades) if contract.limits else [])):
            names = " and ".join(sorted(grades))
            return Lowered(None, {}, f"its samples are {names}; list the grades in a limits file, best first")
        start = order[-1]
        note = f"its worst sample, {grades[start]}, is {start}" if len(order) > 1 else None
    lowered = contract.lowered(start, lambda name, limit: _summary_of(name, summaries).breach(limit))
    return lowered._replace(reason="; ".join(filter(None, [note, lowered.reason])) or None)


def _best_first(grades: list[str], listed: list[str]) -> list[str] | None:
    """The grades in order, if that is known."""
    if len(grades) == 1 or set(grades) <= set(listed):
        return sorted(grades, key=[*listed, *grades].index)
    words = {grade: re.sub(r"^(grade|grado|class|clase)\W*", "", label_key(grade)) for grade in grades}
    for scale in map(str.split, USUAL_SCALES):
        if set(words.values()) <= set(scale):
            return sorted(grades, key=lambda grade: scale.index(words[grade]))
    return None


def _summaries(samples: Samples, groups: Sequence[list[int]]) -> list[tuple[float | None, dict[str, Summary]]]:
    """Each group's tonnes, and the summary of each variable over its rows."""
    rows, counts = np.concatenate(groups), list(map(len, groups))
    starts, owners = np.cumsum([0, *counts[:-1]]), np.repeat(np.arange(len(groups)), counts)
    (lows, highs), values = samples.bounds[:, rows], samples.values[rows]
    tonnes = np.full(len(rows), np.nan) if samples.tonnes is None else samples.tonnes[rows]
    totals = np.add.reduceat(tonnes, starts)
    is_weighed = np.minimum.reduceat(tonnes, starts) > 0
    weights = np.where(is_weighed[owners], tonnes, 1)[:, None]

    def mean(of: Floats) -> Floats:
        return np.add.reduceat(of * weights, starts) / np.add.reduceat(weights, starts)

    def extreme(keys: Floats) -> Floats:
        """The reading with the greatest key, shaped (groups, variables, 3). A blank outranks `<LOD`."""
        keys = np.where(is_undetected, np.finfo(float).max, keys)
        is_top = keys == np.maximum.reduceat(keys, starts)[owners]
        at = np.maximum.reduceat(np.where(is_top, np.arange(len(rows))[:, None], 0), starts)
        return np.stack([np.take_along_axis(each, at, 0) for each in (lows, highs, is_undetected)], axis=-1)

    is_undetected = samples.below_limit[rows] & np.isnan(values)
    least, most = extreme(-lows), extreme(highs)
    # Where only some samples have tonnes, their mean may lie anywhere between the extremes.
    is_unclear = (~is_weighed & (np.fmax.reduceat(tonnes, starts) > 0))[:, None]
    mean_low = np.where(is_unclear, least[..., 0], mean(lows))
    # A negative may be a detection limit, and must not pull down the most that the mean can be.
    mean_high = np.where(is_unclear, most[..., 1], mean(np.where(_is_signed(values), highs, np.abs(highs))))
    means = rounded_array(np.stack([mean_low, mean_high, np.logical_and.reduceat(is_undetected, starts)], axis=-1))
    found = []
    by_lot = zip(*(each.tolist() for each in (rounded_array(mean(values)), means, least, most)), strict=True)
    for total, own in zip(totals.tolist(), by_lot, strict=True):
        summaries = (Summary(value, *map(_interval, ends)) for value, *ends in zip(*own, strict=True))
        found.append((None if math.isnan(total) else total, dict(zip(samples.variables, summaries, strict=True))))
    return found


def _is_signed(values: Floats) -> Floats:
    """Whether each variable has negatives that are not round numbers, as detection limits are."""
    negatives = (np.unique(column[column < 0]) for column in values.T)
    return np.array([any(float(f"{value:.0e}") != value for value in own) for own in negatives])


def _interval(cells: list[float]) -> Interval:
    return Interval(cells[0], cells[1], bool(cells[2]))
