"""Dates as people and spreadsheets write them, in English or Spanish."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Literal

from models.errors import InputError

if TYPE_CHECKING:
    from dateutil.parser import parser

DateOrder = Literal["day-first", "month-first"]
Order = Literal["day-first", "month-first", "year-first"]
_FORMS: dict[Order, list[str]] = {
    "day-first": ["%d %m %Y", "%d %m %y"],
    "month-first": ["%m %d %Y", "%m %d %y"],
    "year-first": ["%y %m %d"],
}
_THREE_NUMBERS = re.compile(r"(?<![\d:])(\d{1,4})([-./ ]) ?(\d{1,2})\2 ?(\d{1,4})(?![\d:])")
SPREADSHEET_EPOCH, SPREADSHEET_DAYS = date(1899, 12, 30), range(36526, 73051)  # the years 2000 to 2099
MAX_CHARACTERS = 60


class AmbiguousDatesError(InputError):
    """No date in a column shows whether the day or the month comes first. `example` is one of them."""

    def __init__(self, message: str, example: str) -> None:
        super().__init__(message)
        self.example = example


class DateError(ValueError):
    """The date in `cell` cannot be read."""

    def __init__(self, message: str, cell: str) -> None:
        super().__init__(message)
        self.cell = cell


def readings(cell: str) -> dict[Order, date]:
    """The day that a cell names under each order that fits it. Any time of day is dropped."""
    found: dict[Order, date] = {}
    if numbers := _THREE_NUMBERS.search(cell[:MAX_CHARACTERS]):
        for order, forms in _FORMS.items():
            for form in ["%Y %m %d", *forms]:
                with suppress(ValueError):
                    found[order] = datetime.strptime(" ".join(numbers.group(1, 3, 4)), form).date()
    elif len(cell) <= MAX_CHARACTERS and (day := _only_reading(cell)):
        found = dict.fromkeys(_FORMS, day)
    return found


def read_days(cells: Iterable[str], order: DateOrder | None = None) -> dict[str, date]:
    """The day of each of a column's dates. With no `order`, the dates that fit only one settle it for the rest."""
    # Thousands of times may share a day, which is read once.
    days = {cell: found[0] if (found := _THREE_NUMBERS.search(cell)) else cell for cell in dict.fromkeys(cells)}
    orders: list[DateOrder] = [order] if order else ["day-first", "month-first"]
    known: dict[str, dict[Order, date]] = {}
    for cell, day in days.items():
        if day not in known:
            known[day] = readings(day)
            if not known[day].keys() - {"year-first"}:
                raise DateError(f"{cell!r} is not a known form of date. Write it as 2027-01-31", cell)
            if not (fitting := [each for each in orders if each in known[day]]):
                why = "as asked" if order else "as the dates above it are"
                raise DateError(f"{cell!r} is not {orders[0]}, {why}. Write it as 2027-01-31", cell)
            orders = fitting
    for cell, day in days.items():
        if (first := known[day][orders[0]]) != (second := known[day][orders[-1]]):
            raise AmbiguousDatesError(f"{cell!r} may be {first:%d %B %Y} or {second:%d %B %Y}", cell)
    return {cell: known[day][orders[0]] for cell, day in days.items()}


def read_day(text: str) -> date:
    """A date that is typed by itself, such as 2027-01-31 or 31 Jan 2027."""
    try:
        return read_days([text])[text]
    except AmbiguousDatesError as error:
        raise InputError(f"{error}. Write it as 2027-01-31 or 31 Jan 2027.") from None
    except DateError as error:
        raise InputError(f"{error}.") from None


def read_month(text: str) -> str:
    """A month such as Jan 2027 or 1/2027, as 2027-01. Other text comes back as it is."""
    found = re.fullmatch(r"([^\W\d_]+|\d\d?)[-./ ]+(?:de )?(\d{4})", text.strip())
    day = found and readings(f"1 {found[1]} {found[2]}").get("day-first")
    return f"{day:%Y-%m}" if day else text


def _only_reading(cell: str) -> date | None:
    """A date with its month in words, one such as 20270131, or a spreadsheet's count of days."""
    if count := re.fullmatch(r"(\d{5})([.,]\d+)?", cell):
        return SPREADSHEET_EPOCH + timedelta(int(count[1])) if int(count[1]) in SPREADSHEET_DAYS else None
    if not re.search(r"[^\W\d_]{3}|^(19|20)\d{6}(?!\d)", cell):
        return None
    with suppress(ValueError, OverflowError):
        # The library fills a missing part from the default, so two defaults show whether the date is whole.
        first, second = (_parser().parse(cell, datetime(2000 + n, n, n), ignoretz=True).date() for n in (1, 3))
        return first if first == second else None
    return None


@cache
def _parser() -> "parser":
    from babel.dates import get_month_names
    from dateutil.parser import parser, parserinfo

    spanish = [get_month_names(width, locale="es") for width in ("wide", "abbreviated")]

    class Words(parserinfo):  # type: ignore[misc]  # the library has no types
        JUMP = [*parserinfo.JUMP, "de", "del"]
        MONTHS = [
            (*english, *(names[month] for names in spanish)) for month, english in enumerate(parserinfo.MONTHS, 1)
        ]

    return parser(Words())
