"""The station's side of MQTT: its connection, and all that goes to the plant."""

import logging
import math
from collections.abc import Callable
from contextlib import suppress

import msgspec

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.protocol.messages import EVERY_STATION, Ack, HitReport, Receipt, Result, Status, Update, topic
from edge.runtime.clock import Clock
from edge.station.config import Config
from edge.station.journal.journal import Journal
from edge.station.journal.pruning import has_collector
from edge.station.updates.model_store import ModelStore
from edge.station.uplink.catching_up import CatchingUp
from edge.station.uplink.parcel_sender import ParcelSender
from edge.station.uplink.result_sender import Outgoing, ResultSender
from models.impact.reasons import Reason

log = logging.getLogger(__name__)
# Five statuses.
TWIN_FORGOTTEN_AFTER_S = COLLECTOR_SILENT_AFTER_S = 10
COLLECTOR_SILENT = Reason(
    "collector_silent", "The collector does not answer, so results wait at the station. Check that it is running."
)


class Uplink:
    """Sends all that goes to the plant. `deliver` is called on the broker's thread, and must lead to `handle`."""

    def __init__(
        self, config: Config, journal: Journal, models: ModelStore, deliver: Callable[[BrokerEvent], None], clock: Clock
    ) -> None:
        self._station, self._journal, self._models, self._clock = config.station, journal, models, clock
        self._problem: str | None = None
        self._twin_heard_s, self._collector_has_caught_up = -math.inf, False
        topics = [*map(self.topic, ["command", "receipt", "status", "release/+"]), topic(EVERY_STATION, "release/+")]
        self.connection = Connection(config.broker, topics, deliver, self._will)
        self._results = ResultSender(journal, self.connection, clock)
        self._parcels = ParcelSender(journal, self.connection, models.text, clock)
        self.holds = CatchingUp(journal, self.connection, clock)
        self._answer_due_s = math.inf
        self.reconnect, self.flush = self.connection.renew, self._results.write_outcomes

    @property
    def warnings(self) -> list[Reason | None]:
        silence = COLLECTOR_SILENT if self._clock() > self._answer_due_s and has_collector(self._journal) else None
        return [self._results.warning, self._parcels.warning, self.holds.warning, silence]

    @property
    def twin_fault(self) -> Reason | None:
        if self._clock() - self._twin_heard_s > TWIN_FORGOTTEN_AFTER_S:
            return None
        return Reason.of("twin", "Another station is also named {name}. Give each its own name.", name=self._station)

    def topic(self, leaf: str) -> str:
        return topic(self._station, leaf)

    def handle(self, event: BrokerEvent) -> None:
        self.holds.handle(event)
        match event:
            case Connected():
                log.info("Connected to the broker.")
                self._problem, self._answer_due_s = None, self._clock() + COLLECTOR_SILENT_AFTER_S
                self._results.connected()
            case Disconnected(reason):
                if reason not in (None, self._problem):
                    log.warning("No connection to the broker: %s. Results are kept until there is one.", reason)
                self._problem, self._answer_due_s = reason, math.inf
                self._results.disconnected()
                self._parcels.disconnected()
            case Acknowledged():
                self._results.acknowledged(event)
                self._parcels.acknowledged(event)
            case Received(retained=False) if event.topic == self.topic("status"):
                with suppress(ValueError, RecursionError):
                    self._note_sender(msgspec.json.decode(event.payload, type=Status).time)
            case Received(retained=False) if event.topic == self.topic("receipt"):
                try:
                    receipt = msgspec.json.decode(event.payload, type=Receipt)
                except (ValueError, RecursionError) as error:
                    log.warning("Skipped a malformed receipt: %s", error)
                    return
                self._answer_due_s = self._clock() + COLLECTOR_SILENT_AFTER_S
                # Until it answers one of this run's statuses, the collector may be answering the last run's.
                self._collector_has_caught_up |= self._results.has_sent(receipt.as_of or "")
                if self._collector_has_caught_up:
                    self._note_sender(receipt.as_of)
                self._results.received(receipt)
                self._parcels.received(receipt)
                self.holds.received(receipt)

    def publish(self, message: Result | HitReport | Ack | Status | Update) -> None:
        payload = msgspec.json.encode(message)
        match message:
            case Result():
                self._results.send_first(Outgoing(message.id, message.station, payload))
            case HitReport():
                self.connection.publish(self.topic("hit"), payload, qos=0)
            case Ack():
                self.connection.publish(self.topic("ack"), payload)
            case Status():
                self._results.status_sent(message.time or "")
                self.connection.publish(self.topic("status"), payload, retain=True)
            case Update():
                self.connection.publish(self.topic("update"), payload, retain=True)

    def pump(self) -> None:
        if self._journal.rescue():  # what it copies from a damaged file may be waiting to be sent
            self._results.rewind()
        self._results.pump()
        self.holds.pump()
        self._parcels.pump()

    def close(self) -> None:
        # A clean disconnection suppresses the will.
        self.connection.publish(*self._will(), retain=True)
        self.connection.close()

    def _note_sender(self, status_time: str | None) -> None:
        """Detect a second station with this name, from a status that this one did not send."""
        if status_time and not self._results.has_sent(status_time):
            self._twin_heard_s = self._clock()

    def _will(self) -> tuple[str, bytes]:
        return self.topic("status"), msgspec.json.encode(
            Status(
                station=self._station, online=False, model=self._models.active_name, release=self._models.state.number
            )
        )
