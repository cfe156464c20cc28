"""Grades the store's lots, each from all the samples that count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from edge.plant.lab.samples import DAMAGED, as_samples, variable_key
from edge.plant.store.samples import ListedLot, StoredAssay, checks_for, find_lots, samples_of
from edge.plant.store.store import Store
from models.assay.contract import Contract
from models.assay.grading import Grading
from models.assay.lots import Lot, grade_lots
from models.assay.samples import Samples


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
class _AsSent(Contract):
    """Stands for a contract where the store has none, with the grades that came with the rows."""

    gradings: list[Grading] = field(default_factory=list)

    def before_limits(self, samples: Samples) -> list[Grading]:
        return [replace(each, reason=None if each.grade else each.reason or "no limits") for each in self.gradings]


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


def graded_lots(store: Store, contract: Contract | None, lots: Sequence[ListedLot]) -> list[StoredLot]:
    names = {lot.key: lot.name for lot in lots}
    assays = [each._replace(lot=names[each.lot_key]) for each in samples_of(store, lots)]
    graded: dict[str, Lot] = {}
    if assays:
        samples = as_samples(assays, checks_for(store, assays), contract.variables if contract else [])
        grader = contract or _AsSent(None, None, gradings=[each.result or DAMAGED for each in assays])
        graded = {lot.name: lot for lot in grade_lots(grader, samples, _doubts(contract, assays))}
    found = ((lot, graded.get(lot.name)) for lot in lots)
    return [StoredLot(lot, own, [assays[row] for row in own.rows] if own else []) for lot, own in found]


def _doubts(contract: Contract | None, assays: list[StoredAssay]) -> dict[int, str]:
    """The rows that are damaged, or whose values are in another unit than their limits or the rest of their lot."""
    properties = contract.limits.properties if contract and contract.limits else {}
    agreed = {variable_key(name): own.unit for name, own in properties.items() if own.unit}
    units, doubts = defaultdict[str, dict[str, str]](agreed.copy), {}
    for row, assay in enumerate(assays):
        if not (result := assay.result):
            doubts[row] = "its stored values are damaged"
            continue
        # Only a whole table shows this, and a lot may be too small to.
        if contract and result.model == contract.model_name and "whole column" in (result.reason or ""):
            doubts[row] = result.reason or ""
        for name, unit in result.units.items():
            if _unit_key(unit) != _unit_key(usual := units[assay.lot_key].setdefault(variable_key(name), unit)):
                doubts[row] = f"its {name} is in {unit}, and not in {usual}"
    return doubts


def _unit_key(unit: str) -> str:
    return (
        "%" if "%" in unit or unit.lower() in ("pct", "percent") else "".join(filter(str.isalnum, variable_key(unit)))
    )
