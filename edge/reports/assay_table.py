"""Lays graded assay rows out as a table."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from models.assay.cells import SOME_ROWS
from models.assay.grading import Grading
from models.assay.samples import Samples
from models.assay.unit_names import variable_key
from models.files.grids import REMEMBERED_CELLS
from models.files.numbers import NumberReader, is_number
from models.files.tables import Table, column_key

FLAGS = ("blank", "below limit", "above limit", "outside training's range")
Layout = tuple[list[str], Iterable[list[object]]]


def as_table(grades: list[str], gradings: list[Grading]) -> Layout:
    """`grades` are the model's. With no model, its columns are left out."""
    of_model = ["nearest", *(f"membership {grade}" for grade in grades), "limited by"] if grades else []
    return ["id", "grade", *of_model, "remarks"], (_row(each, bool(grades)) for each in gradings)


def _row(each: Grading, has_model: bool) -> list[object]:
    remarks, flags = (
        [each.reason] if each.reason else [],
        (each.missing, each.below_limit, each.above_limit, each.outside),
    )
    if any(flags):
        remarks += [f"{kind}: {', '.join(names)}" for kind, names in zip(FLAGS, flags, strict=True) if names]
    fit = [each.nearest, *each.memberships.values(), each.limiting.get(each.nearest or "")] if has_model else []
    return [each.id, each.grade, *fit, "; ".join(remarks)]


def lab_columns(table: Table, taken: Sequence[str] = ()) -> dict[str, int]:
    """The place of each of the lab's columns, under a name that no other column has."""
    columns, keys = {}, set(map(column_key, taken))
    for place, name in enumerate(table.names):
        if name or any(row[place] for row in table.rows):
            unique = name if name and column_key(name) not in keys else f"lab {name}".strip()
            while column_key(unique) in keys:
                unique += f" {place + 1}"
            columns[unique] = place
            keys.add(column_key(unique))
    return columns


def with_lab_columns(header: list[str], rows: Iterable[list[object]], table: Table, samples: Samples) -> Layout:
    """Add the lab's columns, in the lab's units and with decimal points.

    Measured values become numbers, and the rest stays text, so that 007 is not 7.
    """
    columns, variables = lab_columns(table, header), set(map(variable_key, samples.variables))
    labels = (samples.id_column, samples.lot_column, samples.date_column, samples.batch_column)
    labels_at = {
        place for place, name in enumerate(table.names) if column_key(name) in map(column_key, filter(None, labels))
    }
    assays_at = {place for place, name in enumerate(table.names) if variable_key(name) in variables}
    reader = NumberReader(row[place] for row in table.rows for place in assays_at)
    if not reader.marks:
        reader = NumberReader(chain.from_iterable(table.rows[:SOME_ROWS]))

    @lru_cache(REMEMBERED_CELLS)
    def measured(cell: str) -> object:
        with suppress(ValueError):
            reading = reader.read(reader.ungrouped(cell))
            if reading.low == reading.high:
                return reading.value
        return cell.replace(",", ".") if is_number(cell) and "," in reader.marks else cell

    def other(cell: str) -> object:
        if "," not in reader.marks or not ("," in cell or "." in cell) or not is_number(cell):
            return cell
        return cell.replace(",", ".") if cell.endswith("%") else measured(cell)

    sources = [(at, str if at in labels_at else measured if at in assays_at else other) for at in columns.values()]
    joined = (row + [read(cells[at]) for at, read in sources] for row, cells in zip(rows, table.rows, strict=True))
    return [*header, *columns], joined
