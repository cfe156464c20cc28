"""The station's one working thread, which ties the feed, the journal, the lamps and the broker together."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Received
from edge.protocol.messages import Ack, Command, HitReport, Result
from edge.runtime.inbox import Inbox
from edge.runtime.locking import locked
from edge.runtime.systemd import Notifier
from edge.station.config import Config
from edge.station.grading.examiner import Examiner, Outcome
from edge.station.grading.sequencer import Cancel, Request
from edge.station.inputs.command_gate import CommandGate
from edge.station.inputs.feed import Feed, Struck
from edge.station.inputs.ids import request_for
from edge.station.inputs.local_socket import Call, LocalSocket
from edge.station.inputs.scanner import Scanned, ScannerReader
from edge.station.journal.journal import Journal
from edge.station.journal.pruning import Pruner
from edge.station.lamps import Panel, Signals
from edge.station.status import StatusReporter
from edge.station.updates.model_store import ModelStore
from edge.station.updates.updater import Updater
from edge.station.uplink.uplink import Uplink
from hw.host import Host
from models.errors import InputError

log = logging.getLogger(__name__)
TICK_S = 0.05
CANCELLED = "cancelled"
# Makes the feed, given a function that wakes the station.
FeedOpener = Callable[[Callable[[], None]], Feed]
Arrival = BrokerEvent | Scanned | Call


class Station:
    def __init__(self, config: Config, host: Host, open_feed: FeedOpener) -> None:
        self._config, self._host = config, host
        self._inbox: Inbox[tuple[int, Arrival]] = Inbox()
        self._signals = Signals(config.pass_pulse_s)
        self._last_command_id: str | None = None
        with ExitStack() as opened:
            opened.enter_context(locked(config.state_dir, "station"))
            self._panel = opened.enter_context(closing(Panel(host, config)))  # first, to clear a pass left by a crash
            self._shelf = shelf = ModelStore(config.state_dir, config.model)
            if grader := next(shelf.usable(), None):
                shelf.keep(grader)
            self._feed = opened.enter_context(closing(open_feed(self._inbox.wake)))
            journal = opened.enter_context(closing(Journal(config.state_dir, config.station, host.serial_number())))
            self._journal = journal
            self._examiner = Examiner(config, host, journal, self._feed.source, grader)
            self._gate = CommandGate(journal.remember_command)
            opened.enter_context(closing(LocalSocket(config.state_dir, self._arrive)))
            self._scanning = None
            if config.ids.scanner:
                self._scanning = opened.enter_context(closing(ScannerReader(host, config.ids.scanner, self._arrive)))
            link = Uplink(config, journal, shelf, self._arrive, lambda: self._examiner.model_name)
            self._link = opened.enter_context(closing(link))
            self._updater = opened.enter_context(closing(Updater(config, shelf, link, self._feed, self._examiner)))
            self._vitals = StatusReporter(
                journal, Pruner(journal, config.raw_hits_mib), link, self._feed, self._examiner
            )
            opened.callback(self._panel.show, set())  # on exit this comes first
            self._resources = opened.pop_all()

    def run(self, stop: threading.Event) -> None:
        notifier = Notifier()
        with self._resources:
            notifier.send("READY=1")
            log.info("%s is ready, with model %s.", self._config.station, self._examiner.model_name)
            while not stop.is_set():
                self._inbox.wait(0 if self._feed.playing and not self._examiner.is_behind else TICK_S)
                self._step()
                if self._vitals.is_progressing():
                    notifier.feed_watchdog()
            notifier.send("STOPPING=1")
            self._finish()

    def _arrive(self, arrival: Arrival) -> None:
        # paho reports an acknowledgement while it holds the lock that publishing needs, so that must never wait.
        self._inbox.put((self._host.now_ns(), arrival), may_wait=not isinstance(arrival, Acknowledged))

    def _step(self) -> None:
        examiner = self._examiner
        # While the journal fails, hits wait in the feed's bounded queue.
        events, settled_ns = ([], 0) if examiner.is_behind else self._feed.take(examiner.sequencer.test is not None)
        # Taken after the blows, so that every ID that came before one of them is in hand.
        for at_ns, arrival in self._inbox.take():
            with self._vitals.using_journal():
                self._handle(at_ns, arrival)
        self._show_lamps()  # before any slow work, so that a blow or a scan clears a pass at once
        self._examine(events, settled_ns)
        self._show_lamps()
        if 0 < settled_ns <= self._feed.last_blow_ns:
            return  # a hit is being recorded, and chores must not be in its way
        with self._vitals.using_journal():
            if self._journal.rescue():
                self._link.uplink.rewind()
            self._link.pump()
        self._updater.pump()
        if time.monotonic() >= self._vitals.status_due_s:
            self._report()

    def _finish(self) -> None:
        """Store every test that waits. On a full disk the reserve makes room for the results, if not the samples."""
        examiner = self._examiner
        events, _ = ([], 0) if self._feed.playing else self._feed.take(examiner.sequencer.test is not None)
        self._examine(events, self._host.now_ns())
        if examiner.is_behind:
            self._journal.free_reserve()
            examiner.drop_unwritten_hits()
            self._examine([], 0)
        with self._vitals.using_journal():
            self._link.uplink.write_outcomes()
        if lost := examiner.unwritten_specimens:
            raise InputError(
                f"The journal cannot be written, so the tests of {lost} are lost. Test those blocks again."
            )

    def _examine(self, events: Sequence[Struck | Request], settled_ns: int) -> None:
        examiner = self._examiner
        with self._vitals.using_journal():
            for event in events:
                examiner.strike(event) if isinstance(event, Struck) else examiner.sequencer.request(event)
            examiner.advance(settled_ns)
            for outcome in examiner.commit():
                self._announce(outcome)

    def _report(self) -> None:
        self._vitals.report(self._gate.issue_token(time.monotonic()), self._updater.alarm, self._shelf.state.number)

    def _handle(self, at_ns: int, arrival: Arrival) -> None:
        match arrival:
            case Received() if arrival.topic == self._link.topic("command"):
                admitted = self._gate.admit(
                    arrival, self._examiner.sequencer.next_specimen, self._link.twin_fault, time.monotonic()
                )
                if isinstance(admitted, Ack):
                    self._link.publish(admitted)
                else:
                    request, ack = self._consider(at_ns, admitted)
                    self._request(request, admitted.id)
                    self._link.publish(ack)
            case Call(command):
                request, ack = self._consider(at_ns, command)
                if arrival.answer(ack):
                    self._request(request, command.id)
            case Scanned(code):
                self._request(request_for(at_ns, code, self._config.ids.pattern), None)
            case _:
                if isinstance(arrival, Connected):
                    self._gate.expire_tokens()
                    self._vitals.status_due_s = 0
                self._updater.handle(arrival)
                self._link.handle(arrival)

    def _consider(self, at_ns: int, command: Command) -> tuple[Request | None, Ack]:
        """What a command asks of the sequencer, and the answer to it."""
        if self._feed.playing:
            return None, Ack(id=command.id, accepted=False, reason="busy: a replay is playing")
        if command.action == "cancel":
            applies = command.retracts in (None, self._last_command_id)
            return Cancel(at_ns, CANCELLED) if applies else None, Ack(id=command.id, accepted=True)
        request = request_for(at_ns, command.specimen, self._config.ids.pattern)
        reason = request.reason if isinstance(request, Cancel) else None
        return request, Ack(id=command.id, accepted=not reason, reason=reason)

    def _request(self, request: Request | None, command_id: str | None) -> None:
        if not request:
            return
        self._signals.disturb(request.at_ns)
        self._examiner.sequencer.request(request)
        if isinstance(request, Cancel) and request.reason != CANCELLED:
            log.warning("No test was opened: %s", request.reason)
            self._signals.hit("refused", request.at_ns, request.at_ns)
        self._last_command_id = command_id
        self._gate.note_id()
        self._report()  # a controller needs a new token for its next command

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

    def _show_lamps(self) -> None:
        faulty = self._vitals.is_faulty(
            self._scanning.fault if self._scanning else None, self._shelf.fault, self._link.twin_fault
        )
        self._signals.disturb(self._feed.last_blow_ns)
        self._panel.show(self._signals.lit(self._host.now_ns(), self._examiner.sequencer.test is not None, faulty))
