"""How each station stands, today and over the weeks before."""

from collections import Counter, defaultdict
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, timedelta
from itertools import zip_longest
from typing import Literal, get_args

from edge.plant.heartbeat import BEAT_EVERY_S, Beat, last_beat
from edge.plant.store.store import Store
from edge.protocol.messages import Status, utc_text
from models.impact.reasons import Reason, Values

DAYS_BACK = 30  # long enough to show a drift
SILENT_AFTER = timedelta(seconds=30)  # a station sends its status every few seconds
COLLECTOR_SILENT_AFTER = timedelta(seconds=4 * BEAT_EVERY_S)
RESULTS_UNDER_WAY = 5  # so many may be between broker and store, and not lost
State = Literal["fault", "offline", "warning", "not known", "online", "retired"]  # the most urgent first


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
    """`listened_for` says whether the collector would have heard the station. `retired` has a person and a time."""

    status: Status
    seen: str
    today: Tally
    before: Tally
    missing: int
    listened_for: bool
    retired: tuple[str, str] | None

    @property
    def online(self) -> bool:
        return self.status.online and _is_recent(self.seen)

    @property
    def state(self) -> State:
        if self.online:
            broken = self.status.faults or any(each.problem for each in self.status.sensors)
            return "fault" if broken else "warning" if self.problems else "online"
        if self.retired:
            return "retired"
        return "offline" if self.listened_for else "not known"

    @property
    def problems(self) -> list[Reason]:
        status = self.status
        found = _reasons(status.fault_codes, status.faults, status.fault_values)
        for channel, sensor in enumerate(status.sensors):
            if sensor.problem:
                problem = Reason(sensor.problem.replace(" ", "_"), sensor.problem)
                found.append(Reason.of("sensor", "Channel {channel}: {problem}.", channel=channel, problem=problem))
        found += _reasons(status.warning_codes, status.warnings, status.warning_values)
        if self.missing > status.backlog + RESULTS_UNDER_WAY:
            found.append(Reason.of("overdue", "{count} of its results have not reached the plant.", count=self.missing))
        return found


def _reasons(codes: list[str], texts: list[str], values: list[Values]) -> list[Reason]:
    """An older station sends no values, and perhaps no codes."""
    return [Reason(code or "", text, values=own or {}) for code, text, own in zip_longest(codes, texts, values) if text]


@dataclass(frozen=True)
class Overview:
    """Every station that has been heard from, with those that need attention first."""

    stations: list[StationView]
    collector_problem: Reason | None

    def named(self, state: State) -> list[str]:
        return [view.status.station for view in self.stations if view.state == state]


def overview_of(store: Store) -> Overview:
    today, execute = date.today(), store.database.execute

    def tallies(first: date, last: date) -> dict[str, Tally]:
        sums = ", ".join(f"sum({each})" for each in _COLUMNS)
        rows = execute(f"SELECT station, {sums} FROM days WHERE day BETWEEN '{first}' AND '{last}' GROUP BY 1")
        return defaultdict(Tally, {station: Tally(*counts) for station, *counts in rows})

    now, before = tallies(today, today), tallies(today - timedelta(DAYS_BACK), today - timedelta(1))
    missing = Counter(dict(execute("SELECT station, sum(max(0, last_seq - stored)) FROM journals GROUP BY 1")))
    retired = {row[0]: row[1:] for row in execute("SELECT station, person, time FROM retired")}
    beat = last_beat(store.folder)
    problem = collector_problem(beat)
    listening = bool(beat and not problem)
    # A collector that has only just connected may yet hear from a station whose last word was "online".
    settled = bool(beat and not _is_recent(beat.since))
    views = []
    for status, seen in store.statuses():
        name, listened_for = status.station, listening and (settled or not status.online)
        # A station that is heard from again is back in service.
        retirement = retired[name] if name in retired and seen <= retired[name][1] else None
        views.append(StationView(status, seen, now[name], before[name], missing[name], listened_for, retirement))
    return Overview(sorted(views, key=lambda view: get_args(State).index(view.state)), problem)


def active_model(store: Store) -> tuple[str | None, list[str]]:
    """The model that most stations use, and those stations."""
    statuses = [view.status for view in overview_of(store).stations if view.state != "retired"]
    counts = Counter(status.model for status in sorted(statuses, key=lambda status: not status.online))
    name = max(counts, key=counts.__getitem__, default=None)
    return name, [status.station for status in statuses if status.model == name]


def retire(store: Store, station: str, person: str) -> None:
    with store.database:
        store.database.execute("INSERT OR REPLACE INTO retired VALUES (?, ?, ?)", (station, person, utc_text()))


def reinstate(store: Store, station: str) -> None:
    with store.database:
        store.database.execute("DELETE FROM retired WHERE station = ?", (station,))


def collector_problem(beat: Beat | None) -> Reason | None:
    if not (beat and _is_recent(beat.time, COLLECTOR_SILENT_AFTER)):
        return Reason("collector_stopped", "The collector is not running")
    if not beat.broker_problem:
        return None
    return Reason.of("no_broker", "The collector cannot reach the broker ({cause})", cause=beat.broker_problem)


def _is_recent(time: str, within: timedelta = SILENT_AFTER) -> bool:
    # A time far ahead was written before the clock was set back.
    return -SILENT_AFTER < datetime.now(UTC) - datetime.fromisoformat(time) < within


def days_of(store: Store, station: str) -> dict[date, Tally]:
    query = f"SELECT day, {', '.join(_COLUMNS)} FROM days WHERE day BETWEEN ? AND ? AND station = ? ORDER BY day"
    rows = store.database.execute(query, (str(date.today() - timedelta(DAYS_BACK)), str(date.today()), station))
    return {date.fromisoformat(day): Tally(*counts) for day, *counts in rows}
