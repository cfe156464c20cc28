"""The limits file: each grade's limits, what customers ask beyond those, and what the lab knows of each property."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import yaml
from msgspec.structs import replace

from models.assay.unit_names import PERCENT, SHARE, Unit, factor, find_variable, split_unit, unit_of, variable_key
from models.assay.units import names_a_share
from models.errors import InputError, did_you_mean
from models.files.numbers import NumberReader, is_number
from models.files.tables import label_key, require_one_spelling
from models.settings import read_settings

T = TypeVar("T")
EXAMPLE = "as in `top: {Fe2O3: {max: 0.60}, Al2O3: {min: 36}}`"
Mixing = Literal["by mass", "roughly", "no"]
_MIXING_BY_NAME: dict[Mixing, str] = {
    "no": r"visco|rheolog|reolog|^ph\b",
    "roughly": r"bright|white|yellow|reflect|blancura|brillo|amarill",
}


class Limit(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The least and the most that a variable may be, in the table's unit. A value at the limit meets it.

    `usual` is a typical value. It is needed only where true values lie so far from the limit that they are doubted.
    `by` says whether a lot is judged by each of its samples, or by their mean.
    """

    min: float | None = None
    max: float | None = None
    usual: float | None = None
    by: Literal["worst", "mean"] = "worst"

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("it has neither min nor max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("its min is over its max")

    def breach(self, low: float, high: float) -> str | None:
        """In words, how a value that lies from `low` to `high` fails to prove this limit."""
        if self.min is not None and low < self.min:
            return f"{'is under' if high < self.min else 'may be under'} the min of {self.min:.10g}"
        # Some labs write -0.01 for <0.01, and others -1 for no value. Only a min says that negatives are real.
        most = abs(high) if self.min is None and self.max is not None and self.max >= 0 else high
        if self.max is not None and most > self.max:
            return f"{'is over' if low > self.max else 'may be over'} the max of {self.max:.10g}"
        return None


class Property(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """`repeatability` is the standard deviation of repeated assays of one sample, in the `unit`."""

    unit: str | None = None
    mixes: Mixing | None = None
    repeatability: Annotated[float, msgspec.Meta(ge=0)] | None = None


Grades = dict[str, dict[str, Limit] | None]


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The grades, best first, each with its limits by variable. A grade with none takes any sample that has values.

    A customer's limit for a variable takes the place of the grade's. `standards` has each one's certified values.
    """

    grades: Grades
    customers: dict[str, Grades] = {}
    properties: dict[str, Property] = {}
    standards: dict[str, dict[str, float]] = {}

    def key(self, variable: str) -> tuple[str, Unit | None]:
        """What two names share if they are one variable in one unit. An oxide or the like is in % unless stated."""
        unit = unit_of(self.stated_property(variable).unit or "")
        return variable_key(variable), unit or (PERCENT if names_a_share(variable) else None)

    def variables(self, first: Sequence[str] = ()) -> list[str]:
        """The variables in `first`, and then the others that have a limit."""
        names = {self.key(name): name for name in first}
        for name in (name for limits in self.grades.values() for name in limits or {}):
            names.setdefault(self.key(name), name)
        return list(dict.fromkeys([*first, *names.values()]))

    def of_variable(self, variable: str) -> dict[str, Limit]:
        """A variable's limit in each grade that has one."""
        key, pairs = self.key(variable), ((grade, own or {}) for grade, own in self.grades.items())
        return {grade: limit for grade, own in pairs for name, limit in own.items() if self.key(name) == key}

    def may_mean_percent(self, variable: str, given: str) -> bool:
        """Whether values `given` as a share in another unit might be held against percentages.

        A limit over 100 is no percentage. A trace's ppm are safe under a max, since against one in % they only fail.
        """
        unit = unit_of(given)
        if not unit or unit.quantity != SHARE or unit == PERCENT or self.stated_property(variable).unit:
            return False
        own = self.of_variable(variable).values()
        may_pass = unit.size > PERCENT.size or any(limit.min for limit in own)
        return (may_pass or names_a_share(variable)) and all(max(it.min or 0, it.max or 0) <= 100 for it in own)

    def grade_named(self, name: str) -> str:
        return _spelt(name, list(self.grades), "grade")

    def for_customer(self, name: str | None) -> "Limits":
        if not name:
            return self
        own, grades = self.customers[_spelt(name, list(self.customers), "customer")], {}
        for grade, usual in self.grades.items():
            pairs = [*(usual or {}).items(), *(own.get(grade) or {}).items()]
            grades[grade] = dict({self.key(variable): (variable, limit) for variable, limit in pairs}.values())
        return replace(self, grades=dict(grades), customers={})

    def stated_property(self, variable: str) -> Property:
        """What the file says of it. A unit in the variable's own name holds, and the repeatability is given in that."""
        name = find_variable(variable, tuple(self.properties)) or ""
        found = self.properties.get(name, Property())
        unit = split_unit(variable)[1] or found.unit
        scale = factor(split_unit(name)[1] or found.unit or "", unit or "")
        repeatability = None if found.repeatability is None or scale is None else found.repeatability * scale
        return replace(found, unit=unit, repeatability=repeatability)

    def property_of(self, variable: str) -> Property:
        """Unless the file says how it mixes, its name does: viscosity does not, and brightness only roughly."""
        found = self.stated_property(variable)
        named = (mixing for mixing, words in _MIXING_BY_NAME.items() if re.search(words, variable, re.IGNORECASE))
        return replace(found, mixes=found.mixes or next(named, "by mass"))


NO_LIMITS = Limits({})


def _spelt(name: str, known: list[str], kind: str) -> str:
    for each in known:
        if label_key(each) == label_key(name):
            return each
    raise InputError(f"The limits have no {kind} {name!r}. They have: {', '.join(known) or 'none'}.")


def read_limits(path: Path, model_grades: Sequence[str] = ()) -> Limits:
    """Read a limits file. Its grades take the model's spelling. With a model, it may just list them, best first."""
    tree = read_settings(path, dict[str, Any])
    if "grades" not in tree:
        tree = {"grades": tree}
    if unknown := next((key for key in tree if key not in Limits.__struct_fields__), None):
        raise InputError(f"{path}: `{unknown}` is not a setting.{did_you_mean(unknown, Limits.__struct_fields__)}")
    grades = _grades(path, "grades", tree["grades"], model_grades)
    limits = Limits(
        grades,
        {name: _grades(path, name, own, list(grades)) for name, own in _named(path, tree, "customers").items()},
        {name: _typed(path, name, own, Property) for name, own in _named(path, tree, "properties").items()},
        {name: _typed(path, name, own, dict[str, float]) for name, own in _named(path, tree, "standards").items()},
    )
    if not (limits.variables() or (grades and model_grades)):
        raise InputError(f"{path} has no limits. Give some for each grade, {EXAMPLE}.")
    for customer, own in limits.customers.items():
        if unknown := next((name for name in own if name not in grades), None):
            raise InputError(f"{path}: {customer!r} has the grade {unknown!r}. Add that under `grades:` too.")
    for of_grade in (it or {} for each in (grades, *limits.customers.values()) for it in each.values()):
        names = {limits.key(name): name for name in of_grade}
        if twice := next((name for name in of_grade if names[limits.key(name)] != name), None):
            raise InputError(f"{path}: a grade has both {twice!r} and {names[limits.key(twice)]!r}. Keep one.")
    unlisted = [name for name in model_grades if name not in grades]
    if unlisted and (unknown := next((name for name in grades if name not in model_grades), None)):
        raise InputError(
            f"{path} has the grade {unknown!r}, which the model lacks, and lacks its {', '.join(unlisted)}. "
            f"Use the model's names, or list all its grades.{did_you_mean(unknown, unlisted)}"
        )
    return limits


def limits_text(limits: Limits) -> str:
    """A limits file that reads back the same."""
    return yaml.safe_dump(msgspec.to_builtins(limits), allow_unicode=True, sort_keys=False, default_flow_style=None)


def _named(path: Path, tree: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(found := tree.get(key) or {}, dict) or not all(isinstance(name, str) for name in found):
        raise InputError(f"{path}: under `{key}:`, put each name with a colon after it, and no dash before it.")
    require_one_spelling(path, found)
    return found


def _grades(path: Path, key: str, tree: object, spellings: Sequence[str]) -> Grades:
    if not isinstance(tree, dict) or not all(isinstance(name, str) for name in tree):
        raise InputError(f"{path}: under `{key}:`, put each grade's name, best first and with no dash, {EXAMPLE}.")
    require_one_spelling(path, tree)
    spelt, grades = {label_key(name): name for name in spellings}, Grades()
    for grade, own in tree.items():
        if not isinstance(own := own or {}, dict):
            raise InputError(f"{path}: the grade {grade!r} needs its limits by variable, {EXAMPLE}.")
        grades[spelt.get(label_key(grade), str(grade))] = {
            str(name): _typed(path, f"{name} of {grade!r}", ends, Limit) for name, ends in own.items()
        }
    return grades


def _typed(path: Path, name: str, tree: object, kind: type[T]) -> T:
    """Convert one entry, whose numbers may have a decimal comma or a percent sign."""
    try:
        if not isinstance(tree, dict):
            raise ValueError("it does not say whether it is a min or a max" if kind is Limit else "it needs braces")
        fold = str.lower if kind in (Limit, Property) else str
        values = {fold(str(key)): _value(fold(str(key)), text) for key, text in tree.items()}
        if len(values) < len(tree):
            raise ValueError("min or max is set twice")
        return msgspec.convert(values, kind)
    except ValueError as error:
        raise InputError(f"{path}: {name}: {error}.{f' Write it {EXAMPLE}.' * (kind is Limit)}") from error


def _value(key: str, text: object) -> object:
    if text is None or key in ("by", "unit", "mixes"):
        return {False: "no", True: "by mass"}[text] if isinstance(text, bool) else text
    reading = NumberReader([str(text)]).read(str(text)) if is_number(str(text)) else None
    if not reading or reading.low != reading.high:
        raise ValueError(f"{text!r} is not a plain number")
    return reading.value
