"""How each station stands, today and over the weeks before."""

from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, timedelta

from edge.plant.store import Store
from edge.protocol.messages import Status

DAYS_BACK = 30
# A station sends its status every few seconds. If none arrives, it or the collector is down.
SILENT_AFTER = timedelta(seconds=30)


@dataclass(frozen=True)
class Tally:
    """Wave speed is summed over the blocks that passed, since defects lower it."""

    passed: int = 0
    rejected: int = 0
    reviewed: int = 0
    ungraded: int = 0
    speed_sum: float = 0
    speed_count: int = 0

    @property
    def review_rate(self) -> float | None:
        graded = self.passed + self.rejected + self.reviewed
        return self.reviewed / graded if graded else None

    @property
    def wave_speed_ratio(self) -> float | None:
        return self.speed_sum / self.speed_count if self.speed_count else None


_COLUMNS = [field.name for field in fields(Tally)]


@dataclass(frozen=True)
class StationView:
    status: Status
    seen: str
    today: Tally
    before: Tally
    missing: int

    @property
    def online(self) -> bool:
        return self.status.online and datetime.now(UTC) - datetime.fromisoformat(self.seen) < SILENT_AFTER

    @property
    def problems(self) -> list[str]:
        status = self.status
        sensors = [f"Channel {channel}: {each.problem}." for channel, each in enumerate(status.sensors) if each.problem]
        missing = (
            [f"{self.missing} of its results have not reached the plant."] if self.missing > status.backlog + 5 else []
        )
        return [*status.faults, *sensors, *status.warnings, *missing]


def station_views(store: Store) -> list[StationView]:
    """Those that need attention first."""
    today = date.today()

    def tallies(first: date, last: date) -> dict[str, Tally]:
        sums = ", ".join(f"sum({each})" for each in _COLUMNS)
        query = f"SELECT station, {sums} FROM days WHERE day BETWEEN ? AND ? GROUP BY station"
        return {station: Tally(*counts) for station, *counts in store.database.execute(query, (str(first), str(last)))}

    now, before = tallies(today, today), tallies(today - timedelta(DAYS_BACK), today - timedelta(1))
    missing = dict(
        store.database.execute("SELECT station, sum(max(0, last_seq - stored)) FROM journals GROUP BY station")
    )
    views = [
        StationView(
            status,
            seen,
            now.get(status.station, Tally()),
            before.get(status.station, Tally()),
            missing.get(status.station, 0),
        )
        for status, seen in store.statuses()
    ]
    return sorted(views, key=lambda view: view.online and not view.problems)


def days_of(store: Store, station: str) -> dict[date, Tally]:
    query = f"SELECT day, {', '.join(_COLUMNS)} FROM days WHERE day BETWEEN ? AND ? AND station = ? ORDER BY day"
    rows = store.database.execute(query, (str(date.today() - timedelta(DAYS_BACK)), str(date.today()), station))
    return {date.fromisoformat(day): Tally(*counts) for day, *counts in rows}
