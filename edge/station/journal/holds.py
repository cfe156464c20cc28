"""The events that a station knows of: its own doubts, and all that it has heard from the plant. None is forgotten."""

import sqlite3
from collections.abc import Callable, Sequence

import msgspec

from edge.protocol.messages import Event, Receipt, Result, Source
from edge.protocol.specimen_ids import likeness_key, specimen_key
from edge.protocol.standing import Bar, bars_on, events_of
from edge.runtime.database import damage

_DECODER = msgspec.json.Decoder(Event)


class Holds:
    """The journal's table of events. `database` gives its connection, which changes if the file is replaced."""

    def __init__(self, database: Callable[[], sqlite3.Connection]) -> None:
        self._database = database

    def bars_on(self, specimen: str, source: Source) -> list[Bar]:
        query = "SELECT body FROM events WHERE likeness = ? ORDER BY number"
        rows = self._database().execute(query, (likeness_key(specimen),))
        return bars_on(specimen, source, [_decoded(body) for (body,) in rows])

    def tests_of(self, specimen: str, source: Source) -> int:
        query = "SELECT coalesce(max(tests), 0) FROM histories WHERE key = ? AND source = ?"
        return int(self._database().execute(query, (specimen_key(specimen), source)).fetchone()[0])

    def add_result(self, result: Result) -> None:
        """Note one of the station's own tests, within the caller's transaction."""
        count = "INSERT INTO histories VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET tests = tests + 1"
        self._database().execute(count, (specimen_key(result.specimen), result.source))
        for event in events_of(result):
            self.add(event)

    def add(self, event: Event) -> bool:
        """Store an event within the caller's transaction, and return whether it is new."""
        row = event.id, specimen_key(event.specimen), likeness_key(event.specimen), msgspec.json.encode(event)
        query = "INSERT OR IGNORE INTO events (id, key, likeness, body) VALUES (?, ?, ?, ?)"
        return self._database().execute(query, row).rowcount > 0

    def learn(self, events: Sequence[Event]) -> None:
        with self._database() as database:
            news = [(likeness_key(each.specimen), specimen_key(each.specimen)) for each in events if self.add(each)]
            database.executemany("DELETE FROM events WHERE likeness = ? AND key = ? AND is_stand_in", news)

    def after(self, number: int, limit: int) -> list[tuple[int, Event]]:
        query = "SELECT number, body FROM events WHERE number > ? AND NOT is_stand_in ORDER BY number LIMIT ?"
        return [(row, _decoded(body)) for row, body in self._database().execute(query, (number, limit))]

    @property
    def mark(self) -> str:
        """How far the station has read the events that come in receipts."""
        return str(self._database().execute("SELECT mark FROM holds_read").fetchone()[0])

    def learn_from(self, receipt: Receipt) -> None:
        if receipt.events:
            self.learn(receipt.events)
            with self._database() as database:
                database.execute("UPDATE holds_read SET mark = ?", (receipt.events_mark or "",))


def index_migrated_events(database: sqlite3.Connection) -> None:
    if rows := database.execute("SELECT key, number FROM events WHERE likeness IS NULL").fetchall():
        with database:
            query = "UPDATE events SET likeness = ? WHERE number = ?"
            database.executemany(query, [(likeness_key(key), number) for key, number in rows])


def _decoded(body: bytes | str) -> Event:
    try:
        return _DECODER.decode(body)
    except ValueError as error:
        raise damage(f"a hold cannot be read: {error}") from error
