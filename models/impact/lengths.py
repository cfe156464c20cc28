"""Reads a length as people type it: 2,440.0, 2440 mm, 244 cm or 2,44 m. It needs no table library."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

UNITS_MM = {"cm": 10, "mm": 1, "m": 1000, "in": 25.4}
UNIT_WORDS = {
    "mm": "mm|millimet(re|er)s?|mil[ií]metros?",
    "cm": "cms?|cent[ií]met(re|er|ro)s?",
    "m": "m|mts?|met(re|er|ro)s?",
    "in": "in|inch|inches|pulg|pulgadas?",
}
MAX_CHARACTERS = 64
_NUMBER = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<group>[.,' ])[0-9]{3}(?:(?P=group)[0-9]{3})*|[0-9]*)"
    r"(?:(?!(?P=group))(?P<mark>[.,])(?P<decimals>[0-9]+))?(?P<power>e[+-]?[0-9]{1,2})? ?(?P<unit>[^\W\d_]*)\.?"
)
_UNCLEAR = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")


class Measure(NamedTuple):
    """A number and the word after it. In 2,440 the `mark` may be for decimals or thousands, and `value` is 2.44."""

    value: float
    unit: str
    mark: str
    is_unclear: bool = False

    def number(self, as_thousands: bool) -> float:
        return round(1000 * self.value) if as_thousands and self.is_unclear else self.value

    def mm(self, as_thousands: bool) -> float:
        return round(self.number(as_thousands) * float(UNITS_MM[self.unit]), 6)


def find_measure(text: str) -> Measure | None:
    """The number and unit in a text, if it holds nothing else."""
    text = unicodedata.normalize("NFKC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = " ".join(text.lower().split())
    found = _NUMBER.fullmatch(text) if len(text) <= MAX_CHARACTERS else None
    if not found or not (found["whole"] or found["decimals"]):
        return None
    power = found["power"] or ""
    if _UNCLEAR.fullmatch(found["whole"]) and not found["mark"]:
        value = float(found["whole"].replace(",", ".") + power)
        return Measure(value, found["unit"], found["group"], is_unclear=not power)
    value = float(re.sub(r"\D", "", found["whole"]) + f".{found['decimals'] or 0}{power}")
    return Measure(value, found["unit"], found["mark"] or "")


def read_length(text: str, unit: str) -> Measure | None:
    """A length in its own unit, or else in `unit`. None if it is not a length."""
    measure = find_measure(text)
    known = measure and length_unit(measure.unit or unit)
    return measure._replace(unit=known) if measure and known else None


def length_unit(word: str) -> str | None:
    return next((unit for unit, words in UNIT_WORDS.items() if re.fullmatch(words, word)), None)


def decimal_mark(cells: Iterable[str]) -> str:
    """The mark that a column uses for decimals. It is blank if the cells show neither, or both."""
    marks = {each.mark for each in map(find_measure, set(cells)) if each and each.mark and not each.is_unclear}
    return marks.pop() if len(marks) == 1 else ""


def split_header(header: str) -> tuple[str, str]:
    """The letters of a header such as `Length (cm)` or `length_cm`, and the unit at its end, which may be blank."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower())
    if words and (unit := length_unit(words[-1])):
        return "".join(word for word in words[:-1] if word not in ("in", "en")), unit
    return "".join(words), ""
