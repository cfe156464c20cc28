"""Puts what stations send into the store, once each, and works out what is still missing."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import get_args

from edge.plant.store.derived import mark_stale, refresh_stale
from edge.plant.store.events import events_after_mark
from edge.plant.store.model_names import note_model_use
from edge.plant.store.records import DAMAGED
from edge.plant.store.store import Store
from edge.protocol.messages import Receipt, Result, Status, utc_text
from edge.protocol.parcels import Chunk
from edge.protocol.raw_hits import RawHit
from edge.protocol.specimen_ids import composed, specimen_key
from models.documents import sync_folder, write_durably
from models.impact.grader import Grader
from models.impact.verdict import Verdict

log = logging.getLogger(__name__)
# These keep a receipt within a small MQTT packet. The next receipt asks for the rest.
GAPS_IN_A_RECEIPT, PARCELS_IN_A_RECEIPT, EVENTS_IN_A_RECEIPT = 20, 40, 100
SEQS_AT_ONCE = 20_000  # so that checking a long journal does not hold up other stations
# With a status every 2 s, this reads back 170,000 of a station's tests a day.
CHECKED_AT_ONCE = 4
_WANT = "INSERT OR IGNORE INTO wanted (station, kind, name) VALUES (?, ?, ?)"
_NEWEST = "9999", 0  # a time and number beyond any result's


class Intake:
    """The collector's writes. They are committed at the end of a `with intake.transaction():` block."""

    def __init__(self, store: Store) -> None:
        self._store, self._execute = store, store.database.execute
        self._checked_to: dict[str, tuple[str, int]] = {}
        self._reported: set[str] = set()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._store.database:
            yield
            refresh_stale(self._store.database)  # once for each ID, however many of its results came

    def add_result(self, result: Result, body: bytes) -> None:
        """Store a result once. Results are told apart by ID, since a restored card repeats its numbers."""
        place = (result.station, result.journal, result.seq)
        row = (
            *place,
            result.id,
            composed(result.specimen),
            result.verdict,
            result.time,
            body,
            specimen_key(result.specimen),
        )
        columns = "station, journal, seq, id, specimen, verdict, time, body, key"
        if not self._execute(f"INSERT OR IGNORE INTO results ({columns}) VALUES (?,?,?,?,?,?,?,?,?)", row).rowcount:
            own = "WHERE id = ? AND station = ?"
            if next(self._store.numbered_results(own, result.id, result.station))[1].reason_code == DAMAGED.code:
                self._execute(f"UPDATE results SET body = ? {own}", (body, result.id, result.station))
                mark_stale(self._store.database, result.specimen)
                self._want_parcels(result)
            return
        sharing = self._execute("SELECT count(*) FROM results WHERE station = ? AND journal = ? AND seq = ?", place)
        self._note_journal(*place, stored=1, forked=sharing.fetchone()[0] > 1)
        self._tally(result)
        note_model_use(self._store.database, result.model, result.time if result.clock_synchronised else utc_text())
        mark_stale(self._store.database, result.specimen)
        self._want_parcels(result)

    def add_status(self, status: Status, body: bytes, retained: bool = False) -> Receipt | None:
        """Store a status, and return what to ask of its station."""
        # What the broker had retained is no sign of life: it leaves `seen` alone, or is dated by its own time.
        seen = min(utc_text(), utc_text(datetime.fromisoformat(status.time) if retained and status.time else None))
        self._execute(
            "INSERT INTO stations VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET status = ?3, seen = iif(?4, seen, ?2)",
            (status.station, seen, body, retained),
        )
        note_model_use(self._store.database, status.model, seen)
        if not status.online:
            return None
        for journal, last_seq in status.journals.items():
            self._note_journal(status.station, journal, last_seq, stored=0, forked=False)
        self._want_model(status.station, status.model)
        forked = self._execute("SELECT id FROM journals WHERE station = ? AND forked", (status.station,))
        # While there is a backlog, a gap may only be a result that has not been sent yet.
        journals = {} if status.backlog else status.journals
        gaps = [gap for journal in journals.items() for gap in self._gaps(status.station, *journal)]
        damaged, mark = self._check_some(status.station), status.holds_read
        return Receipt(
            as_of=status.time,
            gaps=[*damaged, *gaps][:GAPS_IN_A_RECEIPT],
            wanted_hits=self._wanted(status.station, "hit"),
            wanted_models=self._wanted(status.station, "model"),
            forked_journals=[journal for (journal,) in forked.fetchall() if journal in status.journals],
            events=[] if mark is None else events_after_mark(self._store.database, mark, EVENTS_IN_A_RECEIPT),
            holds_after=mark,
        )

    def add_parcel(self, station: str, chunk: Chunk, content: bytes) -> None:
        """Store a raw hit or a model. Raises ValueError if it is not what it claims to be."""
        if content and chunk.kind == "hit":
            raw = RawHit.decode(content)
            if (raw.report.station, raw.report.id) != (station, chunk.name):
                raise ValueError("the hit is another station's, or has another ID")
            if not self._store.hit(station, chunk.name):
                keep_file(self._store.hit_path(station, chunk.name), content)
        elif content:
            if Grader(content).name != chunk.name:
                raise ValueError("the model does not have the name that it came under")
            if not self._store.grader(chunk.name):
                keep_file(self._store.model_path(chunk.name), content)
        self._execute("DELETE FROM wanted WHERE station = ? AND name = ?", (station, chunk.name))

    def count_skipped(self, reason: str, detail: str) -> None:
        upsert = "INSERT INTO skipped VALUES (?1, 1, ?2) ON CONFLICT DO UPDATE SET count = count + 1, latest = ?2"
        self._execute(upsert, (reason, f"{utc_text()} {detail[:300]}"))

    def _tally(self, result: Result) -> None:
        speed = result.wave_speed_ratio if result.verdict == "pass" else None
        counts = [*(result.verdict == verdict for verdict in get_args(Verdict)), speed or 0, speed is not None]
        self._execute(
            "INSERT INTO days VALUES (date(?1, 'localtime'), ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET "
            "passed = passed + ?3, rejected = rejected + ?4, reviewed = reviewed + ?5, ungraded = ungraded + ?6, "
            "speed_sum = speed_sum + ?7, speed_count = speed_count + ?8",
            (result.time, result.station, *counts),
        )

    def _note_journal(self, station: str, journal: str, seq: int, stored: int, forked: bool) -> None:
        self._execute(
            "INSERT INTO journals (station, id, last_seq, stored, forked) VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT "
            "DO UPDATE SET last_seq = max(last_seq, ?3), stored = stored + ?4, forked = max(forked, ?5)",
            (station, journal, seq, stored, forked),
        )

    def _gaps(self, station: str, journal: str, last_seq: int) -> list[tuple[str, int, int]]:
        """The runs of results that the store lacks. `whole_to` remembers how far there are none."""
        key = (station, journal)
        (whole_to,) = self._execute("SELECT whole_to FROM journals WHERE station = ? AND id = ?", key).fetchone()
        end = min(last_seq, whole_to + SEQS_AT_ONCE)
        if end <= whole_to:
            return []
        query = "SELECT DISTINCT seq FROM results WHERE station = ? AND journal = ? AND seq > ? AND seq <= ? ORDER BY 1"
        held = [seq for (seq,) in self._execute(query, (*key, whole_to, end))]
        gaps = [(journal, a + 1, b - 1) for a, b in zip([whole_to, *held], [*held, end + 1], strict=True) if b > a + 1]
        whole_to = gaps[0][1] - 1 if gaps else end
        self._execute("UPDATE journals SET whole_to = ? WHERE station = ? AND id = ?", (whole_to, *key))
        return gaps

    def _check_some(self, station: str) -> list[tuple[str, int, int]]:
        """Read a few tests back, newest first and round and round. Ask for files that are damaged or gone.

        Returns the damaged results, as gaps.
        """
        store, gaps = self._store, []
        older = "WHERE station = ? AND (time, number) < (?, ?) ORDER BY time DESC, number DESC LIMIT ?"
        rows = list(store.numbered_results(older, station, *self._checked_to.pop(station, _NEWEST), CHECKED_AT_ONCE))
        if len(rows) == CHECKED_AT_ONCE:
            self._checked_to[station] = rows[-1][1].time, rows[-1][0]
        for _, result in rows:
            if result.reason_code == DAMAGED.code:
                gaps.append((result.journal, result.seq, result.seq))
            for hit in result.hits:
                if not store.hit(station, hit.id):
                    self._execute(_WANT, (station, "hit", hit.id))
        for name in {result.model for _, result in rows}:
            if name and not store.grader(name):
                self._execute(_WANT, (station, "model", name))
        for damage in store.damaged - self._reported:
            log.warning("The %s is damaged. Its station is asked for it again.", damage)
        self._reported |= store.damaged
        return gaps

    def _want_parcels(self, result: Result) -> None:
        self._want_model(result.station, result.model)
        for hit in result.hits:
            if not self._store.hit_path(result.station, hit.id).exists():
                self._execute(_WANT, (result.station, "hit", hit.id))

    def _want_model(self, station: str, name: str | None) -> None:
        if name and not self._store.model_path(name).exists():
            self._execute(_WANT, (station, "model", name))

    def _wanted(self, station: str, kind: str) -> list[str]:
        query = "SELECT name FROM wanted WHERE station = ? AND kind = ? ORDER BY number LIMIT ?"
        return [name for (name,) in self._execute(query, (station, kind, PARCELS_IN_A_RECEIPT))]


def ask_again(read: Store) -> None:
    """Have the collector ask at once for the hits that a reader found damaged, and not only when it gets to them."""
    # An older store is read through a query-only copy. Writing to it would upgrade it under its running collector.
    if read.damaged_hits and not read.database.execute("PRAGMA query_only").fetchone()[0]:
        # A store that cannot be written, such as a backup, has no collector.
        with suppress(sqlite3.Error), closing(Store.for_writing(read.folder)) as store, store.database:
            store.database.executemany(_WANT, [(station, "hit", name) for station, name in read.damaged_hits])


def keep_file(path: Path, content: bytes) -> None:
    for folder in (path.parent.parent, path.parent):
        if not folder.exists():
            folder.mkdir()
            sync_folder(folder.parent)
    write_durably(path, content)
