"""Reads the form in which the lab sets its limits."""

import math
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace
from werkzeug.datastructures import MultiDict

from edge.reports.language import _, number
from models.assay.limits import Grades, Limit, Limits, Property
from models.errors import InputError
from models.files.tables import column_key

Form = MultiDict[str, str]


def general_limits(form: Form, old: Limits) -> Limits:
    """A grade keeps its customers' limits when it is renamed or moved, and is removed if its name is cleared."""
    grades, new_names = Grades(), dict[str, str]()
    places = [
        (_number(place), at, name, was) for at, (place, name, was) in enumerate(_rows(form, "place", "grade", "was"))
    ]
    for _place, at, name, was in sorted(places, key=lambda each: (math.inf if each[0] is None else each[0], -each[1])):
        limits = _grade_limits(form, at)
        if name:
            _require_new(name, grades)
            grades[name], new_names[was] = limits, name
        elif limits and not was:
            raise InputError(_("Give the new grade a name."))
    customers: dict[str, Grades] = {
        customer: {new_names[grade]: limits for grade, limits in own.items() if grade in new_names}
        for customer, own in old.customers.items()
    }
    return Limits(grades, customers, _properties(form), _standards(form))


def customer_limits(form: Form, old: Limits) -> Limits:
    """Only what differs from the general limits is kept, so that the rest follows them. With no name, remove them."""
    was, name = form.get("was_customer", ""), " ".join(form.get("customer", "").split())
    if not (was or name):
        raise InputError(_("Give the customer a name."))
    customers = {each: own for each, own in old.customers.items() if each != was}
    if name:
        _require_new(name, customers)
        customers[name] = {}
        for at, (grade, general) in enumerate(old.grades.items()):
            limits = _grade_limits(form, at).items()
            if own := {variable: limit for variable, limit in limits if limit != (general or {}).get(variable)}:
                customers[name][grade] = own
    return replace(old, customers=customers)


def _rows(form: Form, *names: str) -> Iterator[list[str]]:
    return ([" ".join(cell.split()) for cell in row] for row in zip(*map(form.getlist, names), strict=False))


def _grade_limits(form: Form, at: int) -> dict[str, Limit]:
    limits: dict[str, Limit] = {}
    for name, by, *cells in _rows(form, *(f"{field}-{at}" for field in ("name", "by", "min", "max", "usual"))):
        least, most, usual = map(_number, cells)
        if least is None and most is None:
            continue
        if not name:
            raise InputError(_("Each limit needs the name of its property."))
        if least is not None and most is not None and least > most:
            raise InputError(_("The min of {name} is over its max.", name=name))
        _require_new(name, limits)
        limits[name] = Limit(least, most, usual, "mean" if by == "mean" else "worst")
    return limits


def _properties(form: Form) -> dict[str, Property]:
    found = {}
    for name, unit, mixes, repeatability in _rows(form, "property", "unit", "mixes", "repeatability"):
        given = {"unit": unit or None, "mixes": mixes or None, "repeatability": _number(repeatability)}
        try:
            found[name] = msgspec.convert(given, Property)
        except msgspec.ValidationError as error:
            raise InputError(_("The repeatability of {name} cannot be negative.", name=name)) from error
    return {name: own for name, own in found.items() if own != Property()}


def _standards(form: Form) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for standard, name, text in _rows(form, "standard", "certified_name", "certified"):
        if (value := _number(text)) is not None:
            if not (standard and name):
                raise InputError(_("A certified value needs the names of its standard and its property."))
            found.setdefault(standard, {})[name] = value
    return found


def _require_new(name: str, taken: dict[str, Any]) -> None:
    if any(column_key(each) == column_key(name) for each in taken):
        raise InputError(_("{name} is there twice. Keep one.", name=name))


def _number(text: str) -> float | None:
    """Either decimal mark will do, unless it may as well mark thousands to this reader."""
    if not text:
        return None
    is_unclear = re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text) and number(0.5)[1] not in text
    if is_unclear or not re.fullmatch(r"-?(\d{1,15}[.,]?\d*|[.,]\d+)(e[+-]?\d\d?)?", text, re.ASCII):
        raise InputError(_("{text} is not a plain number. Write it as {example}.", text=text, example=1250.5))
    return float(text.replace(",", "."))
