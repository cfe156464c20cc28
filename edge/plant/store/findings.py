"""The findings in the store. None is ever overwritten: a later one corrects it, and an empty label withdraws it."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from edge.protocol.messages import Result, utc_text
from edge.protocol.specimen_ids import composed
from edge.reports.language import _, translatable

SIDES = ("length", "width", "height")
_ALONG = [
    translatable("{cm:g} cm along the length"),
    translatable("{cm:g} cm along the width"),
    translatable("{cm:g} cm along the height"),
]


class CrackPlace(NamedTuple):
    """Where the saw found the middle of a crack, from the marked corner. What nobody measured is None."""

    along_length_mm: float | None = None
    along_width_mm: float | None = None
    along_height_mm: float | None = None

    def __str__(self) -> str:
        return ", ".join(_(along, cm=mm / 10) for mm, along in zip(self, _ALONG, strict=True) if mm is not None)


NO_PLACE = CrackPlace()
PLACE_COLUMNS = ", ".join(CrackPlace._fields)


class Finding(NamedTuple):
    """It came from a `file`, or else was typed. `person` is whoever did either on the page."""

    label: str
    file: str
    time: str
    person: str | None
    place: CrackPlace = NO_PLACE


def findings_of(database: sqlite3.Connection, block: list[Result]) -> list[Finding]:
    """One block's findings, oldest first. A later block with the same ID does not inherit them."""
    query = f"""SELECT label, file, time, person, {PLACE_COLUMNS} FROM labels
        WHERE result IN (SELECT value FROM json_each(?)) ORDER BY number"""
    rows = database.execute(query, (msgspec.json.encode([result.id for result in block]).decode(),))
    return [Finding(label, file, time, person, CrackPlace(*place)) for label, file, time, person, *place in rows]


def labels_used(database: sqlite3.Connection) -> list[str]:
    """Every label that a finding has had, in the order of first use."""
    # It steps from one label to the next in the index, and so does not read every finding.
    query = """WITH RECURSIVE used (name) AS (
        SELECT '' UNION SELECT (SELECT min(label) FROM labels WHERE label > name) FROM used
    ) SELECT name FROM used WHERE name != '' ORDER BY (SELECT min(number) FROM labels WHERE label = name)"""
    return [label for (label,) in database.execute(query)]


def add_findings(
    database: sqlite3.Connection,
    labelled: Iterable[tuple[Result, str, CrackPlace]],
    file: str = "",
    person: str | None = None,
) -> None:
    """Record, in one commit, a label and any place for the block of each result."""
    rows = [
        (composed(result.specimen), result.id, label, file, utc_text(), person, *place)
        for result, label, place in labelled
    ]
    with database:
        columns = f"specimen, result, label, file, time, person, {PLACE_COLUMNS}"
        database.executemany(f"INSERT INTO labels ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        copy = """UPDATE results SET finding = nullif(?2, '')
            WHERE (key, block) IN (SELECT key, block FROM results WHERE id = ?1)"""
        database.executemany(copy, [(result, label) for _specimen, result, label, *_rest in rows])


def ids_with_leading_zeros(database: sqlite3.Connection) -> list[str]:
    query = "SELECT DISTINCT specimen FROM results WHERE specimen >= '0' AND specimen < '1'"
    return [specimen for (specimen,) in database.execute(query) if specimen.isdecimal()]
