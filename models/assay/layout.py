"""Finds the samples and their IDs in a lab's table, among its units, limits, totals and remarks."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from models.assay import columns
from models.assay.controls import Kind, control_rows
from models.assay.unit_names import split_unit, unit_of
from models.errors import InputError, did_you_mean
from models.files.numbers import is_no_value, is_number
from models.files.tables import Table, column_key

ID_COLUMNS = ["id", "sample id", "sample", "sample no", "specimen", "sample no.", "sample #", "sample number"]
ID_COLUMNS += ["sample name", "sample code", "lab id", "name", "muestra"]
HEAD_ROWS = 12  # more than a certificate has between its header and its first sample
MAX_LABEL = 200  # characters; enough to tell what a row is, and it bounds the time
NAMED_CHECKS = 6
NAMED_ROWS = 20  # how many of the rows left out are quoted; the others are given by line
# A label made of these words, with or without the qualifiers, marks a row that describes or sums the samples.
_DESCRIBES = re.compile(
    r"units?|analyte|method|scheme|detection|limits?|lld|[lmu]?dl|lo[dqr]|(sub)?totals?|sum|mean|average|avg|median"
    r"|min(imum)?|max(imum)?|count|(std?)?dev|deviation|r?sd|spec(ification)?s?|target"
)
_QUALIFIES = re.compile(
    r"symbol|code|analy(sis|tical)|lower|upper|reporting|det|quantification|of|grand|sub|weighted|overall|all|lot|batch"
    r"|samples|values?|contract|std?|standard"
)
_UNIT = re.compile(r"[^%]*%.*|\W*(pct|percent|pp[mb]|[mµμu]?g/(k?g|t|l)|[µμu]m)\W*", re.IGNORECASE)
_COUNTS = re.compile(r"\W*(counts?|cts|k?cps|intensity)\W*", re.IGNORECASE)
_RESULT = re.compile(r"(c|conc\w*|result|value|content)\b.*|(wt|mass|m/m)?\W*%\W*", re.IGNORECASE)
_ROUND_LIMIT = re.compile(r"0[.,]0*[125]0*")


class Rows(NamedTuple):
    """A table's samples and the lab's checks, with notes that name each row that is not a sample."""

    table: Table
    checks: Table
    kinds: list[Kind]
    id_column: str | None
    units: dict[str, str]
    """By column, from its name or from a row of units."""
    notes: list[str]


def sample_rows(
    table: Table, variables: list[str], id_column: str | None, usual_id_column: str | None, roles: Sequence[str]
) -> Rows:
    """`roles` are columns that hold something other than IDs."""
    id_names = [id_column] if id_column else [*filter(None, [usual_id_column]), *ID_COLUMNS]
    id_names += [] if id_column else columns.named(table.names, columns.SAMPLE)
    head, table = table.rows[:HEAD_ROWS], _with_lower_header(table, variables, id_names)
    taken = set(map(column_key, [*variables, *roles]))
    if id_column and not table.has(id_column):
        raise InputError(f"{table.path} has no column {id_column!r}.{did_you_mean(id_column, table.names)}")
    if not id_column:
        table, id_column = _with_ids(table, [name for name in id_names if column_key(name) not in taken], taken)
    ids = table.column(id_column) if id_column else [""] * len(table.rows)
    free = [place for place, name in enumerate(table.names) if column_key(name) not in taken]
    others = _other_rows(table, variables, ids, free, bool(id_column))
    kinds = control_rows(table, ids, free)
    controls = sorted(kinds.keys() - others)
    if len(others) + len(controls) == len(table.rows):
        raise InputError(
            f"{table.path} has no samples under its header, only units, limits, remarks or the lab's checks. Add some."
        )
    names = {row: repr((ids[row] or next(filter(None, table.rows[row])))[:40]) for row in others}
    notes = [f"Left out the lines that are not samples: {listed(table, names)}."] * bool(others)
    if controls:
        notes.append(f"Set aside blanks, standards and duplicates: {_counted([ids[row] for row in controls])}.")
    checks = replace(table, rows=[table.rows[row] for row in controls], lines=[table.lines[row] for row in controls])
    units = _units(
        table.names, [row for row in head if not any(map(is_number, row))] + [table.rows[at] for at in others]
    )
    return Rows(
        _without(table, [*others, *controls]), checks, [kinds[row] for row in controls], id_column, units, notes
    )


def _units(names: list[str], rows: list[list[str]]) -> dict[str, str]:
    units = {name: unit for name in names if (unit := split_unit(name)[1])}
    for row in rows:
        units = {name: cell.strip("()[]") for name, cell in zip(names, row, strict=True) if unit_of(cell)} | units
    return units


def listed(table: Table, remarks: dict[int, str]) -> str:
    """The lines of some rows, the first few of them with their remarks."""
    return ", ".join(
        f"{table.lines[row]} ({remarks[row]})" if place < NAMED_ROWS else str(table.lines[row])
        for place, row in enumerate(sorted(remarks))
    )


def _counted(ids: list[str]) -> str:
    """How many rows there are, with their first few IDs, so that a sample taken for a check may be noticed."""
    names = [repr(name[:40]) for name in dict.fromkeys(ids)]
    return f"{len(ids)} in all ({', '.join(names[:NAMED_CHECKS])}{', ...' * (len(names) > NAMED_CHECKS)})"


def _without(table: Table, rows: Sequence[int]) -> Table:
    if not (left_out := set(rows)):
        return table
    kept = [row for row in range(len(table.rows)) if row not in left_out]
    return replace(table, rows=[table.rows[row] for row in kept], lines=[table.lines[row] for row in kept])


def _with_lower_header(table: Table, variables: list[str], id_names: list[str]) -> Table:
    """Take in the names that stand under the header: that of the IDs, and those of a variable's several columns."""
    names, wanted, id_keys = list(table.names), set(map(column_key, variables)), set(map(column_key, id_names))
    starts = [place for place, name in enumerate(names) if name]
    for start, end in zip(starts, [*starts[1:], len(names)], strict=True):
        if column_key(names[start]) in wanted:
            names[start:end] = _names_of_parts(table, start, end)
    headers = []
    for row, cells in enumerate(table.rows[:HEAD_ROWS]):
        if id_keys & set(map(column_key, cells)) and not any(map(is_number, cells)):
            headers.append(row)
            names = [
                cell if cell and (not name or column_key(cell) in id_keys) else name
                for name, cell in zip(names, cells, strict=True)
            ]
    return _without(replace(table, names=names), headers if len(headers) < len(table.rows) else [])


