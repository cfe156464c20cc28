"""The station's one working thread, which ties the feed, the journal, the lamps and the broker together."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from edge.broker import Acknowledged, BrokerEvent, Connected, Received
from edge.inbox import Inbox
from edge.locking import locked
from edge.messages import Ack, Command, HitReport, Result
from edge.notify import Notifier
from edge.station.commands import CommandGate
from edge.station.config import Config
from edge.station.control import ControlSocket
from edge.station.examiner import Examiner, Outcome
from edge.station.feed import Feed, Struck
from edge.station.ids import request_for
from edge.station.journal import Journal
from edge.station.link import Link
from edge.station.panel import Panel, Signals
from edge.station.pruning import Pruner
from edge.station.scanning import Scanned, Scanning
from edge.station.sequencer import Cancel
from edge.station.shelf import Shelf
from edge.station.updater import Updater
from edge.station.vitals import Vitals
from hw.host import Host

log = logging.getLogger(__name__)
TICK_S = 0.05
# Makes the feed, given a function that wakes the station.
FeedOpener = Callable[[Callable[[], None]], Feed]
Arrival = BrokerEvent | Scanned | Command


class Station:
    def __init__(self, config: Config, host: Host, open_feed: FeedOpener) -> None:
        self._config, self._host = config, host
        self._inbox: Inbox[tuple[int, Arrival]] = Inbox()
        self._signals = Signals(config.pass_pulse_s)
        with ExitStack() as opened:
            opened.enter_context(locked(config.state_dir, "station"))
            self._panel = opened.enter_context(closing(Panel(host, config)))  # first, to clear a pass left by a crash
            self._shelf = shelf = Shelf(config.state_dir, config.model)
            if grader := next(shelf.usable(), None):
                with suppress(OSError):  # a full disk must not stop the start
                    shelf.keep(grader)
            self._feed = opened.enter_context(closing(open_feed(self._inbox.wake)))
            journal = opened.enter_context(closing(Journal(config.state_dir, config.station, host.serial_number())))
            self._examiner = Examiner(config, host, journal, self._feed.source, grader)
            self._gate = CommandGate(journal.remember_command)
            self._control = opened.enter_context(closing(ControlSocket(config.state_dir, self._arrive)))
            self._scanning = None
            if config.ids.scanner:
                self._scanning = opened.enter_context(closing(Scanning(host, config.ids.scanner, self._arrive)))
            link = Link(config, journal, shelf, self._arrive, lambda: self._examiner.model_name)
            self._link = opened.enter_context(closing(link))
            self._updater = opened.enter_context(closing(Updater(config, shelf, link, self._feed, self._examiner)))
            self._vitals = Vitals(journal, Pruner(journal, config.raw_hits_mib), link, self._feed, self._examiner)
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
            with self._vitals.using_journal():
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
            with self._vitals.using_journal():
                self._handle(at_ns, arrival)
        self._show_lamps()  # before any slow work, so that a blow or a scan clears a pass at once
        with self._vitals.using_journal():
            for event in events:
                examiner.strike(event) if isinstance(event, Struck) else examiner.sequencer.request(event)
            examiner.advance(settled_ns)
            for outcome in examiner.commit():
                self._announce(outcome)
        self._show_lamps()
        if 0 < settled_ns <= self._feed.last_blow_ns:
            return  # a hit is being recorded, and chores must not be in its way
        with self._vitals.using_journal():
            self._link.pump()
        self._updater.pump()
        if time.monotonic() >= self._vitals.status_due_s:
            self._vitals.report(self._gate.issue_token(), self._updater.alarm, self._shelf.state.number)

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
                    self._vitals.status_due_s = 0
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
        faulty = self._vitals.is_faulty(
            self._scanning.fault if self._scanning else None, getattr(self._shelf, "fault", None)
        )
        self._signals.disturb(self._feed.last_blow_ns)
        self._panel.show(self._signals.lit(self._host.now_ns(), self._examiner.sequencer.test is not None, faulty))
