"""The station's faults and warnings, and the status that reports them."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from edge.protocol.messages import Status, utc_text
from edge.runtime.database import is_damage
from edge.station.grading.examiner import Examiner
from edge.station.inputs.feed import Feed
from edge.station.journal.journal import Journal
from edge.station.journal.pruning import Pruner
from edge.station.uplink.uplink import Uplink

log = logging.getLogger(__name__)
STATUS_EVERY_S = 2.0
# A write that fails is tried again at every tick, so the fault stands until none has failed for this long.
JOURNAL_FAULT_S = 3.0


class StatusReporter:
    def __init__(self, journal: Journal, pruner: Pruner, link: Uplink, feed: Feed, examiner: Examiner) -> None:
        self._journal, self._pruner, self._link, self._feed, self._examiner = journal, pruner, link, feed, examiner
        self._damaged_files = journal.damaged_files()
        self._last_error: tuple[sqlite3.Error | None, float] = None, 0
        self._faults: list[str] = []
        self._warnings: list[str] = []
        self.status_due_s = 0.0

    @contextmanager
    def using_journal(self) -> Iterator[None]:
        """A failure of the journal becomes a fault, and the station goes on."""
        try:
            yield
        except sqlite3.Error as error:
            self._last_error = error, time.monotonic()
            if is_damage(error):
                self._journal.replace_damaged()
                self._link.connection.renew()  # so that sending starts afresh
                self._damaged_files = self._journal.damaged_files()

    def is_progressing(self) -> bool:
        # A restart may cure a journal that fails, but not a full disk, and it would lose what is unwritten.
        error = self._journal_error
        return self._feed.is_progressing() and (not error or error.sqlite_errorcode == sqlite3.SQLITE_FULL)

    def is_faulty(self, *others: str | None) -> bool:
        faults = [fault for fault in (self._feed.fault, *others) if fault]
        if error := self._journal_error:
            faults.append(f"The journal cannot be written: {error}. Free some disk, or replace the card.")
        for path in self._damaged_files:
            faults.append(
                f"The journal was damaged, and is kept as {path}. Nothing passes until that file is moved away."
            )
        if faults != self._faults:
            log.log(logging.ERROR if faults else logging.INFO, "%s", " ".join(faults) or "The fault has cleared.")
            self._faults, self.status_due_s = faults, 0
        return bool(faults)

    def report(self, token: str, model_alarm: str | None, release: int) -> None:
        """Tidy the journal, and publish the status."""
        self.status_due_s = time.monotonic() + STATUS_EVERY_S
        self._damaged_files = self._journal.damaged_files()
        journals, backlog, warnings = {}, 0, self._warnings
        with self.using_journal():
            self._pruner.prune()
            self._link.uplink.write_outcomes()
            self._journal.checkpoint()
        with self.using_journal():
            journals, backlog = self._journal.positions(), self._link.uplink.backlog
            warnings = list(filter(None, [model_alarm, self._pruner.warning, *self._link.warnings]))
        for warning in set(warnings) - set(self._warnings):
            log.warning("%s", warning)
        self._warnings = warnings
        test, health = self._examiner.sequencer.test, self._examiner.health
        status = Status(
            station=self._journal.station,
            online=True,
            model=self._examiner.model_name,
            release=release,
            time=utc_text(),
            token=token,
            specimen=test.specimen if test else None,
            faults=self._faults,
            warnings=warnings,
            journals=journals,
            backlog=backlog,
            disk_free_bytes=self._pruner.free_bytes,
            raw_hit_bytes=self._pruner.raw_hit_bytes,
            unassigned_hits=health.roles["unassigned"],
            refused_hits=health.roles["refused"],
            dropped_hits=self._feed.dropped,
            overruns=self._feed.overruns,
            sensors=health.sensors,
        )
        self._link.publish(status)

    @property
    def _journal_error(self) -> sqlite3.Error | None:
        error, at_s = self._last_error
        return error if time.monotonic() - at_s < JOURNAL_FAULT_S else None
