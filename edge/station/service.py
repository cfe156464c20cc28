"""The station's one working thread, which ties the feed, the journal and the broker together."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import msgspec

from edge.broker import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.inbox import Inbox
from edge.messages import Ack, Command, HitReport, Result, Status, topic, utc_text
from edge.notify import Notifier
from edge.station.commands import CommandGate
from edge.station.config import Config
from edge.station.control import ControlSocket
from edge.station.examiner import Examiner, Outcome
from edge.station.feed import Feed, Struck
from edge.station.ids import request_for
from edge.station.journal import Journal
from edge.station.panel import Panel, Signals
from edge.station.scanning import Scanned, Scanning
from edge.station.sequencer import Cancel
from edge.station.state_dir import locked
from edge.station.uplink import Uplink
from hw.host import Host
from models.impact.grader import Grader

log = logging.getLogger(__name__)
TICK_S = 0.05
STATUS_EVERY_S = 2.0
# Makes the feed, given a function that wakes the station.
FeedOpener = Callable[[Callable[[], None]], Feed]
Arrival = BrokerEvent | Scanned | Command


class Station:
    def __init__(self, config: Config, host: Host, open_feed: FeedOpener) -> None:
        self._config, self._host = config, host
        self._inbox: Inbox[tuple[int, Arrival]] = Inbox()
        self._signals = Signals(config.pass_pulse_s)
        self._reported_faults: list[str] = []
        self._status_due_s = 0.0
        self._link_problem: str | None = None
        with ExitStack() as opened:
            opened.enter_context(locked(config.state_dir))
            self._panel = opened.enter_context(closing(Panel(host, config)))  # first, to clear a pass left by a crash
            grader = Grader.load(config.model) if config.model else None
            self._feed = opened.enter_context(closing(open_feed(self._inbox.wake)))
            self._journal = opened.enter_context(closing(Journal(config.state_dir)))
            self._examiner = Examiner(config, host, self._journal, self._feed.source, grader)
            self._gate = CommandGate(self._journal.remember_command)
            self._connection = Connection(
                config.broker,
                [topic(config.station, "command")],
                self._arrive,
                self._will,
            )
            opened.callback(self._connection.close)
            self._uplink = Uplink(config.station, self._journal, self._connection)
            self._control = opened.enter_context(closing(ControlSocket(config.state_dir, self._arrive)))
            self._scanning = None
            if config.ids.scanner:
                self._scanning = opened.enter_context(closing(Scanning(host, config.ids.scanner, self._arrive)))
            self._resources = opened.pop_all()

    def run(self, stop: threading.Event) -> None:
        notifier = Notifier()
        with self._resources:
            notifier.send("READY=1")
            log.info("%s is ready, with model %s.", self._config.station, self._model_name)
            while not stop.is_set():
                self._inbox.wait(0 if self._feed.playing else TICK_S)
                self._step()
                if self._feed.is_progressing():
                    notifier.feed_watchdog()
            notifier.send("STOPPING=1")
            self._connection.publish(*self._will(), retain=True)

    @property
    def _model_name(self) -> str | None:
        return self._examiner.grader.name if self._examiner.grader else None

    @property
    def _faults(self) -> list[str]:
        return list(filter(None, [self._feed.fault, self._scanning.fault if self._scanning else None]))

    def _arrive(self, arrival: Arrival) -> None:
        self._inbox.put((self._host.now_ns(), arrival))

    def _step(self) -> None:
        examiner = self._examiner
        events, settled_ns = self._feed.take(examiner.sequencer.test is not None)
        # Taken after the blows, so that every ID that came before one of them is in hand.
        for at_ns, arrival in self._inbox.take():
            self._handle(at_ns, arrival)
        self._show_lamps()  # before any slow work, so that a blow or a scan clears a pass at once
        for event in events:
            if isinstance(event, Struck):
                examiner.strike(event)
            else:
                examiner.sequencer.request(event)
        examiner.advance(settled_ns)
        for outcome in examiner.commit():
            self._announce(outcome)
        self._uplink.pump()
        self._show_lamps()
        if (faults := self._faults) != self._reported_faults:
            log.log(logging.ERROR if faults else logging.INFO, "%s", " ".join(faults) or "The fault has cleared.")
            self._reported_faults, self._status_due_s = faults, 0
        if time.monotonic() >= self._status_due_s:
            self._publish_status()

    def _show_lamps(self) -> None:
        self._signals.disturb(self._feed.last_blow_ns)
        is_open = self._examiner.sequencer.test is not None
        self._panel.show(self._signals.lit(self._host.now_ns(), is_open, bool(self._faults)))

    def _handle(self, at_ns: int, event: Arrival) -> None:
        match event:
            case Connected():
                log.info("Connected to the broker.")
                self._link_problem, self._status_due_s = None, 0
                self._gate.forget_tokens()
            case Disconnected(reason):
                if reason != self._link_problem:
                    log.warning("No connection to the broker: %s. Results are kept until there is one.", reason)
                self._link_problem = reason
                self._uplink.disconnected()
            case Acknowledged():
                self._uplink.acknowledged(event)
            case Received():
                admitted = self._gate.admit(event)
                self._announce(admitted) if isinstance(admitted, Ack) else self._handle(at_ns, admitted)
            case Command() if self._feed.playing:
                self._announce(Ack(id=event.id, accepted=False, reason="busy: a replay is playing"))
            case Command(action="cancel"):
                self._signals.disturb(at_ns)
                self._examiner.sequencer.request(Cancel(at_ns, "cancelled", event.id))
            case Command():
                self._identify(at_ns, event.specimen, event.id)
            case Scanned(code):
                self._identify(at_ns, code, None)

    def _identify(self, at_ns: int, code: str | None, command_id: str | None) -> None:
        request = request_for(at_ns, code, self._config.ids.pattern, command_id)
        self._signals.disturb(at_ns)
        self._examiner.sequencer.request(request)
        if isinstance(request, Cancel):
            log.warning("No test was opened: %s", request.reason)
            self._signals.hit("refused", at_ns, at_ns)
            self._announce(Ack(id=command_id, accepted=False, reason=request.reason))

    def _announce(self, outcome: Outcome) -> None:
        match outcome:
            case Result():
                self._signals.verdict(outcome.verdict, self._examiner.last_active_ns, self._host.now_ns())
                log.info(
                    "%r: %s%s",
                    outcome.specimen,
                    outcome.verdict,
                    f" ({outcome.reason})" if outcome.reason else "",
                )
            case HitReport():
                self._signals.hit(outcome.role, self._examiner.last_active_ns, self._host.now_ns())
                if outcome.role in ("refused", "unassigned"):
                    log.warning("Hit %s: %s", outcome.role, outcome.refusal or "no ID is open")
                self._connection.publish(topic(self._config.station, "hit"), msgspec.json.encode(outcome), qos=0)
            case Ack():
                self._control.answer(outcome)
                self._connection.publish(topic(self._config.station, "ack"), msgspec.json.encode(outcome))

    def _will(self) -> tuple[str, bytes]:
        status = Status(station=self._config.station, online=False, model=self._model_name)
        return topic(self._config.station, "status"), msgspec.json.encode(status)

    def _publish_status(self) -> None:
        self._status_due_s = time.monotonic() + STATUS_EVERY_S
        test = self._examiner.sequencer.test
        status = Status(
            station=self._config.station,
            online=True,
            model=self._model_name,
            time=utc_text(),
            token=self._gate.issue_token(),
            specimen=test.specimen if test else None,
            faults=self._reported_faults,
            backlog=self._journal.backlog(),
            unassigned_hits=self._examiner.hits_taken["unassigned"],
            refused_hits=self._examiner.hits_taken["refused"],
            dropped=self._feed.dropped,
        )
        self._connection.publish(topic(self._config.station, "status"), msgspec.json.encode(status), retain=True)