def _names_of_parts(table: Table, start: int, end: int) -> list[str]:
    """Names for the columns that one variable's name stands over. The one with its concentration keeps the name."""
    name, parts = table.names[start], table.rows[0][start:end]
    numeric = [any(is_number(row[place]) for row in table.rows[:HEAD_ROWS]) for place in range(start, end)]
    labelled = [place for place, part in enumerate(parts) if numeric[place] and part and not is_number(part)]
    if len(labelled) < 2 and not _COUNTS.fullmatch(parts[0]):
        return table.names[start:end]
    results = [place for place in labelled if _RESULT.fullmatch(parts[place])]
    if len(results) != 1:
        raise table.error(
            0,
            f"{name!r} stands over {', '.join(filter(None, parts))}, and it is unclear which is its concentration. "
            "Export one column of concentrations under each name.",
        )
    return [name if place in results else f"{name} {part}" for place, part in enumerate(parts)]


def _with_ids(table: Table, id_names: list[str], taken: set[str]) -> tuple[Table, str | None]:
    """Choose the first of the usual columns that is mostly filled, or else the first column if it looks like IDs."""
    filled = {name: sum(map(bool, table.column(name))) for name in id_names if table.has(name)}
    if (most := max(filled.values(), default=0)) > 0:
        first, *others = (name for name, count in filled.items() if count > most / 2)
        # An ID that only numbers the rows would be the same in the lab's next file.
        distinct = (name for name in others if len(set(table.column(name))) == len(table.rows))
        return table, next(distinct, first) if _counts(table.column(first)) else first
    serials = columns.named(table.names, columns.SERIAL)
    places = (place for place, name in enumerate(table.names) if any(row[place] for row in table.rows))
    place = next((at for at in places if not (table.names[at] in serials and _are_numbers(table, at))), 0)
    name, cells = table.names[place], [row[place] for row in table.rows]
    is_text = not all(is_number(cell) or not cell for cell in cells)
    if (name and (column_key(name) in taken or not is_text)) or len(set(cells)) <= len(cells) / 2:
        return table, None
    name = name or f"column {place + 1}"
    return replace(table, names=[*table.names[:place], name, *table.names[place + 1 :]]), name


