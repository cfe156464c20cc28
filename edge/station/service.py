"""The station's one working thread, which ties the feed, the journal and the broker together."""

import fcntl
import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

import msgspec

from edge.broker import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.inbox import Inbox
from edge.messages import Ack, HitReport, Result, Status, topic, utc_text
from edge.notify import Notifier
from edge.station.commands import CommandGate
from edge.station.config import Config
from edge.station.examiner import Examiner, Outcome
from edge.station.feed import Feed, Struck
from edge.station.journal import Journal
from edge.station.sequencer import Cancel, Open
from edge.station.uplink import Uplink
from hw.host import Host
from models.errors import InputError
from models.impact.grader import Grader

log = logging.getLogger(__name__)
TICK_S = 0.05
STATUS_EVERY_S = 2.0
# Makes the feed, given a function that wakes the station.
FeedOpener = Callable[[Callable[[], None]], Feed]


class Station:
    def __init__(self, config: Config, host: Host, open_feed: FeedOpener) -> None:
        self._config, self._host = config, host
        self._inbox: Inbox[tuple[int, BrokerEvent]] = Inbox()
        self._status_due_s = 0.0
        self._link_problem: str | None = None
        with ExitStack() as opened:
            config.state_dir.mkdir(parents=True, exist_ok=True)
            try:
                fcntl.flock(opened.enter_context((config.state_dir / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another station is running on {config.state_dir}. Stop it first.") from None
            grader = Grader.load(config.model) if config.model else None
            self._feed = opened.enter_context(closing(open_feed(self._inbox.wake)))
            self._journal = opened.enter_context(closing(Journal(config.state_dir)))
            self._examiner = Examiner(config, host, self._journal, self._feed.source, grader)
            self._gate = CommandGate(self._journal.remember_command)
            self._connection = Connection(
                config.broker,
                [topic(config.station, "command")],
                lambda event: self._inbox.put((host.now_ns(), event)),
                self._will,
            )
            opened.callback(self._connection.close)
            self._uplink = Uplink(config.station, self._journal, self._connection)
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

    def _step(self) -> None:
        examiner = self._examiner
        events, settled_ns = self._feed.take(examiner.sequencer.test is not None)
        # Taken after the blows, so that every ID that came before one of them is in hand.
        for at_ns, arrival in self._inbox.take():
            self._handle(at_ns, arrival)
        for event in events:
            if isinstance(event, Struck):
                examiner.strike(event)
            else:
                examiner.sequencer.request(event)
        examiner.advance(settled_ns)
        for outcome in examiner.commit():
            self._announce(outcome)
        self._uplink.pump()
        if time.monotonic() >= self._status_due_s:
            self._publish_status()

    def _handle(self, at_ns: int, event: BrokerEvent) -> None:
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
                self._command(at_ns, event)

    def _command(self, at_ns: int, message: Received) -> None:
        command = self._gate.admit(message)
        if isinstance(command, Ack):
            self._announce(command)
        elif self._feed.playing:
            self._announce(Ack(id=command.id, accepted=False, reason="busy: a replay is playing"))
        elif command.action == "cancel":
            self._examiner.sequencer.request(Cancel(at_ns, "cancelled", command.id))
        elif command.specimen:
            self._examiner.sequencer.request(Open(at_ns, command.specimen, command.id))

    def _announce(self, outcome: Outcome) -> None:
        match outcome:
            case Result():
                log.info(
                    "%r: %s%s",
                    outcome.specimen,
                    outcome.verdict,
                    f" ({outcome.reason})" if outcome.reason else "",
                )
            case HitReport():
                if outcome.role in ("refused", "unassigned"):
                    log.warning("Hit %s: %s", outcome.role, outcome.refusal or "no ID is open")
                self._connection.publish(topic(self._config.station, "hit"), msgspec.json.encode(outcome), qos=0)
            case Ack():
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
            faults=[self._feed.fault] if self._feed.fault else [],
            backlog=self._journal.backlog(),
            unassigned_hits=self._examiner.hits_taken["unassigned"],
            refused_hits=self._examiner.hits_taken["refused"],
            dropped=self._feed.dropped,
        )
        self._connection.publish(topic(self._config.station, "status"), msgspec.json.encode(status), retain=True)
