"""The station's side of MQTT: its connection, and all that goes to the plant."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.protocol.messages import EVERY_STATION, Ack, HitReport, Receipt, Result, Status, Update, topic
from edge.station.config import Config
from edge.station.journal.journal import Journal
from edge.station.updates.model_store import ModelStore
from edge.station.uplink.parcel_sender import ParcelSender
from edge.station.uplink.result_sender import Outgoing, ResultSender

log = logging.getLogger(__name__)
# Five statuses.
TWIN_FORGOTTEN_AFTER_S = 10


class Uplink:
    """`deliver` is called on the network thread, and must bring each event back to `handle`."""

    def __init__(
        self,
        config: Config,
        journal: Journal,
        shelf: ModelStore,
        deliver: Callable[[BrokerEvent], None],
        model: Callable[[], str | None],
    ) -> None:
        self._station, self._model, self._shelf = config.station, model, shelf
        self._problem: str | None = None
        self._twin_heard_s, self._collector_has_caught_up = -math.inf, False
        topics = [*map(self.topic, ["command", "receipt", "status", "release/+"]), topic(EVERY_STATION, "release/+")]
        self.connection = Connection(config.broker, topics, deliver, self._will)
        self.uplink = ResultSender(journal, self.connection)
        self._courier = ParcelSender(journal, self.connection, shelf.text)

    @property
    def warnings(self) -> list[str | None]:
        return [self.uplink.warning, self._courier.warning]

    @property
    def twin_fault(self) -> str | None:
        if time.monotonic() - self._twin_heard_s > TWIN_FORGOTTEN_AFTER_S:
            return None
        return f"Another station is also named {self._station}. Give each its own name."

    def topic(self, leaf: str) -> str:
        return topic(self._station, leaf)

    def handle(self, event: BrokerEvent) -> None:
        match event:
            case Connected():
                log.info("Connected to the broker.")
                self._problem = None
                self.uplink.connected()
            case Disconnected(reason):
                if reason not in (None, self._problem):
                    log.warning("No connection to the broker: %s. Results are kept until there is one.", reason)
                self._problem = reason
                self.uplink.disconnected()
                self._courier.disconnected()
            case Acknowledged():
                self.uplink.acknowledged(event)
                self._courier.acknowledged(event)
            case Received(retained=False) if event.topic == self.topic("status"):
                with suppress(ValueError, RecursionError):
                    self._note_sender(msgspec.json.decode(event.payload, type=Status).time)
            case Received(retained=False) if event.topic == self.topic("receipt"):
                try:
                    receipt = msgspec.json.decode(event.payload, type=Receipt)
                except (ValueError, RecursionError) as error:
                    log.warning("Skipped a malformed receipt: %s", error)
                    return
                # Until it answers one of this run's statuses, the collector may be answering the last run's.
                self._collector_has_caught_up |= self.uplink.has_sent(receipt.as_of or "")
                if self._collector_has_caught_up:
                    self._note_sender(receipt.as_of)
                self.uplink.received(receipt)
                self._courier.received(receipt)

    def publish(self, message: Result | HitReport | Ack | Status | Update) -> None:
        payload = msgspec.json.encode(message)
        match message:
            case Result():
                self.uplink.send_first(Outgoing(message.id, message.station, payload))
            case HitReport():
                self.connection.publish(self.topic("hit"), payload, qos=0)
            case Ack():
                self.connection.publish(self.topic("ack"), payload)
            case Status():
                self.uplink.status_sent(message.time or "")
                self.connection.publish(self.topic("status"), payload, retain=True)
            case Update():
                self.connection.publish(self.topic("update"), payload, retain=True)

    def pump(self) -> None:
        self.uplink.pump()
        self._courier.pump()

    def close(self) -> None:
        # A clean disconnection suppresses the will.
        self.connection.publish(*self._will(), retain=True)
        self.connection.close()

    def _note_sender(self, status_time: str | None) -> None:
        """A status under this name that this station did not send shows a twin."""
        if status_time and not self.uplink.has_sent(status_time):
            self._twin_heard_s = time.monotonic()

    def _will(self) -> tuple[str, bytes]:
        return self.topic("status"), msgspec.json.encode(
            Status(station=self._station, online=False, model=self._model(), release=self._shelf.state.number)
        )
