"""Grades the store's lots, each from all the samples that count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from edge.plant.lab.samples import DAMAGED, as_samples, variable_key
from edge.plant.store.samples import ListedLot, StoredAssay, checks_for, find_lots, lots_named, samples_of
from edge.plant.store.store import Store
from edge.reports.language import _
from models.assay.contract import Contract
from models.assay.grading import Grading
from models.assay.lots import Lot, grade_lots
from models.assay.samples import Samples
from models.assay.unit_names import factor
from models.errors import InputError


class StoredLot(NamedTuple):
    """`graded` is None once all its samples are withdrawn."""

    listed: ListedLot
    graded: Lot | None
    assays: list[StoredAssay]

    @property
    def units(self) -> dict[str, str]:
        """By the key of each variable for which the lab's table stated one."""
        stated = (each.result.units for each in self.assays if each.result)
        return {variable_key(name): unit for own in stated for name, unit in own.items()}


@dataclass(frozen=True)
class _OverStored(Contract):
    """A contract that knows the stored rows. With neither model nor limits, their grades are those they came with."""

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
        grader = _OverStored(given.model, given.limits, given.model_name, assays)
        graded = {lot.name: lot for lot in grade_lots(grader, samples)}
    found = ((lot, graded.get(lot.name)) for lot in lots)
    return [StoredLot(lot, own, [assays[row] for row in own.rows] if own else []) for lot, own in found]


def _doubts(contract: Contract, assays: Sequence[StoredAssay]) -> dict[int, str]:
    """The rows that are damaged, or whose values are in another unit than their limits or the rest of their lot."""
    properties = contract.limits.properties if contract.limits else {}
    agreed = {variable_key(name): own.unit for name, own in properties.items() if own.unit}
    units, doubts = defaultdict[str, dict[str, str]](agreed.copy), {}
    for row, assay in enumerate(assays):
        if not (result := assay.result):
            doubts[row] = "its stored values are damaged"
            continue
        # Only a whole table shows this, and a lot may be too small to.
        if result.model == contract.model_name and "whole column" in (result.reason or ""):
            doubts[row] = result.reason or ""
        for name, unit in result.units.items():
            if factor(unit, usual := units[assay.lot_key].setdefault(variable_key(name), unit)) != 1:
                doubts[row] = f"its {name} is in {unit}, and not in {usual}"
    return doubts
