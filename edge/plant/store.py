"""The plant's record: results in SQLite, and raw hits and models as files beside it."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from edge.protocol.messages import Result, Status
from edge.protocol.raw_hits import RawHit
from edge.protocol.retests import composed, in_order
from edge.runtime.database import open_database, read_database
from models.impact.grader import Grader
from models.impact.hit import Hit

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
DAMAGED = "its stored record is damaged"
SPELT_AS = "specimen IN (SELECT value FROM json_each(?))"
_RESULT = msgspec.json.Decoder(Result)
_COLUMNS = ["station", "id", "journal", "seq", "specimen", "verdict", "time"]
# A model is read afresh each time, so that damage is seen, but parsed only once.
_parse_model = lru_cache(maxsize=4)(Grader)


class Store:
    """Whatever is found damaged is treated as missing, and named in `damaged`."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database
        self.damaged: set[str] = set()
        self.damaged_hits: set[tuple[str, str]] = set()
        database.create_function("composed", 1, composed, deterministic=True)

    @classmethod
    def for_writing(cls, folder: Path) -> "Store":
        return cls(folder, open_database(folder / FILE_NAME, SCHEMA))

    @classmethod
    def for_reading(cls, folder: Path) -> "Store":
        return cls(folder, read_database(folder / FILE_NAME))

    def close(self) -> None:
        self.database.close()

    def numbered_results(self, clauses: str, *values: object) -> Iterator[tuple[int, Result]]:
        """A damaged result keeps its place and verdict, so that a reject is never hidden. Its reason is DAMAGED."""
        query = f"SELECT number, CAST(body AS BLOB), {', '.join(_COLUMNS)} FROM results {clauses}"
        for number, body, *columns in self.database.execute(query, values):
            try:
                result = _RESULT.decode(body)
            except ValueError:
                result = _stand_in(dict(zip(_COLUMNS, columns, strict=True)))
                self.damaged.add(f"result {result.id} of {result.specimen!r}")
            yield number, result

    def results(self, clauses: str, *values: object) -> Iterator[Result]:
        return (result for _, result in self.numbered_results(clauses, *values))

    def results_of(self, specimen: str) -> list[Result]:
        """In the order of the tests."""
        return in_order(list(self.results(f"WHERE {SPELT_AS} ORDER BY number", self.spellings(specimen))))

    def results_by_specimen(self) -> Iterator[list[Result]]:
        stored = self.database.execute("SELECT DISTINCT specimen FROM results ORDER BY specimen")
        names = {composed(name): name for (name,) in stored}
        return (self.results_of(names[name]) for name in sorted(names))

    def spellings(self, specimen: str) -> str:
        """The value for SPELT_AS that matches this ID, however it was composed."""
        name = composed(specimen)
        others = [] if specimen.isascii() else self.uncomposed.get(name, [])
        return msgspec.json.encode([name, *others]).decode()

    @cached_property
    def uncomposed(self) -> dict[str, list[str]]:
        """The other spellings under which an earlier version stored IDs. Finding them reads a whole index."""
        found = defaultdict(list)
        query = "SELECT DISTINCT specimen FROM results WHERE length(specimen) < length(CAST(specimen AS BLOB))"
        for (specimen,) in self.database.execute(query):
            if specimen != composed(specimen):
                found[composed(specimen)].append(specimen)
        return found

    def statuses(self) -> list[tuple[Status, str]]:
        """Each station's last status, and when it arrived."""
        found = []
        for status, seen in self.database.execute("SELECT CAST(status AS BLOB), seen FROM stations ORDER BY name"):
            with suppress(ValueError):  # the station's next status replaces a damaged one
                found.append((msgspec.json.decode(status, type=Status), seen))
        return found

    def hit_path(self, station: str, hit_id: str) -> Path:
        # Hashed, since the names come from the network.
        name = hashlib.sha256(f"{station}/{hit_id}".encode()).hexdigest()[:32]
        return self.folder / "hits" / name[:2] / f"{name}.hit"

    def model_path(self, name: str) -> Path:
        return self.folder / "models" / f"{name}.json"

    def hit(self, station: str, hit_id: str) -> Hit | None:
        if (path := self.hit_path(station, hit_id)).exists():
            with suppress(OSError, ValueError):
                return RawHit.decode(path.read_bytes()).hit()
            self.damaged_hits.add((station, hit_id))
            self.damaged.add(f"hit {hit_id!r} in {path.relative_to(self.folder)}")
        return None

    def grader(self, name: str | None) -> Grader | None:
        if name and (path := self.model_path(name)).exists():
            with suppress(OSError, ValueError):
                if (grader := _parse_model(path.read_bytes())).name == name:
                    return grader
            self.damaged.add(f"model {name} in {path.relative_to(self.folder)}")
        return None


def _stand_in(columns: dict[str, object]) -> Result:
    unknown = dict.fromkeys(["label", "posterior", "model"]) | dict.fromkeys(["attempt", "hits_per_test"], 0)
    assumed = {"clock_synchronised": False, "rejected_before": False, "source": "live", "hits": []}
    return msgspec.convert(columns | unknown | assumed | {"reason": DAMAGED}, Result)