def _counts(cells: list[str]) -> bool:
    """Whether they run 1, 2, 3."""
    return len(cells) > 1 and all(cell == str(number) for number, cell in enumerate(cells, start=1))


def _are_numbers(table: Table, place: int) -> bool:
    return all(is_number(row[place]) or not row[place] for row in table.rows[:HEAD_ROWS])


def _other_rows(table: Table, variables: list[str], ids: list[str], free: list[int], has_ids: bool) -> list[int]:
    """The rows that are not samples. A sample with no values is still a sample."""
    values = list(zip(*map(table.column, variables), strict=True))
    last = next((row for row in reversed(range(len(values))) if any(map(is_number, values[row]))), -1)
    lots = [table.names.index(name) for name in columns.named(table.names, columns.LOT)[:1]]
    labels = [
        sample
        or next((cells[place] for place in lots if _describes_samples(cells[place])), "")
        or next((cells[place] for place in free if cells[place]), "")
        for sample, cells in zip(ids, table.rows, strict=True)
    ]
    repeats = Counter(labels)  # with no IDs, a label that recurs may be a kind of sample, such as "average"
    others: list[int] = []
    for row, (label, cells) in enumerate(zip(labels, table.rows, strict=True)):
        is_leading = row == len(others)
        if _describes_samples(label) and (has_ids or repeats[label] == 1):
            is_other = True
        elif any(map(is_number, values[row])):
            is_other = is_leading and _holds_detection_limits(label, cells)
        else:
            words = [cell for cell in values[row] if not is_no_value(cell)]
            is_units = any(_UNIT.fullmatch(word) or (is_leading and unit_of(word)) for word in words) or (
                is_leading and bool(words) and not re.search(r"\d", ids[row])
            )
            is_dashes = is_leading and not re.search(r"\w", "".join(cells))
            is_other = is_units or is_dashes or (row > last and _is_remark(cells, values[row]))
        if is_other:
            others.append(row)
    return others


def _describes_samples(label: str) -> bool:
    if not _DESCRIBES.search(label[:MAX_LABEL].casefold()):  # true of nearly all, and quick to tell
        return False
    words = re.findall(r"\w+", re.sub(r"\(.*\)", "", label[:MAX_LABEL].casefold()))
    words = [word for word in words if not _QUALIFIES.fullmatch(word)]
    return bool(words) and all(map(_DESCRIBES.fullmatch, words))


def _holds_detection_limits(label: str, cells: list[str]) -> bool:
    """Whether its numbers are all like 0.01 or 0.005, under a label in any language that is no sample's number."""
    numbers = list(filter(is_number, cells))
    return len(numbers) > 2 and all(map(_ROUND_LIMIT.fullmatch, numbers)) and not re.search(r"\d", label)


def _is_remark(cells: list[str], values: Sequence[str]) -> bool:
    text = next(filter(None, cells))
    is_sentence = re.search(r":(\s|$)|=|^[*#]|^\W+$|^(\D+ ){2}", text[:MAX_LABEL])
    return bool(is_sentence) and not all(cell and is_no_value(cell) for cell in values)
