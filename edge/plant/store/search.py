"""Finds results for the page. Searches are served from an index, however many results there are."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import Annotated

import msgspec

from edge.plant.store.store import Store
from edge.protocol.messages import Result, utc_text
from edge.protocol.retests import composed
from edge.protocol.standing import State
from models.impact.verdict import Verdict

FEW = 10_000  # results; so many are sorted in milliseconds
_NOT_ASCII = "length(specimen) < length(CAST(specimen AS BLOB))"
_LAST_FINDINGS = "SELECT block, label, max(labels.number) FROM labels CROSS JOIN results ON id = result GROUP BY block"


class Search(msgspec.Struct, frozen=True, rename={"first_day": "from", "last_day": "to"}):
    """The filters. `specimen` starts an ID, in either case; days are local; `after` is the last row shown so far."""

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
        filters = _given({
            "verdict = ?": self.verdict,
            "station = ?": self.station,
            "time >= ?": self.first_day and _midnight(self.first_day),
            "time < ?": self.last_day and _midnight(self.last_day + timedelta(days=1)),
        })  # fmt: skip
        index = "by_" + "station_" * bool(self.station) + "verdict_" * bool(self.verdict) + "time"
        keys, order, beyond = ["time", "number"], "DESC", "<"
        if self.specimen:
            keys, order, beyond = ["specimen COLLATE NOCASE", "time", "verdict", "station", "number"], "ASC", ">"
            # Where the other filters leave few, it is quicker to sort those than to go through the IDs.
            probe = f"SELECT 1 FROM results INDEXED BY results_{index} WHERE {' AND '.join(filters) or 1}"
            if store.database.execute(f"{probe} LIMIT 1 OFFSET {FEW}", [*filters.values()]).fetchone():
                index = "for_search"
        # The index ignores the case of ASCII letters only. The rest of a start is checked on each ID that is not ASCII.
        start = composed(self.specimen)
        indexed = "".join(takewhile(str.isascii, start))
        store.database.create_function("folded", 1, _folded, deterministic=True)
        key = ", ".join(keys)
        conditions = filters | _given({
            "specimen COLLATE NOCASE >= ?": indexed,
            "specimen COLLATE NOCASE < ?": indexed and indexed + "\U0010ffff",
            f"{_NOT_ASCII} AND instr(folded(specimen), ?) = 1": start != indexed and _folded(start),
            "(SELECT standing FROM blocks WHERE blocks.number = results.block) = ?": self.standing,
            f"block IN (SELECT block FROM ({_LAST_FINDINGS}) WHERE label = ?)": self.finding,
            f"({key}) {beyond} (SELECT {key} FROM results WHERE number = ?)": self.after,
        })  # fmt: skip
        clauses = (
            f"INDEXED BY results_{index} WHERE {' AND '.join(conditions) or 1} "
            f"ORDER BY {', '.join(f'{each} {order}' for each in keys)} LIMIT {limit}"
        )
        return store.numbered_results(clauses, *conditions.values())


def _given(conditions: dict[str, object]) -> dict[str, object]:
    return {condition: value for condition, value in conditions.items() if value}


def _folded(specimen: str) -> str:
    return composed(specimen).casefold()


def _midnight(day: date) -> str:
    return utc_text(datetime.combine(day, time()).astimezone(UTC))
