"""Weights and sizes as a yard's sheet writes them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from statistics import median

from edge.plant.crew.measuring import UNITS_MM
from edge.plant.work_list.headers import UNITS_KG, unit_named
from models.files.numbers import NumberReader, is_no_value

MEASURES: dict[str, Mapping[str, float]] = {"weight": UNITS_KG, "size": UNITS_MM}
# With no unit given, a column is in the first of these in which its usual number is under the limit.
_LIKELY_UNITS = {"t": 100, "m": 20, "cm": 500}
_THOUSANDS_UNITS = ("kg", "lb", "mm")
_MEASURE = re.compile(r"(\d[\d.,\s']{0,20}?)\s*([^\W\d]+\.?)?")
_THREE_DIGITS_AFTER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class MeasureReader:
    """Reads the cells of one kind of measure. A cell's own unit comes first, then its column's, then `likely_unit`."""

    def __init__(self, units: Mapping[str, float], cells: Iterable[str]) -> None:
        written = [found[1] for found in map(_MEASURE.fullmatch, set(cells)) if found]
        self._units, self._numbers, values = units, NumberReader(written), []
        for digits in written:
            with suppress(ValueError):
                values.append(self._number(digits, None))
        usual, smallest = median(values or [0]), "kg" if units is UNITS_KG else "mm"
        self.likely_unit = next((u for u, limit in _LIKELY_UNITS.items() if u in units and usual < limit), smallest)

    def read(self, cell: str, unit: str | None) -> float | None:
        """In kg or mm. None for a blank or a nought, and a ValueError for what is no measure."""
        if is_no_value(cell):
            return None
        if not (found := _MEASURE.fullmatch(cell)):
            raise ValueError(cell)
        if (unit := unit_named(found[2]) if found[2] else unit or self.likely_unit) not in self._units:
            raise ValueError(cell)
        return round(self._number(found[1], unit) * self._units[unit or ""], 1) or None

    def _number(self, digits: str, unit: str | None) -> float:
        # 12.500 is 12.5 t or 12,500 kg, whichever mark it has.
        if _THREE_DIGITS_AFTER_MARK.fullmatch(digits):
            return float(digits.replace(",", ".")) * (1000 if unit in _THOUSANDS_UNITS else 1)
        return self._numbers.read(digits).value


def split_size(cell: str) -> list[str]:
    """The sides in a cell such as `260 x 150 x 125 cm`. A unit at its end is that of all three."""
    sides = [side.strip() for side in re.split(r"[x×*]", cell, flags=re.IGNORECASE)]
    unit = (found[2] or "") if (found := _MEASURE.fullmatch(sides[-1])) else ""
    return [side + unit * side[-1:].isdigit() for side in sides]
