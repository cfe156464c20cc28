"""Grades the store's lots, each from all the samples that count."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from edge.plant.lab.samples import DAMAGED, as_samples, stored_names
from edge.plant.store.samples import ListedLot, StoredAssay, checks_for, find_lots, lots_named, samples_of
from edge.plant.store.store import Store
from edge.protocol.assay_results import Cell
from edge.reports.language import _
from models.assay.contract import Contract
from models.assay.grading import Grading
from models.assay.limits import NO_LIMITS
from models.assay.lots import Lot, grade_lots
from models.assay.samples import Samples
from models.assay.unit_names import factor, find_variable
from models.errors import InputError
from models.files.tables import column_key


class StoredLot(NamedTuple):
    """`graded` is None once all its samples are withdrawn."""

    listed: ListedLot
    graded: Lot | None
    assays: list[StoredAssay]

    def cells_of(self, variable: str) -> Iterator[tuple[Cell, str]]:
        """Each sample's cell for a variable, with the unit that the lab stated."""
        for result in filter(None, (each.result for each in self.assays)):
            cells = result.cells()
            if name := find_variable(variable, tuple(cells)):
                yield cells[name], result.unit_of(name)


@dataclass(frozen=True)
class _StoredContract(Contract):
    """A contract that also doubts stored rows. With neither model nor limits, they keep the grades they came with."""

    assays: Sequence[StoredAssay] = ()

    def before_limits(self, samples: Samples) -> list[Grading]:
        if self.model or self.limits:
            gradings = super().before_limits(samples)
        else:
            sent = (each.result or DAMAGED for each in self.assays)
            gradings = [replace(each, reason=None if each.grade else each.reason or "no limits") for each in sent]
        for row, doubt in _doubts(self, self.assays).items():
            gradings[row] = replace(gradings[row], grade=None, reason=doubt)
        return gradings


def stored_lots(
    store: Store,
    contract: Contract | None,
    limit: int = -1,
    text: str = "",
    first: date = date.min,
    last: date = date.max,
) -> list[Lot]:
    """The newest lots whose names hold the text, and that have a sample."""
    found = graded_lots(store, contract, find_lots(store, text, first, last, limit))
    return [each.graded for each in found if each.graded]


def lot_named(store: Store, contract: Contract | None, name: str) -> StoredLot:
    if not (found := lots_named(store, [name])):
        raise InputError(_("There is no lot {name}. Look for it in the list of lots.", name=name))
    return graded_lots(store, contract, found)[0]


def graded_lots(store: Store, contract: Contract | None, lots: Sequence[ListedLot]) -> list[StoredLot]:
    names = {lot.key: lot.name for lot in lots}
    assays = [each._replace(lot=names[each.lot_key]) for each in samples_of(store, lots)]
    graded: dict[str, Lot] = {}
    if assays:
        given = contract or Contract(None, None)
        samples = as_samples(assays, checks_for(store, assays), given.variables)
        grader = _StoredContract(given.model, given.limits, given.model_name, assays)
        graded = {lot.name: lot for lot in grade_lots(grader, samples)}
    found = ((lot, graded.get(lot.name)) for lot in lots)
    return [StoredLot(lot, own, [assays[row] for row in own.rows] if own else []) for lot, own in found]


def _doubts(contract: Contract, assays: Sequence[StoredAssay]) -> dict[int, str]:
    """The rows that are damaged, or whose values are in another unit than their limits or the rest of their lot."""
    limits, doubts = contract.limits or NO_LIMITS, {}
    agreed = cache(lambda variable: limits.stated_property(variable).unit)
    first_units: dict[tuple[str, str], str] = {}
    for row, assay in enumerate(assays):
        if not (result := assay.result):
            doubts[row] = "its stored values are damaged"
            continue
        # Only a whole table shows this, and a lot may be too small to.
        if result.model == contract.model_name and result.is_in_another_unit:
            doubts[row] = result.reason or ""
        for variable, name in stored_names(result.cells(), contract.variables).items():
            if not (unit := result.unit_of(name)):
                continue
            usual = agreed(variable) or first_units.setdefault((assay.lot_key, column_key(variable)), unit)
            if factor(unit, usual) != 1:
                doubts[row] = f"its {name} is in {unit}, and not in {usual}"
            elif variable in contract.variables and limits.may_mean_percent(variable, unit):
                doubts[row] = f"its {name} is in {unit}, but may be meant in %; state its unit under Limits"
    return doubts
