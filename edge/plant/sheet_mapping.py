"""How to read the saw line's own sheet: its columns, words, dates and slab IDs."""

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec
import yaml

from edge.reports.language import _
from models.documents import write_durably
from models.errors import InputError
from models.files import dates
from models.files.tables import label_key
from models.settings import read_settings

FILE_NAME = "saw-mapping.yaml"
DateOrder = Literal["day-month-year", "month-day-year", "year-month-day"]
ORDERS: dict[DateOrder, dates.Order] = {
    "day-month-year": "day-first",
    "month-day-year": "month-first",
    "year-month-day": "year-first",
}


class DateOrderError(InputError):
    """The date in `cell` could be read if the mapping had the right `date_order`."""

    def __init__(self, message: str, cell: str) -> None:
        super().__init__(message)
        self.cell = cell


class Columns(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The sheet's own headers. An optional column that is named here must be there."""

    specimen: str = "specimen"
    label: str = "label"
    tested: str | None = None
    sawn: str | None = None
    slab: str | None = None
    along_length_cm: str | None = None
    along_width_cm: str | None = None
    along_height_cm: str | None = None

    @property
    def required(self) -> list[str]:
        return list(filter(None, msgspec.structs.astuple(self)))

    def header(self, name: str) -> str:
        """The sheet's header for a column, which is the column's own name unless the mapping gives another."""
        return getattr(self, name) or name


class SheetMapping(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`labels` gives each label the sheet's words for it, with the worst defect first. `skip` is for no finding."""

    columns: Columns = Columns()
    sheets: list[str] = []
    labels: dict[str, list[str]] = {}
    sound: str | None = None
    skip: list[str] = []
    date_order: DateOrder | None = None
    slab_id: str | None = None

    def __post_init__(self) -> None:
        if self.slab_id is not None and not re.fullmatch(
            r"[^{}]*(\{block\}[^{}]+\{slab\}|\{slab\}[^{}]+\{block\})[^{}]*", self.slab_id
        ):
            raise ValueError('`slab_id` needs {block} and {slab} with something between, as in "{block}-{slab}"')
        meanings: dict[str, str] = {}
        for label, words in [
            *((label, [label, *words]) for label, words in self.labels.items()),
            ("`skip`", self.skip),
        ]:
            for word in words:
                if (first := meanings.setdefault(label_key(word), label)) != label:
                    raise ValueError(f"{word!r} is under both {first} and {label}. Remove one")

    def skips(self, word: str) -> bool:
        return any(label_key(word) == label_key(each) for each in self.skip)

    def block_of(self, slab_id: str) -> str | None:
        """The block's ID within a slab's, if the text has that form."""
        pattern = re.escape(self.slab_id or "").replace(r"\{block\}", "(.+)").replace(r"\{slab\}", r"[^\W_]+")
        return found[1] if self.slab_id and (found := re.fullmatch(pattern, slab_id)) else None

    def with_order_of(self, cells: Iterable[str]) -> "SheetMapping":
        """With no `date_order`, take the only one that fits all of a column's dates, if there is one."""
        fitting = [found for found in map(dates.readings, () if self.date_order else set(cells)) if found]
        orders = [name for name, order in ORDERS.items() if all(order in found for found in fitting)]
        return msgspec.structs.replace(self, date_order=orders[0]) if len(orders) == 1 else self

    def day_of(self, cell: str) -> date:
        """Read a date, which may be followed by a time. One that can be read in two ways is a ValueError."""
        if not (by_order := dates.readings(cell)):
            raise ValueError(_("{cell} is not a known form of date. Write it as YYYY-MM-DD.", cell=repr(cell)))
        readings = {day for order, day in by_order.items() if not self.date_order or ORDERS[self.date_order] == order}
        if len(readings) > 1:
            days = " or ".join(map(str, sorted(readings)))
            remedy = "Set date_order in a mapping, or write it as YYYY-MM-DD."
            raise DateOrderError(f"{cell!r} may be {days}. {remedy}", cell)
        if not readings:
            raise DateOrderError(f"{cell!r} is not a {self.date_order} date. Write it as YYYY-MM-DD.", cell)
        return readings.pop()


def remembered_mapping(store_folder: Path) -> SheetMapping:
    return read_settings(path, SheetMapping) if (path := store_folder / FILE_NAME).exists() else SheetMapping()


def remember_mapping(store_folder: Path, file: Path) -> None:
    write_durably(store_folder / FILE_NAME, file.read_bytes())


def remember_answers(store_folder: Path, mapping: SheetMapping) -> None:
    text = yaml.safe_dump(msgspec.to_builtins(mapping), allow_unicode=True, sort_keys=False)
    write_durably(store_folder / FILE_NAME, text.encode())
