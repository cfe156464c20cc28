"""The station's main loop. It alone touches the station's state; other threads only hand it events."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from edge.mqtt.connection import BrokerEvent, Connected
from edge.protocol.messages import HitReport, Result
from edge.runtime.inbox import Inbox
from edge.runtime.memory import release_free_memory
from edge.runtime.systemd import Notifier
from edge.runtime.threads import Thread
from edge.station.grading.examiner import Examiner
from edge.station.grading.sequencer import Cancel, Request, Resize
from edge.station.inputs.feed import Feed, Struck
from edge.station.inputs.id_receiver import CANCELLED, IdReceiver
from edge.station.journal.upkeep import Upkeep
from edge.station.lamps import Panel, Signals
from edge.station.status import StatusReporter
from edge.station.updates.model_store import ModelStore
from edge.station.updates.updater import Updater
from edge.station.uplink.uplink import Uplink
from hw.host import Host
from models.errors import InputError
from models.impact.model import Model
from models.physics.shape import Shape

log = logging.getLogger(__name__)
TICK_S = 0.05  # half of the shortest beep


@dataclass(frozen=True)
class Scene:
    """The lamps and the open test, for a pretend rig. Every blow and ID before `settled_ns` has been handled."""

    settled_ns: int
    lit: set[str]
    specimen: str | None
    shape: Shape | None
    model: Model | None
    next_place: int
    last_hit: HitReport | None


@dataclass
class Station:
    host: Host
    inbox: Inbox[tuple[int, object]]
    feed: Feed
    ids: IdReceiver
    examiner: Examiner
    models: ModelStore
    upkeep: Upkeep
    uplink: Uplink
    updater: Updater
    status: StatusReporter
    signals: Signals
    panel: Panel
    threads: list[Thread]
    onlooker: Callable[[Scene], None] | None = None

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set or a thread dies, and then store every test that waits."""
        notifier, dead = Notifier(), None
        notifier.send("READY=1")
        while not stop.is_set() and not (dead := next((each.name for each in self.threads if each.has_died), None)):
            self.inbox.wait(0 if self.feed.playing and not self.examiner.is_behind else TICK_S)
            self._step()
            if self.feed.is_progressing() and not self.upkeep.needs_restart:
                notifier.feed_watchdog()
        notifier.send("STOPPING=1")
        self._finish()
        if dead:
            raise InputError(f"The {dead} thread stopped on an unexpected error, shown above. Please report it.")

    def _step(self) -> None:
        # While a test is being judged, or the journal fails, hits wait in the feed's bounded queue.
        events, settled_ns = ([], 0) if self.examiner.is_behind else self.feed.take(self.examiner.is_testing)
        # Taken after the blows, so that every ID that came before one of them is in hand.
        for at_ns, arrival in self.inbox.take():
            with self.upkeep.guard():
                self._handle(at_ns, arrival)
        self._show_lamps()  # before any slow work, so that a blow or a scan clears a pass at once
        self._examine(events, settled_ns)
        self._show_lamps()
        if self.onlooker:
            model = self.models.active.model if self.models.active else None
            specimen, shape, test = self.examiner.open_specimen, self.examiner.open_shape, self.examiner.open_test
            place = test.next_place if test else 1
            self.onlooker(Scene(settled_ns, self.panel.lit, specimen, shape, model, place, self.examiner.last_hit))
        if 0 < settled_ns <= self.feed.last_blow_ns:
            return  # a hit is being recorded, and chores must not be in its way
        with self.upkeep.guard():
            self.uplink.pump()
        self.updater.pump()
        if self.status.is_due:
            self._report()
            if not self.examiner.is_testing:
                release_free_memory()

    def _finish(self) -> None:
        events, _ = ([], 0) if self.feed.playing else self.feed.take(self.examiner.is_testing)
        self._examine(events, self.host.now_ns(), wait=True)
        if self.examiner.is_behind:
            self.examiner.make_room()
            self._examine([], 0)
        with self.upkeep.guard():
            self.uplink.flush()
        if lost := self.examiner.unwritten_specimens:
            raise InputError(
                f"The journal cannot be written, so the tests of {lost} are lost. Test those blocks again."
            )

    def _handle(self, at_ns: int, arrival: object) -> None:
        self.ids.handle(at_ns, arrival, self._request, self._slip)
        if isinstance(arrival, Connected):
            self.status.make_due()
        if isinstance(arrival, BrokerEvent):
            self.updater.handle(arrival)
            self.uplink.handle(arrival)

    def _request(self, request: Request) -> None:
        self.signals.disturb(request.at_ns)
        self.examiner.take(request)
        if isinstance(request, Cancel) and request.reason and request.reason != CANCELLED:
            log.warning("No test was opened: %s", request.reason.text)
            self._slip(request.at_ns)
        elif self.examiner.lacks_size:
            self.signals.tell("no_size", request.at_ns, request.at_ns)
        elif isinstance(request, Resize):
            self.signals.tell("size_taken", request.at_ns, request.at_ns)
        self._report()  # a controller needs a new token for its next command

    def _slip(self, at_ns: int) -> None:
        self.signals.hit("refused", at_ns, at_ns)

    def _examine(self, events: Sequence[Struck | Request], settled_ns: int, wait: bool = False) -> None:
        with self.upkeep.guard():
            for event in events:
                self.examiner.take(event)
            self.examiner.advance(settled_ns)
            for outcome in self.examiner.commit(wait):
                self.uplink.publish(outcome)
                if isinstance(outcome, Result):
                    self.signals.verdict(outcome.verdict, self.examiner.last_active_ns, self.host.now_ns())
                    log.info(
                        "%r: %s%s", outcome.specimen, outcome.verdict, f" ({outcome.reason})" if outcome.reason else ""
                    )
                else:
                    self.signals.hit(outcome.role, self.examiner.last_active_ns, self.host.now_ns())
                    if outcome.role in ("refused", "unassigned"):
                        log.warning("Hit %s: %s", outcome.role, outcome.refusal or "no ID is open")

    def _report(self) -> None:
        with self.upkeep.guard():
            self.uplink.flush()
        self.upkeep.tidy()
        self.status.publish()

    def _show_lamps(self) -> None:
        faulty = self.status.check_faults()
        self.signals.disturb(self.feed.last_blow_ns)
        is_open = bool(self.examiner.is_testing and (test := self.examiner.next_test) and not test.awaits_confirmation)
        self.panel.show(self.signals.lit(self.host.now_ns(), is_open, faulty, self.examiner.lacks_size))
