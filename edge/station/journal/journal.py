"""The station's record: the open test, every result and the raw hits. One thread uses it."""

import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge.protocol.messages import Event, Result, ResultHit, Source, utc_text
from edge.protocol.migrations import decode_result
from edge.protocol.raw_hits import RawHit
from edge.runtime.clock import Clock, steady_s
from edge.runtime.database import damage, is_damage, open_database
from edge.station.journal.holds import Holds, index_migrated_events
from edge.station.journal.migrations import FUNCTIONS, STEPS
from edge.station.journal.rescue import readable_records
from models.impact.hit import Hit
from models.physics.shape import Shape, SizeMm, shape_of

FILE_NAME = "journal.sqlite"
# Checking a larger file would hold up the start. Damage there is found when it is read.
CHECKED_BYTES = 32 * 2**20
PAGE_BYTES = 4096
# Room for the results that wait when the station is stopped on a full disk.
RESERVE_BYTES = 2**20
# Short enough that the lamps and the watchdog do not notice.
RESCUE_SLICE_S = 0.02
MAX_REQUEUED_AT_ONCE = 2000  # keeps one transaction short
Delivery = Literal["sent", "denied", "confirmed"]


class Unfinished(msgspec.Struct):
    """Enough of the open test to close it after a restart."""

    specimen: str
    source: Source
    model: str | None
    hits: list[ResultHit]
    size_mm: SizeMm | None = None
    shape: Shape | None = None
    test: str | None = None
    hits_per_test: int | None = None

    @property
    def block_shape(self) -> Shape | None:
        return shape_of(self.size_mm, self.shape)


def read_raw_hit(database: sqlite3.Connection, hit_id: str) -> bytes | None:
    row = database.execute("SELECT body FROM hits JOIN samples USING (number) WHERE id = ?", (hit_id,)).fetchone()
    return row and row[0]


