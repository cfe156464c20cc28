"""Says which block each row of a sheet is about. IDs get re-used, so where that is unclear a person must say."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import reduce
from typing import Literal, NamedTuple

from edge.plant.store.store import Store
from edge.plant.store.work_list import Listing, Tested, listings_with_id, tested_with_id
from edge.plant.work_list.sheet import Problem, Row
from edge.protocol.messages import utc_text
from edge.reports.language import _, local_date
from models.files.tables import label_key

RECENT = timedelta(days=30)  # a block that was tested since then is taken to be still in the yard
LONGEST_WAIT = timedelta(days=180)  # after that, a block with the ID is hardly the one that was listed
SAME_WITHIN = 0.005  # a weight or side that another sheet has only rounded
# What a person says of unclear rows: they are about the latest blocks tested with their IDs, or about new blocks.
Answer = Literal["same", "new"]


class Match(NamedTuple):
    """A row, as it would be stored. `before` is the listing that it updates."""

    line: int
    listing: Listing
    before: Listing | None = None

    @property
    def change(self) -> Literal["added", "updated", "unchanged"]:
        if not self.before:
            return "added"
        return "unchanged" if self.listing._replace(waits=None) == self.before._replace(waits=None) else "updated"


class Unclear(Problem):
    """A row that an `Answer` would settle."""


def match_rows(store: Store, rows: Sequence[Row], answer: Answer | None, now: datetime) -> Iterator[Match | Problem]:
    """Match a sheet's rows that have one ID."""
    specimen = rows[0].listing.specimen
    stored, blocks = listings_with_id(store, specimen), tested_with_id(store, specimen)
    rows = _without_repeats(rows)
    if len(rows) > 1:  # a sheet that is only ever added to has a row for each block that has had the ID
        for known in (each for each in stored if each.block):
            if len(own := [row for row in rows if _is_surely(row.listing, known)]) == 1:
                yield Match(own[0].line, _merged(known, own[0].listing), known)
                rows.remove(own[0])
                stored = [each for each in stored if each is not known]
                answer = "new" if known.block == blocks[-1].number else answer
    if len(rows) > 1:
        lines = ", ".join(str(row.line) for row in rows[:10])
        text = _("Lines {lines} have this ID, and differ. Keep one, or give each block its own ID.", lines=lines)
        yield from (Problem(row.line, specimen, text) for row in rows)
    elif rows:
        yield _match(rows[0], stored, blocks, answer, now)


def _match(
    row: Row, stored: list[Listing], blocks: list[Tested], answer: Answer | None, now: datetime
) -> Match | Problem:
    new, latest, recently = row.listing, blocks[-1] if blocks else None, utc_text(now - RECENT)
    waiting = next((each for each in stored if not each.block), None)
    if waiting and waiting.waits and waiting.waits[1] < utc_text(now) and _overwrites(new, waiting):
        waiting = None

    def onto(before: Listing | None, block: int | None) -> Match:
        waits = None if block else (max(recently, latest.last_time if latest else ""), utc_text(now + LONGEST_WAIT))
        return Match(row.line, (_merged(before, new) if before else new)._replace(block=block, waits=waits), before)

    if not latest:
        return onto(waiting, None)
    own, is_recent = next((each for each in stored if each.block == latest.number), None), latest.last_time > recently
    known = next((each for each in stored if _is_surely(new, each)), None)
    if known and known.block and (own or not is_recent):
        return onto(known, known.block)
    if waiting and (own or (waiting.waits and waiting.waits[0] >= latest.first_time)):
        return onto(waiting, None)
    if own and is_recent and (_measures_agree(new, own) or not _overwrites(new, own)):
        return onto(own, latest.number)
    if answer == "new":
        return onto(waiting, None)
    if answer == "same" or (is_recent and len(blocks) == 1 and not own):
        return onto(own or waiting, latest.number)
    day = local_date(datetime.fromisoformat(latest.last_time).astimezone().date())
    text = _("A block with this ID was tested on {day}. Say whether this is that block or a new one.", day=day)
    return Unclear(row.line, new.specimen, text)


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Rows that nowhere contradict each other are one."""
    distinct = list({tuple(row.listing.columns.values()): row for row in reversed(rows)}.values())[::-1]
    whole = reduce(_merged, (row.listing for row in distinct))
    if any(_overwrites(row.listing, whole) for row in distinct):
        return distinct
    return [Row(rows[0].line, whole)]


def _is_surely(new: Listing, old: Listing) -> bool:
    return _measures_agree(new, old) and not (_differ(new.stone, old.stone) or _differ(new.bench, old.bench))


def _measures_agree(new: Listing, old: Listing) -> bool:
    """Whether both have a weight or a size, and none of these differs."""
    pairs = _shared_measures(new, old)
    return bool(pairs) and all(math.isclose(a, b, rel_tol=SAME_WITHIN) for a, b in pairs)


def _shared_measures(new: Listing, old: Listing) -> list[tuple[float, float]]:
    pairs = [(new.weight_kg, old.weight_kg), *zip(new.size_mm or (), old.size_mm or (), strict=False)]
    return [(a, b) for a, b in pairs if a and b]


def _overwrites(new: Listing, old: Listing) -> bool:
    cells = [(cell, old.columns.get(name, "")) for name, cell in new.columns.items()]
    texts = [(new.stone, old.stone), (new.bench, old.bench), (new.order, old.order), *cells]
    return any(_differ(*pair) for pair in texts) or bool(_shared_measures(new, old) and not _measures_agree(new, old))


def _differ(one: str, other: str) -> bool:
    return bool(one and other) and one != other and label_key(one) != label_key(other)


def _merged(old: Listing, new: Listing) -> Listing:
    """A blank cell, or a column that the new sheet lacks, erases nothing."""
    return old._replace(
        stone=new.stone or old.stone,
        bench=new.bench or old.bench,
        order=new.order or old.order,
        weight_kg=new.weight_kg or old.weight_kg,
        size_mm=new.size_mm or old.size_mm,
        columns=old.columns | {name: cell or old.columns.get(name, "") for name, cell in new.columns.items()},
    )
