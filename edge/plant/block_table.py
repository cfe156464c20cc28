"""One row a block, for a spreadsheet or another program."""

from collections.abc import Iterable, Iterator

from edge.plant.block_view import block_view, read_saws
from edge.plant.store.blocks import Block, block_numbered
from edge.plant.store.store import Store
from edge.plant.store.work_list import column_names, listing_of
from edge.reports.export import STONE_COLUMNS
from models.files.tables import column_key
from models.impact.sizes import SIDES
from models.sawing.saws import Saws

BLOCK_COLUMNS = [
    "specimen", "block", "standing", "held", "reason", "finding", "tests", "first_test", "last_test", "source",
    *SIDES, "volume_m3", *STONE_COLUMNS,
]  # fmt: skip


def block_cells(store: Store, block: Block, saws: Saws) -> list[object]:
    """The values of BLOCK_COLUMNS."""
    view, standing, times = block_view(block, saws), block.standing, [test.time for test in block.results]
    size = [*view.shape.size_mm, round(view.volume_m3 or 0, 3)] if view.shape else [None] * 4
    return [
        *(block.specimen, block.number, standing.state, standing.is_held, standing.sentence),
        *(store.label_of(block.results), len(times), min(times), max(times), block.source),
        *size,
        *view.cells(),
    ]


def listed_cells(store: Store, block: Block) -> dict[str, str]:
    """The work list's own columns."""
    return listing.columns if (listing := listing_of(store, block)) else {}


def block_table(store: Store, numbers: Iterable[int]) -> tuple[list[str], Iterator[list[object]]]:
    """The header, and a row for each of these blocks that has not been merged into another meanwhile."""
    saws, listed, taken = read_saws(store.folder), column_names(store), set(map(column_key, BLOCK_COLUMNS))

    def rows() -> Iterator[list[object]]:
        for number in numbers:
            if (block := block_numbered(store, number)).number == number:
                yield [*block_cells(store, block, saws), *map(listed_cells(store, block).get, listed)]

    return [*BLOCK_COLUMNS, *(f"list: {name}" if column_key(name) in taken else name for name in listed)], rows()
