"""Units as labs write them, the factors between them, and the matching of names with or without a unit."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, TypeVar

from models.files.tables import column_key

T = TypeVar("T")


class Unit(NamedTuple):
    """`size` compares it with the others that measure the same `quantity`."""

    quantity: str
    size: float


SHARE, MASS = "share", "mass"
PERCENT, TONNE = Unit(SHARE, 1e7), Unit(MASS, 1e6)
_BY_MASS = r"(wt|weight|mass|peso|masa|m/m|w/w|p/p)\.?"
_UNITS = {
    rf"({_BY_MASS})?(%|pct|percent)((by|en)?{_BY_MASS})?": PERCENT,
    "fraction": Unit(SHARE, 1e9),
    "g/kg|mg/g|‰": Unit(SHARE, 1e6),
    "ppm|mg/kg|g/t|gpt|[μu]g/g": Unit(SHARE, 1e3),
    "ppb|[μu]g/kg": Unit(SHARE, 1),
    "%?iso%?": Unit("ISO brightness", 1),
    "%?(ge|tappi)%?": Unit("GE brightness", 1),
    "mpa[·.*]?s|cps?": Unit("viscosity", 1),
    "pa[·.*]?s": Unit("viscosity", 1e3),
    "[μu]m|microns?": Unit("length", 1),
    "mm": Unit("length", 1e3),
    "m2/g": Unit("surface", 1),
    "g/cm3|g/ml|t/m3": Unit("density", 1e3),
    "kg/m3|g/l": Unit("density", 1),
    "°c": Unit("temperature", 1),
    "t|tm|[dw]?mt|ton(ne)?s?|toneladas?": TONNE,
    "kt": Unit(MASS, 1e9),
    "shorttons?": Unit(MASS, 907_184.74),
    "kg": Unit(MASS, 1e3),
    "lbs?": Unit(MASS, 453.59237),
    "g": Unit(MASS, 1),
}
MAX_NAME = 100  # characters; a longer cell is no name


@lru_cache(2**10)
def unit_of(text: str) -> Unit | None:
    key = re.sub(r"[()\[\],]", "", column_key(text))
    return next((unit for spelling, unit in _UNITS.items() if re.fullmatch(spelling, key)), None)


@lru_cache(2**12)
def split_unit(name: str) -> tuple[str, str]:
    """A name without its unit, and the unit. The µm of `Under 2 µm` belongs to its number, and so to the name."""
    for gap in re.finditer(r"[\s_,(\[/-]+|(?=%)", name if len(name) <= MAX_NAME else ""):
        base, rest = name[: gap.start()], name[gap.end() :]
        is_size = re.search(r"(?<![^\W\d_])\d$", base) and re.match("[μu]m|mm|mic", unicodedata.normalize("NFKC", rest))
        if base and not is_size and unit_of(rest):
            return base, " ".join(re.sub(r"[()\[\]]", " ", rest).split())
    if name.startswith("%") and name[1:2] and len(name) <= MAX_NAME:
        return name[1:].strip(), "%"
    return name, ""


def variable_key(name: str) -> str:
    """What is left of a name without its unit, case and spacing."""
    return column_key(split_unit(name)[0])


@lru_cache(2**12)
def find_variable(name: str, names: tuple[str, ...]) -> str | None:
    """The one of the names that is spelt like this, or else the only one that differs just by a unit left unsaid."""
    unit = split_unit(name)[1]
    alike = [it for it in names if variable_key(it) == variable_key(name) and factor(split_unit(it)[1], unit) == 1]
    return next((it for it in alike if column_key(it) == column_key(name)), alike[0] if len(alike) == 1 else None)


def value_for(variable: str, values: Mapping[str, T]) -> T | None:
    """The entry under the variable's name, as `find_variable` matches it."""
    name = find_variable(variable, tuple(values))
    return None if name is None else values[name]


def factor(given: str, wanted: str) -> float | None:
    """What turns a value in one unit into the other, or None if they measure different things."""
    if not ((old := unit_of(given)) and (new := unit_of(wanted))):
        return 1
    if old.quantity == new.quantity:
        return old.size / new.size
    return 1 if PERCENT in (old, new) and "brightness" in old.quantity + new.quantity else None
