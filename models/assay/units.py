"""Finds the values that cannot be in the unit of a limit, of a model, or of the rest of a training table."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.documents import Bools, Floats

# A fraction is 100 times under its percentage, so this catches samples that are up to 6 times over their limit.
TOO_SMALL = 15
TOO_LARGE = 50  # looser, because bad samples do lie far over a max
FRACTION = 30  # in training, a value this many times under the median of its grade is taken for a fraction
GAP = 4  # sorted values with no step this large between them are taken to share a unit
SIGNED_VALUES = 3  # a column with this many different negative values, which are no detection limits, has a sign
_OXIDE = re.compile(r"([A-Z][a-z]?\d?O\d?|(?i:(fe|al|ti|si|k|na|ca|mg|mn|p|s)\d?o\d?))(?![\w/])")
_SHARE = re.compile(
    r"%|\b(pct|loi|brightness|whiteness|reflectance|moisture|kaolinite|halloysite|quartz|mica|feldspar"
    r"|blancura|brillo|humedad|caolinita)\b",
    re.IGNORECASE,
)
_OTHER_UNIT = re.compile(r"pp[mb]|g/(kg|t|g)|fraction|ratio|index|total|sum", re.IGNORECASE)
Faults = dict[int, str]  # by row, what is wrong with its values


def names_a_share(name: str) -> bool:
    """Whether it is the name of an oxide, a mineral or another share of a whole, in no unit but percent."""
    name = unicodedata.normalize("NFKC", name).replace("_", " ")
    return not _OTHER_UNIT.search(name) and bool(_OXIDE.match(name) or _SHARE.search(name))


class Column(NamedTuple):
    """One variable's cells. `is_exact` is false for blanks and bounds, and `in_percent` true where a cell says %."""

    name: str
    values: Floats
    is_exact: Bools
    in_percent: Bools

    @property
    def is_percentage(self) -> bool:
        """Whether the table says so, or its name is that of an oxide, a mineral or another share of a whole."""
        return names_a_share(self.name) or (bool(self.in_percent.any()) and not _OTHER_UNIT.search(self.name))

    @property
    def middle(self) -> float:
        known = self.values[~np.isnan(self.values)]
        return float(np.median(known)) if len(known) else 0

    def faults(self, rows: Bools, problem: str) -> Faults:
        return {row: f"{self.name} {self.values[row]:.10g} {problem}" for row in np.flatnonzero(rows).tolist()}


def joined(faults: Sequence[Faults]) -> Faults:
    found: Faults = {}
    for each in faults:
        for row, fault in each.items():
            found[row] = f"{found[row]}; {fault}" if row in found else fault
    return found


def against_limits(column: Column, mins: list[float], others: list[float]) -> Faults:
    """The values that cannot be held against a variable's limits. `others` are its maxes and usual values."""
    values, ends = column.values, [*mins, *others]
    if min(ends) < 0:  # its zero means nothing, so neither do ratios
        return {}
    found = _negative(column) | column.faults((values < 0) & any(mins), "cannot be negative")
    if not (ends := list(filter(None, ends))):
        return found
    middles, may_be_percent = _middles_of_runs(column), max(ends) <= 100
    is_small = (middles < min(1, min(ends) / TOO_SMALL)) & ~(column.in_percent & may_be_percent)
    advice = "so check its unit; if that is right, give the limit a `usual` value"
    found |= column.faults(is_small, f"is far under its limits, {advice}")
    found |= column.faults(middles > TOO_LARGE * max(ends), f"is far over its limits, {advice}")
    if may_be_percent and column.is_percentage:
        found |= _over_100(column)
    elif may_be_percent and any(mins):
        # It is likely a percentage under another name, unless most values are somewhat over 100. Totals may pass 100.
        most = GAP * column.middle if 100 < column.middle < GAP * max(ends) else 105
        found |= column.faults(values > most, f"cannot be a percentage, {advice}")
    return found


def against_range(column: Column, least: float, most: float) -> Faults:
    """The values that are impossible for a variable that is known to lie from about `least` to `most`."""
    return (_negative(column) if least >= 0 else {}) | (
        _over_100(column) if column.is_percentage and most <= 100 else {}
    )


def in_training(column: Column, grades: Sequence[str]) -> Faults:
    """The percentages that are impossible, or that are fractions among the percentages of their grade."""
    if not column.is_percentage:
        return {}
    values, usual, names = column.values, np.zeros(len(grades)), np.array(grades)
    is_measured = column.is_exact & (values > 0)
    for name in np.unique(names[is_measured]):
        usual[names == name] = np.median(values[is_measured & (names == name)])
    with_its_run = np.maximum(values, _middles_of_runs(column))  # the pure end of a wide range is no fraction
    is_fraction = is_measured & ~column.in_percent & (with_its_run < np.minimum(1, usual / FRACTION))
    return column.faults(is_fraction, "looks like a fraction") | against_range(column, 0, column.middle)


def _over_100(column: Column) -> Faults:
    return column.faults(column.values > 100, "is over 100 %; check its value and unit")


def _negative(column: Column) -> Faults:
    """Some labs write -0.01 for <0.01. Such a limit is a round number, and no measured value lies under it."""
    values = column.values
    least = np.min(values, where=column.is_exact & (values > 0), initial=np.inf)
    odd = [value for value in np.unique(values[values < 0]) if -value > least or float(f"{value:.0e}") != value]
    if len(odd) >= SIGNED_VALUES and not column.is_percentage:
        return {}
    return column.faults(np.isin(values, odd), "is negative, and unlike a detection limit; check its value")


def _middles_of_runs(column: Column) -> Floats:
    """For each measured value over zero, the median of its run: the values that no gap parts from it.

    Bounds and zeros take the median of all those values, since they are in the unit of most. Blanks get NaN.
    """
    rows = np.flatnonzero(column.is_exact & (column.values > 0))
    rows = rows[column.values[rows].argsort()]
    rising = column.values[rows]
    middles = np.where(column.values >= 0, np.median(rising) if len(rows) else np.nan, np.nan)
    for run in np.split(rows, np.flatnonzero(rising[1:] > GAP * rising[:-1]) + 1) if len(rows) else []:
        middles[run] = np.median(column.values[run])
    return middles
