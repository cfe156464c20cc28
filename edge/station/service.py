"""The station's one working thread, which ties the feed, the journal, the lamps and the broker together."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from edge.broker import Acknowledged, BrokerEvent, Connected, Received
from edge.inbox import Inbox
from edge.locking import locked
from edge.messages import Ack, Command, HitReport, Result, Status, utc_text
from edge.notify import Notifier
from edge.station.commands import CommandGate
from edge.station.config import Config
from edge.station.control import ControlSocket
from edge.station.examiner import Examiner, Outcome
from edge.station.feed import Feed, Struck
from edge.station.ids import request_for
from edge.station.journal import Journal, is_damage
from edge.station.link import Link
from edge.station.panel import Panel, Signals
from edge.station.pruning import Pruner
from edge.station.scanning import Scanned, Scanning
from edge.station.sequencer import Cancel
from edge.station.shelf import Shelf
from edge.station.updater import Updater
from hw.host import Host

log = logging.getLogger(__name__)
TICK_S = 0.05
STATUS_EVERY_S = 2.0
# A write that fails is tried again at every tick, so the fault stands until none has failed for this long.
JOURNAL_FAULT_S = 3.0
# Makes the feed, given a function that wakes the station.
FeedOpener = Callable[[Callable[[], None]], Feed]
Arrival = BrokerEvent | Scanned | Command


class Station:
    def __init__(self, config: Config, host: Host, open_feed: FeedOpener) -> None:
        self._config, self._host = config, host
        self._inbox: Inbox[tuple[int, Arrival]] = Inbox()
        self._signals = Signals(config.pass_pulse_s)
        self._status_due_s = 0.0
        self._journal_error: tuple[sqlite3.Error, float] | None = None
        self._faults: list[str] = []
        self._warnings: list[str] = []
        with ExitStack() as opened:
            opened.enter_context(locked(config.state_dir, "station"))
            self._panel = opened.enter_context(closing(Panel(host, config)))  # first, to clear a pass left by a crash
            shelf = Shelf(config.state_dir, config.model)
            if grader := next(shelf.usable(), None):
                shelf.keep(grader)
            self._feed = opened.enter_context(closing(open_feed(self._inbox.wake)))
            self._journal = opened.enter_context(
                closing(Journal(config.state_dir, config.station, host.serial_number()))
            )
            self._damaged_files = self._journal.damaged_files()
            self._pruner = Pruner(self._journal, config.raw_hits_mib)
            self._examiner = Examiner(config, host, self._journal, self._feed.source, grader)
            self._gate = CommandGate(self._journal.remember_command)
            self._control = opened.enter_context(closing(ControlSocket(config.state_dir, self._arrive)))
            self._scanning = None
            if config.ids.scanner:
                self._scanning = opened.enter_context(closing(Scanning(host, config.ids.scanner, self._arrive)))
            link = Link(config, self._journal, shelf, self._arrive, lambda: self._examiner.model_name)
            self._link = opened.enter_context(closing(link))
            self._updater = opened.enter_context(closing(Updater(config, shelf, link, self._feed, self._examiner)))
            opened.callback(self._panel.show, set())
            self._resources = opened.pop_all()

    def run(self, stop: threading.Event) -> None:
        notifier = Notifier()
        with self._resources:
            notifier.send("READY=1")
            log.info("%s is ready, with model %s.", self._config.station, self._examiner.model_name)
            while not stop.is_set():
                self._inbox.wait(0 if self._feed.playing and not self._examiner.is_behind else TICK_S)
                self._step()
                # A restart may cure a journal that fails, but not a full disk, and would lose what is unwritten.
                error = self._journal_problem
                if self._feed.is_progressing() and (not error or error.sqlite_errorcode == sqlite3.SQLITE_FULL):
                    notifier.feed_watchdog()
            notifier.send("STOPPING=1")
            with self._using_journal():
                self._link.uplink.write_outcomes()

    def _arrive(self, arrival: Arrival) -> None:
        # paho reports an acknowledgement while it holds the lock that publishing needs, so that must never wait.
        self._inbox.put((self._host.now_ns(), arrival), may_wait=not isinstance(arrival, Acknowledged))

    def _step(self) -> None:
        examiner = self._examiner
        # While the journal fails, hits wait in the feed's bounded queue.
        events, settled_ns = ([], 0) if examiner.is_behind else self._feed.take(examiner.sequencer.test is not None)
        # Taken after the blows, so that every ID that came before one of them is in hand.
        for at_ns, arrival in self._inbox.take():
            with self._using_journal():
                self._handle(at_ns, arrival)
        self._show_lamps()  # before any slow work, so that a blow or a scan clears a pass at once
        with self._using_journal():
            for event in events:
                examiner.strike(event) if isinstance(event, Struck) else examiner.sequencer.request(event)
            examiner.advance(settled_ns)
            for outcome in examiner.commit():
                self._announce(outcome)
        self._show_lamps()
        if 0 < settled_ns <= self._feed.last_blow_ns:
            return  # a hit is being recorded, and chores must not be in its way
        with self._using_journal():
            self._link.pump()
        self._updater.pump()
        if time.monotonic() >= self._status_due_s:
            self._publish_status()

    @contextmanager
    def _using_journal(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            self._journal_error = error, time.monotonic()
            if is_damage(error):
                self._journal.replace_damaged()
                self._link.connection.renew()  # so that sending starts afresh
                self._damaged_files = self._journal.damaged_files()

    @property
    def _journal_problem(self) -> sqlite3.Error | None:
        error, at_s = self._journal_error or (None, 0)
        return error if time.monotonic() - at_s < JOURNAL_FAULT_S else None

    def _handle(self, at_ns: int, arrival: Arrival) -> None:
        match arrival:
            case Received() if arrival.topic == self._link.topic("command"):
                admitted = self._gate.admit(arrival)
                self._announce(admitted) if isinstance(admitted, Ack) else self._handle(at_ns, admitted)
            case Command() if self._feed.playing:
                self._announce(Ack(id=arrival.id, accepted=False, reason="busy: a replay is playing"))
            case Command(action="cancel"):
                self._signals.disturb(at_ns)
                self._examiner.sequencer.request(Cancel(at_ns, "cancelled", arrival.id))
            case Command():
                self._identify(at_ns, arrival.specimen, arrival.id)
            case Scanned(code):
                self._identify(at_ns, code, None)
            case _:
                if isinstance(arrival, Connected):
                    self._gate.forget_tokens()
                    self._status_due_s = 0
                self._updater.handle(arrival)
                self._link.handle(arrival)

    def _identify(self, at_ns: int, code: str | None, command_id: str | None) -> None:
        request = request_for(at_ns, code, self._config.ids.pattern, command_id)
        self._signals.disturb(at_ns)
        self._examiner.sequencer.request(request)
        if isinstance(request, Cancel):
            log.warning("No test was opened: %s", request.reason)
            self._signals.hit("refused", at_ns, at_ns)
            self._announce(Ack(id=command_id, accepted=False, reason=request.reason))

    def _announce(self, outcome: Outcome) -> None:
        self._link.publish(outcome)
        cause_ns, now_ns = self._examiner.last_active_ns, self._host.now_ns()
        match outcome:
            case Result(reason=reason):
                self._signals.verdict(outcome.verdict, cause_ns, now_ns)
                log.info("%r: %s%s", outcome.specimen, outcome.verdict, f" ({reason})" if reason else "")
            case HitReport():
                self._signals.hit(outcome.role, cause_ns, now_ns)
                if outcome.role in ("refused", "unassigned"):
                    log.warning("Hit %s: %s", outcome.role, outcome.refusal or "no ID is open")
            case Ack():
                self._control.answer(outcome)

    def _show_lamps(self) -> None:
        problem = self._journal_problem
        found = [
            self._feed.fault,
            self._scanning.fault if self._scanning else None,
            f"The journal cannot be written: {problem}. Free some disk, or replace the card." if problem else None,
            *(
                f"The journal was damaged, and is kept as {path}. Move that file away to clear this."
                for path in self._damaged_files
            ),
        ]
        if (faults := list(filter(None, found))) != self._faults:
            log.log(logging.ERROR if faults else logging.INFO, "%s", " ".join(faults) or "The fault has cleared.")
            self._faults, self._status_due_s = faults, 0
        self._signals.disturb(self._feed.last_blow_ns)
        is_open = self._examiner.sequencer.test is not None
        self._panel.show(self._signals.lit(self._host.now_ns(), is_open, bool(faults)))

    def _publish_status(self) -> None:
        self._status_due_s = time.monotonic() + STATUS_EVERY_S
        self._damaged_files = self._journal.damaged_files()
        journals, backlog, warnings = {}, 0, self._warnings
        with self._using_journal():
            self._pruner.prune()
            self._link.uplink.write_outcomes()
            self._journal.checkpoint()
        with self._using_journal():
            journals, backlog = self._journal.positions(), self._link.uplink.backlog
            warnings = list(filter(None, [self._updater.alarm, self._pruner.warning, *self._link.warnings]))
        for warning in set(warnings) - set(self._warnings):
            log.warning("%s", warning)
        self._warnings = warnings
        test, health = self._examiner.sequencer.test, self._examiner.health
        status = Status(
            station=self._config.station,
            online=True,
            model=self._examiner.model_name,
            time=utc_text(),
            token=self._gate.issue_token(),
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
            sensors=health.sensors,
        )
        self._link.publish(status)