class Journal:
    """Stores results and hits, and how far each has come on its way to the plant. Its SQL stays in this package.

    One file may hold several journals. A new one begins whenever the file is copied or moves to another Pi, so
    that a copy never repeats its original's sequence numbers.
    """

    def __init__(self, state_dir: Path, station: str, serial_number: str, clock: Clock = steady_s) -> None:
        self.path, self.station = state_dir / FILE_NAME, station
        self._serial_number, self._clock = serial_number, clock
        self._run = uuid.uuid4().hex
        self._reserve = state_dir / "reserve"
        self._rescues: list[Iterator[tuple[Result, bool] | RawHit | Event | None]] = []
        self.holds = Holds(lambda: self.database)
        try:
            self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self.replace_damaged()
        self._begin_rescues()  # a restart may have cut one short
        if not self._reserve.exists() and shutil.disk_usage(state_dir).free > 2 * RESERVE_BYTES:
            self._reserve.write_bytes(bytes(RESERVE_BYTES))

    def close(self) -> None:
        self.database.close()

    def free_reserve(self) -> None:
        """Give up the room that was kept for a last write."""
        self._reserve.unlink(missing_ok=True)

    def transaction(self) -> AbstractContextManager[object]:
        """Make the writes inside the block take effect together."""
        return self.database

    def value(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row and row[0]

    def change(self, statement: str, rows: Iterable[tuple[object, ...]]) -> int:
        """Run a statement in a transaction of its own, and return how many rows changed."""
        with self.database:
            return self.database.executemany(statement, rows).rowcount

    def checkpoint(self) -> None:
        """Fold the log into the file, so that SQLite seldom has to do it in the middle of a result's commit."""
        self.database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def begin_new_journal(self) -> None:
        self.has_caught_up = False
        self.change(
            "INSERT INTO journals (id, station, home) VALUES (?, ?, ?)", [(uuid.uuid4().hex, self.station, self._home)]
        )

    def position(self) -> tuple[str, int]:
        """The journal's ID, and the sequence number of its last result."""
        return self.database.execute("SELECT id, last_seq FROM journals ORDER BY number DESC LIMIT 1").fetchone()

    def positions(self) -> dict[str, int]:
        query = "SELECT id, last_seq FROM journals WHERE station = ? ORDER BY number DESC LIMIT 20"
        return dict(self.database.execute(query, (self.station,)))

    def note_caught_up(self) -> None:
        """Record that this journal has once had all of the plant's holds."""
        if not self.has_caught_up:
            self.change("UPDATE journals SET has_caught_up = 1 WHERE id = ?", [self.position()[:1]])
            self.has_caught_up = True

    def counted_hits(self, result_id: str) -> list[Hit]:
        """The hits that a stored result was judged on, or none if any of them is pruned or damaged."""
        with suppress(ValueError, TypeError):
            result = decode_result(self.value("SELECT body FROM results WHERE id = ?", result_id))
            return [RawHit.decode(self.raw_hit(hit.id) or b"").hit() for hit in result.hits if hit.role == "counted"]
        return []

    def unfinished(self) -> Unfinished | None:
        with suppress(ValueError, TypeError):  # there is none, or it is torn
            return msgspec.json.decode(self.value("SELECT body FROM open_test"), type=Unfinished)
        return None

    def set_unfinished(self, test: Unfinished | None) -> None:
        self.database.execute("DELETE FROM open_test")
        if test:
            self.database.execute("INSERT INTO open_test VALUES (?)", (msgspec.json.encode(test),))

    def add_hit(self, hit: RawHit) -> None:
        body, query = hit.encode(), "INSERT OR IGNORE INTO hits (id, station, bytes) VALUES (?, ?, ?)"
        added = self.database.execute(query, (hit.report.id, hit.report.station, len(body)))
        if added.rowcount:
            self.database.execute("INSERT INTO samples VALUES (?, ?)", (added.lastrowid, body))

    def add_result(self, result: Result) -> None:
        execute = self.database.execute
        columns = ("id", "station", "journal", "seq", "specimen", "source", "verdict")
        row = (*(getattr(result, column) for column in columns), msgspec.json.encode(result))
        if not execute(f"INSERT OR IGNORE INTO results {(*columns, 'body')} VALUES (?,?,?,?,?,?,?,?)", row).rowcount:
            return
        query = "UPDATE journals SET last_seq = max(last_seq, ?) WHERE id = ?"
        if not execute(query, (result.seq, result.journal)).rowcount:  # a rescued journal goes before all others
            query = "INSERT INTO journals SELECT min(number) - 1, ?, ?, '', ?, 0 FROM journals"
            execute(query, (result.journal, result.station, result.seq))
        self.holds.add_result(result)

    def remember_command(self, command_id: str) -> bool:
        """Record a command's ID, and return whether it is new."""
        return self.change("INSERT OR IGNORE INTO commands VALUES (?)", [(command_id,)]) == 1

    def backlog(self) -> int:
        return self.value("SELECT count FROM backlog")

    def denied_count(self) -> int:
        return self.value("SELECT count(*) FROM results WHERE state = 'denied'")

    def waiting_results(self, after_number: int, limit: int) -> list[tuple[int, str, str, bytes]]:
        """The number, ID, station and body of the oldest results that are still to be sent."""
        query = "SELECT number, id, station, body FROM results WHERE state = 'waiting' AND number > ?"
        return self.database.execute(f"{query} ORDER BY 1 LIMIT ?", (after_number, limit)).fetchall()

    def unconfirmed_hits(self, limit: int) -> list[str]:
        query = "SELECT id FROM hits WHERE confirmed = 0 AND station = ? ORDER BY number LIMIT ?"
        return [hit_id for (hit_id,) in self.database.execute(query, (self.station, limit))]

    def raw_hit(self, hit_id: str) -> bytes | None:
        return read_raw_hit(self.database, hit_id)

    def confirm_hits(self, hit_ids: list[str]) -> None:
        self.change("UPDATE hits SET confirmed = 1 WHERE id = ?", zip(hit_ids))

    def note_deliveries(self, deliveries: dict[str, tuple[Delivery, int]]) -> None:
        """Record each result's new state, and the round of this run in which it was reached."""
        self.change(
            "UPDATE results SET state = ?, sent_round = ?, sent_run = ? WHERE id = ? AND state != 'confirmed'",
            [(*delivery, self._run, result_id) for result_id, delivery in deliveries.items()],
        )

    def requeue_unconfirmed(self, before_round: int) -> list[str]:
        """Queue again the results that were sent before a round and never confirmed. Returns their IDs."""
        condition = "state = 'sent' AND station = ? AND (sent_run IS NOT ? OR sent_round < ?)"
        return self._requeue(condition, self.station, self._run, before_round)

    def requeue_gap(self, journal: str, first_seq: int, last_seq: int, before_round: int) -> list[str]:
        """Queue again the results that the plant confirmed before a round, and has lost since."""
        condition = (
            "+state = 'confirmed' AND journal = ? AND seq BETWEEN ? AND ? AND (sent_run IS NOT ? OR sent_round < ?)"
        )
        return self._requeue(condition, journal, first_seq, last_seq, self._run, before_round)

    def requeue_denied(self) -> list[str]:
        return self._requeue("state = 'denied'")

    def damaged_files(self) -> list[Path]:
        return sorted(self.path.parent.glob("damaged-*.sqlite"))

    @property
    def may_have_forgotten(self) -> bool:
        """Whether damage may have cost it an earlier doubt. A person ends this by moving the damaged file away."""
        return bool(self._rescues or self.damaged_files())

    def replace_damaged(self) -> None:
        """Keep the file under another name, and carry on in a new one. `rescue` copies what can still be read."""
        kept = self.path.with_name(f"damaged-{utc_text().replace(':', '')}.sqlite")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{kept}{suffix}")
        with suppress(AttributeError, sqlite3.Error):  # it may never have opened
            self.close()
        self._open()
        self._begin_rescues()

    def rescue(self) -> bool:
        """Copy from the damaged files for a moment. Returns whether there was anything left to do."""
        if not self._rescues:
            return False
        pause_s = self._clock() + RESCUE_SLICE_S
        try:
            with self.database:
                for record in self._rescues[0]:
                    if isinstance(record, RawHit):
                        self.add_hit(record)
                    elif isinstance(record, Event):
                        self.holds.add(record)
                    elif record:
                        self.add_result(record[0])
                        query = "UPDATE results SET state = 'confirmed' WHERE id = ? AND ?"
                        self.database.execute(query, (record[0].id, record[1]))
                    if self._clock() > pause_s:
                        return True
        except sqlite3.Error:
            self._begin_rescues()  # the rows of this slice were rolled back
            raise
        del self._rescues[0]
        return True

    def _begin_rescues(self) -> None:
        self._rescues = [readable_records(path) for path in self.damaged_files()]

    def _requeue(self, condition: str, *values: object) -> list[str]:
        query = f"SELECT id FROM results WHERE {condition} LIMIT {MAX_REQUEUED_AT_ONCE}"
        chosen = self.database.execute(query, values).fetchall()
        self.change("UPDATE results SET state = 'waiting' WHERE id = ?", chosen)
        return [result_id for (result_id,) in chosen]

    @property
    def _home(self) -> str:
        return f"{self.station} {self._serial_number} {self.path.stat().st_ino}"

    def _open(self) -> None:
        if self.path.exists() and (not (size := self.path.stat().st_size) or size % PAGE_BYTES):
            raise damage("the file is cut short")
        self.database = open_database(self.path, *STEPS, functions=FUNCTIONS, finish=index_migrated_events)
        self.database.execute("PRAGMA wal_autocheckpoint = 3000")
        if self.path.stat().st_size < CHECKED_BYTES and (problem := self.value("PRAGMA quick_check(1)")) != "ok":
            raise damage(problem)
        self.has_caught_up = bool(self.value("SELECT has_caught_up FROM journals ORDER BY number DESC LIMIT 1"))
        if self.value("SELECT home FROM journals ORDER BY number DESC LIMIT 1") != self._home:
            self.begin_new_journal()
