"""The plant's record: results in SQLite, and raw hits and models as files beside it."""

import hashlib
import sqlite3
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from edge.database import open_database, read_database
from edge.messages import Result, Status
from edge.raw_hits import RawHit
from models.impact.grader import Grader

FILE_NAME = "store.sqlite"
SCHEMA = """
CREATE TABLE results (
    number INTEGER PRIMARY KEY, station TEXT NOT NULL, id TEXT NOT NULL, journal TEXT NOT NULL, seq INTEGER NOT NULL,
    specimen TEXT NOT NULL, verdict TEXT NOT NULL, time TEXT NOT NULL, body BLOB NOT NULL, UNIQUE (id, station)
);
CREATE INDEX results_by_seq ON results (station, journal, seq);
CREATE INDEX results_by_specimen ON results (specimen, time);
CREATE INDEX results_by_time ON results (time);
CREATE INDEX results_by_verdict_time ON results (verdict, time);
CREATE INDEX results_by_station_time ON results (station, time);
CREATE INDEX results_by_station_verdict_time ON results (station, verdict, time);
CREATE INDEX results_for_search ON results (specimen COLLATE NOCASE, time, verdict, station);
CREATE TABLE days (
    day TEXT NOT NULL, station TEXT NOT NULL, passed INTEGER NOT NULL, rejected INTEGER NOT NULL,
    reviewed INTEGER NOT NULL, ungraded INTEGER NOT NULL, speed_sum REAL NOT NULL, speed_count INTEGER NOT NULL,
    PRIMARY KEY (day, station)
) WITHOUT ROWID;
CREATE TABLE journals (
    station TEXT NOT NULL, id TEXT NOT NULL, last_seq INTEGER NOT NULL DEFAULT 0, whole_to INTEGER NOT NULL DEFAULT 0,
    stored INTEGER NOT NULL DEFAULT 0, forked INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (station, id)
) WITHOUT ROWID;
CREATE TABLE wanted (number INTEGER PRIMARY KEY, station TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL);
CREATE UNIQUE INDEX wanted_by_name ON wanted (station, name);
CREATE INDEX wanted_in_order ON wanted (station, kind, number);
CREATE TABLE stations (name TEXT PRIMARY KEY, seen TEXT NOT NULL, status BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE skipped (reason TEXT PRIMARY KEY, count INTEGER NOT NULL, latest TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE labels (
    number INTEGER PRIMARY KEY, specimen TEXT NOT NULL, result TEXT NOT NULL, label TEXT NOT NULL,
    file TEXT NOT NULL, time TEXT NOT NULL
);
CREATE INDEX labels_by_specimen ON labels (specimen)
"""
# A model never changes under its name.
_load_model = lru_cache(maxsize=4)(Grader.load)
_RESULT = msgspec.json.Decoder(Result)


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database

    @classmethod
    def for_writing(cls, folder: Path) -> "Store":
        return cls(folder, open_database(folder / FILE_NAME, SCHEMA))

    @classmethod
    def for_reading(cls, folder: Path) -> "Store":
        return cls(folder, read_database(folder / FILE_NAME))

    def close(self) -> None:
        self.database.close()

    def results(self, clauses: str, *values: object) -> Iterator[Result]:
        return (
            _RESULT.decode(body) for (body,) in self.database.execute(f"SELECT body FROM results {clauses}", values)
        )

    def results_of(self, specimen: str) -> list[Result]:
        return list(self.results("WHERE specimen = ? ORDER BY time, number", specimen))

    def statuses(self) -> list[tuple[Status, str]]:
        """Each station's last status, and when it arrived."""
        rows = self.database.execute("SELECT status, seen FROM stations ORDER BY name")
        return [(msgspec.json.decode(status, type=Status), seen) for status, seen in rows]

    def hit_path(self, station: str, hit_id: str) -> Path:
        # Hashed, since the names come from the network.
        name = hashlib.sha256(f"{station}/{hit_id}".encode()).hexdigest()[:32]
        return self.folder / "hits" / name[:2] / f"{name}.hit"

    def model_path(self, name: str) -> Path:
        return self.folder / "models" / f"{name}.json"

    def raw_hit(self, station: str, hit_id: str) -> RawHit | None:
        path = self.hit_path(station, hit_id)
        return RawHit.decode(path.read_bytes()) if path.exists() else None

    def grader(self, name: str | None) -> Grader | None:
        return _load_model(self.model_path(name)) if name and self.model_path(name).exists() else None
