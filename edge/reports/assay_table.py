"""Lays graded assay rows out as a table."""

from collections.abc import Sequence

from models.assay.grading import Grading
from models.assay.samples import Samples
from models.files.tables import Table, column_key

Layout = tuple[list[str], list[list[object]]]


def as_table(grades: list[str], gradings: list[Grading]) -> Layout:
    """`grades` are the model's. With no model, its columns are left out."""
    of_model = ["nearest", *(f"membership {grade}" for grade in grades), "limited by"] if grades else []
    rows: list[list[object]] = []
    for each in gradings:
        flags = {
            "blank": each.missing,
            "below limit": each.below_limit,
            "above limit": each.above_limit,
            "outside training's range": each.outside,
        }
        remarks = [each.reason, *(f"{kind}: {', '.join(names)}" for kind, names in flags.items() if names)]
        fit = [each.nearest, *each.memberships.values(), each.limiting.get(each.nearest or "")] if grades else []
        rows.append([each.id, each.grade, *fit, "; ".join(filter(None, remarks))])
    return ["id", "grade", *of_model, "remarks"], rows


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


def with_lab_columns(header: list[str], rows: list[list[object]], table: Table, samples: Samples) -> Layout:
    """Add the lab's columns. Measured values become numbers, and the rest stays text, so that 007 is not 7."""
    columns, variables = lab_columns(table, header), list(map(column_key, samples.variables))
    places = {place: variables.index(key) for place, key in enumerate(map(column_key, table.names)) if key in variables}
    joined = []
    for row, cells, lows, highs in zip(rows, table.rows, *samples.bounds.tolist(), strict=True):
        numbers = {place: lows[variable] for place, variable in places.items() if lows[variable] == highs[variable]}
        joined.append([*row, *(numbers.get(place, cells[place]) for place in columns.values())])
    return [*header, *columns], joined
