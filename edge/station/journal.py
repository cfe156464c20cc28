"""The station's record: the open test, every result and the raw hits. One thread uses it."""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from edge.database import open_database, read_database
from edge.messages import Result, ResultHit, Source, utc_text
from edge.raw_hits import RawHit

FILE_NAME = "journal.sqlite"
# Checking a larger file would hold up the start. Damage there is found when it is read.
CHECKED_BYTES = 32 * 2**20
SCHEMA = """
CREATE TABLE journals (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL, station TEXT NOT NULL, home TEXT NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE open_test (body BLOB NOT NULL);
CREATE TABLE commands (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE results (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, station TEXT NOT NULL, journal TEXT NOT NULL,
    seq INTEGER NOT NULL, specimen TEXT NOT NULL, source TEXT NOT NULL, verdict TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'sent', 'denied', 'confirmed')),
    sent_time TEXT, body BLOB NOT NULL
);
CREATE INDEX results_by_state ON results (state, number);
CREATE INDEX results_by_seq ON results (journal, seq);
CREATE INDEX results_by_specimen ON results (specimen, source, verdict);
-- Counting a long backlog for every status would hold a hit up.
CREATE TABLE backlog AS SELECT 0 AS count;
CREATE TRIGGER result_added AFTER INSERT ON results BEGIN UPDATE backlog SET count = count + 1; END;
CREATE TRIGGER result_moved AFTER UPDATE OF state ON results BEGIN
    UPDATE backlog SET count = count + (new.state = 'waiting') - (old.state = 'waiting');
END;
CREATE TABLE hits (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, station TEXT NOT NULL, bytes INTEGER NOT NULL,
    confirmed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX hits_by_confirmation ON hits (confirmed, number, bytes);
CREATE TABLE samples (number INTEGER PRIMARY KEY, body BLOB NOT NULL)
"""


class Unfinished(msgspec.Struct):
    """Enough of the open test to close it after a restart."""

    specimen: str
    source: Source
    model: str | None
    hits: list[ResultHit]


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def read_raw_hit(database: sqlite3.Connection, hit_id: str) -> bytes | None:
    row = database.execute("SELECT body FROM hits JOIN samples USING (number) WHERE id = ?", (hit_id,)).fetchone()
    return row and row[0]


class Journal:
    """Writes take effect together, at the end of a `with journal.database:` block.

    One file may hold several journals. A new one begins whenever the file finds itself in a new home, so
    that a copy never repeats its original's sequence numbers.
    """

    def __init__(self, state_dir: Path, station: str, board: str) -> None:
        self.path, self.station, self._board = state_dir / FILE_NAME, station, board
        try:
            self._open()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            self.replace_damaged()

    def close(self) -> None:
        self.database.close()

    def value(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row and row[0]

    def change(self, statement: str, rows: Iterable[tuple[object, ...]]) -> int:
        """In a transaction of its own. Returns how many rows changed."""
        with self.database:
            return self.database.executemany(statement, rows).rowcount

    def checkpoint(self) -> None:
        """Done at a quiet moment, so that SQLite seldom has to do it in the middle of a result's commit."""
        self.database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def begin_new_journal(self) -> None:
        self.change(
            "INSERT INTO journals (id, station, home) VALUES (?, ?, ?)", [(uuid.uuid4().hex, self.station, self._home)]
        )

    def position(self) -> tuple[str, int]:
        """The journal's ID, and the sequence number of its last result."""
        return self.database.execute("SELECT id, last_seq FROM journals ORDER BY number DESC LIMIT 1").fetchone()

    def positions(self) -> dict[str, int]:
        query = "SELECT id, last_seq FROM journals WHERE station = ? ORDER BY number DESC LIMIT 20"
        return dict(self.database.execute(query, (self.station,)))

    def history(self, specimen: str, source: Source) -> tuple[int, bool]:
        """How many results the specimen has, and whether any is a reject."""
        query = "SELECT count(*), total(verdict = 'reject') FROM results WHERE specimen = ? AND source = ?"
        count, rejects = self.database.execute(query, (specimen, source)).fetchone()
        return count, rejects > 0

    def unfinished(self) -> Unfinished | None:
        body = self.value("SELECT body FROM open_test")
        return body and msgspec.json.decode(body, type=Unfinished)

    def set_unfinished(self, test: Unfinished | None) -> None:
        self.database.execute("DELETE FROM open_test")
        if test:
            self.database.execute("INSERT INTO open_test VALUES (?)", (msgspec.json.encode(test),))

    def add_hit(self, hit: RawHit) -> None:
        body, query = hit.encode(), "INSERT INTO hits (id, station, bytes) VALUES (?, ?, ?)"
        number = self.database.execute(query, (hit.report.id, self.station, len(body))).lastrowid
        self.database.execute("INSERT INTO samples VALUES (?, ?)", (number, body))

    def add_result(self, result: Result) -> None:
        self.database.execute("UPDATE journals SET last_seq = ? WHERE id = ?", (result.seq, result.journal))
        columns = (
            result.id,
            result.station,
            result.journal,
            result.seq,
            result.specimen,
            result.source,
            result.verdict,
        )
        self.database.execute(
            "INSERT INTO results (id, station, journal, seq, specimen, source, verdict, body) VALUES (?,?,?,?,?,?,?,?)",
            (*columns, msgspec.json.encode(result)),
        )

    def remember_command(self, command_id: str) -> bool:
        """False if it has been seen before."""
        return self.change("INSERT OR IGNORE INTO commands VALUES (?)", [(command_id,)]) == 1

    def damaged_files(self) -> list[Path]:
        return sorted(self.path.parent.glob("damaged-*.sqlite"))

    def replace_damaged(self) -> None:
        """Keep the file under another name, and carry on in a new one with the results that can still be read."""
        kept = self.path.with_name(f"damaged-{utc_text().replace(':', '')}.sqlite")
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{kept}{suffix}")
        with suppress(AttributeError, sqlite3.Error):  # it may never have opened
            self.close()
        self._open()
        with self.database, suppress(sqlite3.Error), closing(read_database(kept)) as old:
            old.execute("PRAGMA writable_schema = ON")  # lets a file that was cut short be read
            for number in range(1, kept.stat().st_size // 300):  # no result is smaller
                with suppress(sqlite3.Error, TypeError, ValueError, msgspec.DecodeError):
                    if not (row := old.execute("SELECT body FROM results WHERE number = ?", (number,)).fetchone()):
                        break
                    (body,) = row
                    self.add_result(msgspec.json.decode(body, type=Result))

    @property
    def _home(self) -> str:
        return f"{self.station} {self._board} {self.path.stat().st_ino}"

    def _open(self) -> None:
        self.database = open_database(self.path, SCHEMA)
        self.database.execute("PRAGMA wal_autocheckpoint = 3000")
        if self.path.stat().st_size < CHECKED_BYTES and (problem := self.value("PRAGMA quick_check(1)")) != "ok":
            error = sqlite3.DatabaseError(problem)
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error
        if self.value("SELECT home FROM journals ORDER BY number DESC LIMIT 1") != self._home:
            self.begin_new_journal()
