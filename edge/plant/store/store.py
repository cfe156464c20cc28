"""Opens the plant's record and reads it: results and findings in SQLite, and raw hits and models as files."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from edge.plant.store.findings import Finding, findings_of
from edge.plant.store.migrations import STEPS
from edge.protocol.messages import Result, Status
from edge.protocol.migrations import decode_result
from edge.protocol.raw_hits import RawHit
from edge.protocol.retests import composed, in_order
from edge.runtime.database import open_database, read_database
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.reasons import Reason

FILE_NAME = "store.sqlite"
DAMAGED = Reason("damaged_record", "its stored record is damaged")
_SPELT_AS = "specimen IN (SELECT value FROM json_each(?))"
_COLUMNS = ["station", "id", "journal", "seq", "specimen", "verdict", "time"]
# A model is read afresh each time, so that damage is seen, but parsed only once.
_parse_model = lru_cache(maxsize=4)(Grader)


class Store:
    """One connection to the record. Whatever is found damaged is treated as missing, and named in `damaged`."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database
        self.damaged: set[str] = set()
        self.damaged_hits: set[tuple[str, str]] = set()
        database.create_function("composed", 1, composed, deterministic=True)

    @classmethod
    def for_writing(cls, folder: Path) -> "Store":
        return cls(folder, open_database(folder / FILE_NAME, *STEPS))

    @classmethod
    def for_reading(cls, folder: Path) -> "Store":
        return cls(folder, read_database(folder / FILE_NAME, *STEPS))

    def close(self) -> None:
        self.database.close()

    def numbered_results(self, clauses: str, *values: object) -> Iterator[tuple[int, Result]]:
        """The results that SQL clauses choose. A damaged one keeps its place and verdict, so no reject is hidden."""
        query = f"SELECT number, CAST(body AS BLOB), {', '.join(_COLUMNS)} FROM results {clauses}"
        for number, body, *columns in self.database.execute(query, values):
            try:
                result = decode_result(body)
            except ValueError:
                result = _stand_in(dict(zip(_COLUMNS, columns, strict=True)))
                self.damaged.add(f"result {result.id} of {result.specimen!r}")
            yield number, result

    def results_of(self, specimen: str) -> list[Result]:
        """One ID's results, in the order of the tests."""
        rows = self.numbered_results(f"WHERE {_SPELT_AS} ORDER BY number", self._spellings(specimen))
        return in_order([result for _, result in rows])

    def results_by_specimen(self) -> Iterator[list[Result]]:
        stored = self.database.execute("SELECT DISTINCT specimen FROM results ORDER BY specimen")
        names = {composed(name): name for (name,) in stored}
        return (self.results_of(names[name]) for name in sorted(names))

    def findings(self, block: list[Result]) -> list[Finding]:
        return findings_of(self.database, block)

    def label_of(self, block: list[Result]) -> str | None:
        """The block's finding, unless it has none or that was withdrawn."""
        return found[-1].label or None if (found := self.findings(block)) else None

    def _spellings(self, specimen: str) -> str:
        """The value for _SPELT_AS that matches this ID, however it was composed."""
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

    def stations_with_journals(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT DISTINCT station FROM journals")]

    def skipped_messages(self) -> list[tuple[str, int, str]]:
        return self.database.execute("SELECT reason, count, latest FROM skipped").fetchall()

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
    return msgspec.convert(columns | unknown | assumed | {"reason": DAMAGED.text, "reason_code": DAMAGED.code}, Result)
