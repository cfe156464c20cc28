"""The units of the weights and sizes in a yard's sheet, and the reading of a weight."""

from collections.abc import Iterable, Mapping
from statistics import median

from edge.plant.work_list.headers import UNITS_KG, unit_named
from models.files.numbers import is_no_value
from models.impact.lengths import UNITS_MM, decimal_mark, find_measure

MEASURES: dict[str, Mapping[str, float]] = {"weight": UNITS_KG, "size": UNITS_MM}
HEAVIEST_KG = 500_000  # beyond this, the unit is wrong
# With no unit given, a column is in the first of these in which its usual number is under the limit.
_LIKELY_UNITS = {"weight": {"t": 100, "kg": float("inf")}, "size": {"m": 20, "cm": 500, "mm": float("inf")}}


def likely_unit(kind: str, cells: Iterable[str]) -> str:
    """The unit of a column of weights or sizes whose header names none."""
    mark, found = decimal_mark(distinct := set(cells)), list(filter(None, map(find_measure, distinct)))
    found = [each for each in found if not each.unit] or found
    has_hundreds = any(each.value >= 100 and not each.is_unclear for each in found)  # beside 980, 2,440 is thousands
    usual = median([each.number(as_thousands=has_hundreds and each.mark != mark) for each in found] or [0])
    return next(unit for unit, limit in _LIKELY_UNITS[kind].items() if usual < limit)


def read_weight_kg(cell: str, unit: str) -> float | None:
    """A cell's own unit comes first. None for a blank or a nought, and a ValueError for what is no block's weight."""
    if is_no_value(cell):
        return None
    if not (measure := find_measure(cell)) or (unit := unit_named(measure.unit or unit) or "") not in UNITS_KG:
        raise ValueError(cell)
    # 12.500 is 12.5 t or 12,500 kg, whichever mark it has.
    if (weight_kg := round(measure.number(as_thousands=unit != "t") * UNITS_KG[unit], 1)) > HEAVIEST_KG:
        raise ValueError(cell)
    return weight_kg or None
