"""How each station stands, today and over the weeks before."""

from collections import Counter, defaultdict
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, timedelta

from edge.plant.store.store import Store
from edge.protocol.messages import Status

DAYS_BACK = 30  # long enough to show a drift
# A station sends its status every few seconds. If none arrives, it or the collector is down.
SILENT_AFTER = timedelta(seconds=30)
RESULTS_UNDER_WAY = 5  # so many may be between broker and store, and not lost


@dataclass(frozen=True)
class Tally:
    """Counts of verdicts. Wave speed is summed only over the blocks that passed, since defects lower it."""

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
        overdue = self.missing > status.backlog + RESULTS_UNDER_WAY
        missing = [f"{self.missing} of its results have not reached the plant."] if overdue else []
        return [*status.faults, *sensors, *status.warnings, *missing]


def station_views(store: Store) -> list[StationView]:
    """Every station that has been heard from, with those that need attention first."""
    today, execute = date.today(), store.database.execute

    def tallies(first: date, last: date) -> dict[str, Tally]:
        sums = ", ".join(f"sum({each})" for each in _COLUMNS)
        rows = execute(f"SELECT station, {sums} FROM days WHERE day BETWEEN '{first}' AND '{last}' GROUP BY 1")
        return defaultdict(Tally, {station: Tally(*counts) for station, *counts in rows})

    now, before = tallies(today, today), tallies(today - timedelta(DAYS_BACK), today - timedelta(1))
    missing = Counter(dict(execute("SELECT station, sum(max(0, last_seq - stored)) FROM journals GROUP BY 1")))
    views = [
        StationView(status, seen, now[status.station], before[status.station], missing[status.station])
        for status, seen in store.statuses()
    ]
    return sorted(views, key=lambda view: view.online and not view.problems)


def days_of(store: Store, station: str) -> dict[date, Tally]:
    query = f"SELECT day, {', '.join(_COLUMNS)} FROM days WHERE day BETWEEN ? AND ? AND station = ? ORDER BY day"
    rows = store.database.execute(query, (str(date.today() - timedelta(DAYS_BACK)), str(date.today()), station))
    return {date.fromisoformat(day): Tally(*counts) for day, *counts in rows}
