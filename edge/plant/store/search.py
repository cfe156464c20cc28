"""Finds results for the page. Searches are served from an index, however many results there are."""

import heapq
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import Annotated

import msgspec

from edge.plant.store.local_days import span_of_days
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from edge.protocol.specimen_ids import specimen_key
from edge.protocol.standing import State
from models.impact.verdict import Verdict

FEW = 10_000  # results; so many are sorted in milliseconds
ANY_DEFECT = "*"  # in place of a finding


class Search(msgspec.Struct, frozen=True, rename={"first_day": "from", "last_day": "to"}):
    """The filters. `specimen` starts an ID, whatever its case; days are local; `after` is the last row shown."""

    specimen: str = ""
    verdict: Verdict | None = None
    standing: State | None = None
    finding: str = ""
    station: str = ""
    first_day: date | None = None
    last_day: date | None = None
    after: Annotated[int, msgspec.Meta(ge=1, lt=2**53)] | None = None

    def __post_init__(self) -> None:
        if any(day and not 1970 < day.year < 9999 for day in (self.first_day, self.last_day)):
            raise ValueError("A date is out of range")

    def rows(self, store: Store, limit: int = -1) -> Iterator[tuple[int, Result]]:
        """The matching results with their numbers: the newest first, or by ID if one is searched for."""
        if not self.finding:
            return self._rows_with(store, "", limit)
        # The index is in order of time within each word, so each word is searched for alone.
        by_word = [self._rows_with(store, word, limit) for word in self._words(Vocabulary(store))]
        if specimen_key(self.specimen):
            rows = heapq.merge(*by_word, key=lambda row: (specimen_key(row[1].specimen), row[1].time, row[0]))
        else:
            rows = heapq.merge(*by_word, key=lambda row: (row[1].time, row[0]), reverse=True)
        return islice(rows, limit if limit >= 0 else None)

    def _words(self, vocabulary: Vocabulary) -> list[str]:
        """The words under which the finding that is searched for has been stored."""
        used = vocabulary.used_by_label()
        if self.finding == ANY_DEFECT:
            return [word for label, words in used.items() if label != vocabulary.sound_label for word in words]
        return used.get(vocabulary.spelt(self.finding), [])

    def _rows_with(self, store: Store, finding: str, limit: int) -> Iterator[tuple[int, Result]]:
        filters = _given({
            "verdict = ?": self.verdict,
            "station = ?": self.station,
            "standing = ?": self.standing,
            "finding = ?": finding,
        }) | on_days(self.first_day, self.last_day)  # fmt: skip
        index, keys, order, beyond = self._index_by_time(), ["time", "number"], "DESC", "<"
        if start := specimen_key(self.specimen):
            keys, order, beyond = ["key", "time", "number"], "ASC", ">"
            # Where the other filters leave few, it is quicker to sort those than to go through the IDs.
            probe = f"SELECT 1 FROM results INDEXED BY {index} WHERE {' AND '.join(filters) or 1}"
            if store.database.execute(f"{probe} LIMIT 1 OFFSET {FEW}", [*filters.values()]).fetchone():
                index = "results_by_key"
        key = ", ".join(keys)
        conditions = filters | _given({
            f"({key}) {beyond} (SELECT {key} FROM results WHERE number = ?)": self.after,
            "key >= ?": start,
            "key < ?": start and start + "\U0010ffff",
        })  # fmt: skip
        clauses = (
            f"INDEXED BY {index} WHERE {' AND '.join(conditions) or 1} "
            f"ORDER BY {', '.join(f'{each} {order}' for each in keys)} LIMIT {limit}"
        )
        return store.numbered_results(clauses, *conditions.values())

    def _index_by_time(self) -> str:
        """The index that holds every filtered column but the ID."""
        if self.finding or self.standing:
            return "results_by_finding_time" if self.finding else "results_by_standing_time"
        return "results_by_" + "station_" * bool(self.station) + "verdict_" * bool(self.verdict) + "time"


def on_days(first: date | None, last: date | None) -> dict[str, object]:
    """The conditions, with their values, for a result from these local days."""
    start, end = span_of_days(first, last)
    return _given({"time >= ?": first and start, "time < ?": last and end})


def _given(conditions: dict[str, object]) -> dict[str, object]:
    return {condition: value for condition, value in conditions.items() if value}
