"""The yard's own list of blocks, as the store keeps it."""

from typing import NamedTuple

import msgspec

from edge.plant.store.records import Block
from edge.plant.store.store import Store

_FIELDS = (
    "specimen, stone, bench, order_name, weight_kg, length_mm, width_mm, height_mm, columns, listings.number, block"
)


class Listing(NamedTuple):
    """What the yard's sheets say of one block. `columns` holds every cell as it was written, in the sheet's order.

    `number` is None until it is stored, and `block` until its block is tested.
    """

    specimen: str
    stone: str
    bench: str
    order: str
    weight_kg: float | None
    size_mm: tuple[float, float, float] | None
    columns: dict[str, str]
    number: int | None = None
    block: int | None = None


def listing_of(store: Store, block: Block) -> Listing | None:
    """The listing of this block, and never that of another with its ID."""
    return next(iter(_listings(store, "WHERE block = ?", block.number)), None)


def column_names(store: Store) -> list[str]:
    """Every column that a sheet has had, in the order of first use."""
    return [name for (name,) in store.database.execute("SELECT name FROM listing_columns ORDER BY number")]


def _listings(store: Store, clauses: str, *values: object) -> list[Listing]:
    rows = store.database.execute(f"SELECT {_FIELDS} FROM listings {clauses}", values)
    return [
        Listing(specimen, stone, bench, order, kg, length and (length, width, height), msgspec.json.decode(cells), *own)
        for specimen, stone, bench, order, kg, length, width, height, cells, *own in rows
    ]
