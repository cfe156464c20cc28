"""The lots that a blend can draw on, with their tonnes and costs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from models.assay.cells import SOME_ROWS
from models.assay.columns import named
from models.assay.contract import Contract
from models.assay.lab_checks import repeatabilities
from models.assay.limits import NO_LIMITS, Grades
from models.assay.lots import Lot, current_rows, grade_lots, read_for_lots
from models.assay.samples import read_samples
from models.documents import Floats
from models.errors import InputError
from models.files.dates import DateOrder
from models.files.numbers import NumberReader
from models.files.tables import Table

_COST = [rf"(?!.*total)(unit )?({words})( .*)?" for words in ("cost[eo]?", "price|precio")]
_CURRENCY = re.compile(r"[$€£]")


class Pile(NamedTuple):
    """What is in stock of a lot, and its cost for a tonne. Either may be unknown."""

    lot: Lot
    tonnes: float | None
    cost: float | None = None


class Stock(NamedTuple):
    """`repeatabilities` are those that the lab's duplicates give."""

    piles: list[Pile]
    repeatabilities: dict[str, float]
    notes: list[str]


@dataclass(frozen=True)
class Screening(Contract):
    """The contract that screens lots for a blend. It has only the grade's variables, to catch their wrong units.

    A lot that fits none of a model's grades may still blend well, so the model's variables are only read.
    """

    also_read: Sequence[str] = ()

    @classmethod
    def of(cls, contract: Contract, grade: str) -> Self:
        limits = contract.limits or NO_LIMITS
        if not (wanted := set(map(limits.key, limits.grades[limits.grade_named(grade)] or {}))):
            raise InputError(f"The grade {grade!r} has no limits to blend to. Give it some, or choose another.")
        grades: Grades = {
            name: {variable: limit for variable, limit in (own or {}).items() if limits.key(variable) in wanted}
            for name, own in limits.grades.items()
        }
        of_model = [each.name for each in contract.model.variables] if contract.model else []
        return cls(None, replace(limits, grades=grades), contract.model_name, also_read=of_model)

    @cached_property
    def variables(self) -> list[str]:
        return self.limits.variables(self.also_read) if self.limits else []


def read_stock(
    path: Path,
    contract: Contract,
    grade: str,
    sheet: str | None = None,
    lot_column: str | None = None,
    date_order: DateOrder | None = None,
) -> Stock:
    """Read a table with a row for each lot, or for each of its samples."""
    screen = Screening.of(contract, grade)
    read = partial(read_samples, path, screen.variables, lot_column=lot_column, sheet=sheet, date_order=date_order)
    samples, table = read_for_lots(partial(read, every_column=True, limits=screen.limits))
    if samples.tonnes is None:
        raise InputError(f"{path} does not say how much there is of each lot. Add a column called Tonnes.")
    costs, piles = _costs(table), []
    for lot in grade_lots(screen, samples):
        weights = samples.tonnes[lot.rows]
        cost = float(costs[lot.rows] @ weights / lot.tonnes) if lot.tonnes else np.nan
        piles.append(Pile(lot, lot.tonnes, None if np.isnan(cost) else round(cost, 9)))
    return Stock(piles, repeatabilities(samples), [*samples.notes, *current_rows(samples)[1]])


def _costs(table: Table) -> Floats:
    names = named(table.names, _COST)
    cells = [_CURRENCY.sub("", cell).strip() for cell in table.column(names[0])] if names else []
    reader, costs = NumberReader(chain(cells, *table.rows[:SOME_ROWS])), np.full(len(table.rows), np.nan)
    for row, cell in enumerate(cells):
        try:
            reading = reader.read(reader.ungrouped(cell))
        except ValueError as error:
            raise table.error(row, f"column {names[0]!r}: {error}.") from error
        costs[row] = reading.value if reading.low == reading.high else np.nan
    return costs
