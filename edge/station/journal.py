"""The station's record: the open test, every hit and every result. One thread uses it."""

import uuid
from pathlib import Path
from typing import Any

import msgspec

from edge.database import open_database
from edge.messages import Result, ResultHit, Source
from edge.raw_hits import RawHit

SCHEMA = """
CREATE TABLE journals (number INTEGER PRIMARY KEY, id TEXT NOT NULL, last_seq INTEGER NOT NULL DEFAULT 0);
CREATE TABLE open_test (body BLOB NOT NULL);
CREATE TABLE commands (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE hits (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, body BLOB NOT NULL);
CREATE TABLE results (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, sent INTEGER NOT NULL DEFAULT 0, body BLOB NOT NULL
);
CREATE INDEX results_waiting ON results (number) WHERE NOT sent
"""


class Unfinished(msgspec.Struct):
    """Enough of the open test to close it after a restart."""

    specimen: str
    source: Source
    model: str | None
    hits: list[ResultHit]


class Journal:
    """Writes take effect together, at the end of a `with journal.database:` block."""

    def __init__(self, state_dir: Path) -> None:
        self.database = open_database(state_dir / "journal.sqlite", SCHEMA)
        if not self._value("SELECT count(*) FROM journals"):
            with self.database:
                self.database.execute("INSERT INTO journals (id) VALUES (?)", (uuid.uuid4().hex,))

    def close(self) -> None:
        self.database.close()

    def position(self) -> tuple[str, int]:
        """The journal's ID, and the sequence number of its last result."""
        return self.database.execute("SELECT id, last_seq FROM journals ORDER BY number DESC LIMIT 1").fetchone()

    def unfinished(self) -> Unfinished | None:
        body = self._value("SELECT body FROM open_test")
        return body and msgspec.json.decode(body, type=Unfinished)

    def set_unfinished(self, test: Unfinished | None) -> None:
        self.database.execute("DELETE FROM open_test")
        if test:
            self.database.execute("INSERT INTO open_test VALUES (?)", (msgspec.json.encode(test),))

    def add_hit(self, hit: RawHit) -> None:
        self.database.execute("INSERT INTO hits (id, body) VALUES (?, ?)", (hit.report.id, hit.encode()))

    def add_result(self, result: Result) -> None:
        self.database.execute("UPDATE journals SET last_seq = ? WHERE id = ?", (result.seq, result.journal))
        self.database.execute("INSERT INTO results (id, body) VALUES (?, ?)", (result.id, msgspec.json.encode(result)))

    def remember_command(self, command_id: str) -> bool:
        """False if it has been seen before."""
        with self.database:
            return self.database.execute("INSERT OR IGNORE INTO commands VALUES (?)", (command_id,)).rowcount == 1

    def waiting(self, limit: int) -> list[tuple[str, bytes]]:
        query = "SELECT id, body FROM results WHERE NOT sent ORDER BY number LIMIT ?"
        return self.database.execute(query, (limit,)).fetchall()

    def backlog(self) -> int:
        return self._value("SELECT count(*) FROM results WHERE NOT sent")

    def mark_sent(self, result_ids: list[str]) -> None:
        with self.database:
            self.database.executemany("UPDATE results SET sent = 1 WHERE id = ?", zip(result_ids))

    def _value(self, query: str, *values: object) -> Any:
        row = self.database.execute(query, values).fetchone()
        return row and row[0]
