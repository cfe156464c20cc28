"""Finds results for the page. Every search is served from an index, however many results there are."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

import msgspec

from edge.messages import Result, utc_text
from edge.plant.store import Store
from models.impact.verdict import Verdict


class Search(msgspec.Struct, frozen=True, rename={"first_day": "from", "last_day": "to"}):
    """`specimen` is the start of an ID, in either case. Days are local. `after` is the last row of the page before."""

    specimen: str = ""
    verdict: Verdict | None = None
    station: str = ""
    first_day: date | None = None
    last_day: date | None = None
    after: Annotated[int, msgspec.Meta(ge=1, lt=2**53)] | None = None

    def __post_init__(self) -> None:
        if any(day and not 1970 < day.year < 9999 for day in (self.first_day, self.last_day)):
            raise ValueError("A date is out of range")

    def rows(self, store: Store, limit: int = -1) -> Iterator[tuple[int, Result]]:
        """The newest first; or by ID, if one is searched for."""
        conditions: dict[str, object] = {
            "specimen COLLATE NOCASE >= ?": self.specimen,
            "specimen COLLATE NOCASE < ?": self.specimen and self.specimen + "\U0010ffff",
            "verdict = ?": self.verdict,
            "station = ?": self.station,
            "time >= ?": self.first_day and _midnight(self.first_day),
            "time < ?": self.last_day and _midnight(self.last_day + timedelta(days=1)),
        }
        if self.specimen:
            index, keys, order = (
                "for_search",
                ["specimen COLLATE NOCASE", "time", "verdict", "station", "number"],
                "ASC",
            )
        else:
            index = "by_" + "_".join(
                name for name, used in [("station", self.station), ("verdict", self.verdict), ("time", True)] if used
            )
            keys, order = ["time", "number"], "DESC"
        key = ", ".join(keys)
        conditions[f"({key}) {'>' if order == 'ASC' else '<'} (SELECT {key} FROM results WHERE number = ?)"] = (
            self.after
        )
        given = {condition: value for condition, value in conditions.items() if value}
        query = (
            f"SELECT number, body FROM results INDEXED BY results_{index} WHERE {' AND '.join(given) or 1} "
            f"ORDER BY {', '.join(f'{each} {order}' for each in keys)} LIMIT {limit}"
        )
        for number, body in store.database.execute(query, [*given.values()]):
            yield number, msgspec.json.decode(body, type=Result)


def _midnight(day: date) -> str:
    return utc_text(datetime.combine(day, time()).astimezone(UTC))
