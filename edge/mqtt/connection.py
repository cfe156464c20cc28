"""A connection to the MQTT broker that reconnects by itself.

Each connection gets a new paho client. So nothing is queued behind the caller's back: what was not acknowledged when
a connection ended is the caller's to send again. The broker keeps messages only for a caller that names its session.
"""

import itertools
import random
import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edge.mqtt.settings import BrokerSettings, read_secrets
from edge.runtime.threads import Thread

KEEPALIVE_S = 15
LONGEST_RETRY_S = 3.0
USUAL_IN_FLIGHT = 20  # paho's default, and Mosquitto's
MQTT_MAX_PACKET_BYTES, PACKET_OVERHEAD_BYTES = 2**28 - 1, 16
KEPT_SESSION_S = 366 * 86_400
KEPT_SESSION_IN_FLIGHT = 5000  # so that a burst need not wait in the broker's short queue
NO_SUBSCRIBERS = 16  # MQTT 5's reason code
# Names one message: the connection's number and paho's message ID, which restarts with each.
Ticket = tuple[int, int]


@dataclass(frozen=True)
class Connected:
    """The connection is up, and its subscriptions have been sent."""


@dataclass(frozen=True)
class Disconnected:
    """The connection has ended. `reason` is None if this program closed it."""

    reason: str | None


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes
    retained: bool
    ticket: Ticket | None = None
    """For `Connection.acknowledge`, if the broker keeps the message until then."""


@dataclass(frozen=True)
class Acknowledged:
    ticket: Ticket
    denial: str | None
    unheard: bool = False
    """The broker said that the message had no subscriber. Not every broker does."""


BrokerEvent = Connected | Disconnected | Received | Acknowledged


class Connection:
    """Keeps a connection up, and calls `deliver` and `will` on its thread. `will` gives a topic and a payload.

    With a `kept_session`, which is a name, the broker keeps each message until `acknowledge`, even between runs.
    """

    def __init__(
        self,
        settings: BrokerSettings,
        topics: Sequence[str],
        deliver: Callable[[BrokerEvent], None],
        will: Callable[[], tuple[str, bytes]] | None = None,
        kept_session: str | None = None,
    ) -> None:
        self._settings, self._topics, self._deliver, self._will = settings, topics, deliver, will
        self._password, self._tls = read_secrets(settings)
        self._is_kept = kept_session is not None
        # Otherwise unique, so that cloned stations do not fight.
        name = uuid.uuid5(uuid.NAMESPACE_URL, kept_session) if kept_session else uuid.uuid4()
        self._client_id = f"tapstone-{name.hex[:14]}"
        self._open: tuple[int, mqtt.Client] | None = None
        self._max_packet_bytes = MQTT_MAX_PACKET_BYTES
        self._max_in_flight = USUAL_IN_FLIGHT
        self._last_closed = -1
        self.thread = Thread("broker", self._keep_connected)

    def publish(self, topic: str, payload: bytes, qos: int = 1, retain: bool = False) -> Ticket | None:
        """Send a message. It is dropped, with no ticket, if there is no connection or it does not fit."""
        if not (current := self._open) or len(payload) > self.room_bytes(topic):
            return None
        return current[0], current[1].publish(topic, payload, qos, retain).mid

    def acknowledge(self, ticket: Ticket) -> None:
        """Let the broker forget a message. If its connection has ended, the broker sends it again."""
        if (current := self._open) and current[0] == ticket[0]:
            current[1].ack(ticket[1], qos=1)

    def room_bytes(self, topic: str) -> int:
        """The largest payload that the broker has said it will take. It would hang up on a larger one."""
        return self._max_packet_bytes - len(topic.encode()) - PACKET_OVERHEAD_BYTES

    def subscribe(self, topic: str) -> bool:
        """Subscribe until this connection ends. Returns False if there is none."""
        if current := self._open:
            current[1].subscribe(topic, qos=1)
        return bool(current)

    def unsubscribe(self, topic: str) -> None:
        if current := self._open:
            current[1].unsubscribe(topic)

    def renew(self) -> None:
        """Leave cleanly and connect again, which is the only way to change a will."""
        if current := self._open:
            self._last_closed = current[0]
            current[1].disconnect()

    def close(self) -> None:
        self.thread.close(wake=self.renew, patience_s=1)  # an attempt to connect cannot be cut short

    def _keep_connected(self, stopping: threading.Event) -> None:
        delay_s = 0.1
        for number in itertools.count():
            try:
                reason = self._run_connection(number, stopping)
            except Exception as error:  # paho raises many kinds, and none may end this thread
                reason = str(error) or type(error).__name__
            if reason is None:
                continue
            delay_s = 0.1 if self._open else min(2 * delay_s, LONGEST_RETRY_S)
            self._open = None
            self._deliver(Disconnected(None if number == self._last_closed else reason))
            if stopping.wait(delay_s * random.uniform(0.5, 1)):
                return

    def _run_connection(self, number: int, stopping: threading.Event) -> str | None:
        """Connect and run until the connection ends. Returns why it did, or None if it must be made afresh."""
        version_5 = self._settings.protocol == "5"
        protocol = mqtt.MQTTv5 if version_5 else mqtt.MQTTv311
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if version_5 else not self._is_kept,
            protocol=protocol,
            reconnect_on_failure=False,
            manual_ack=self._is_kept,
        )
        client.max_inflight_messages, refusals = self._max_in_flight, []

        def on_connect(_client: Any, _data: Any, _flags: Any, reason: Any, properties: Any) -> None:
            if reason.is_failure:
                refusals.append(f"the broker refused the connection: {reason}")
                return
            if (allowed := getattr(properties, "ReceiveMaximum", USUAL_IN_FLIGHT)) < self._max_in_flight:
                self._max_in_flight = allowed  # paho ignores this limit, and takes one only before it connects
                client.disconnect()
                return
            for topic in self._topics:
                client.subscribe(topic, qos=1)
            self._max_packet_bytes = getattr(properties, "MaximumPacketSize", MQTT_MAX_PACKET_BYTES)
            self._open = number, client
            self._deliver(Connected())

        def on_message(_client: Any, _data: Any, message: mqtt.MQTTMessage) -> None:
            ticket = (number, message.mid) if self._is_kept and message.qos else None
            self._deliver(Received(message.topic, bytes(message.payload), bool(message.retain), ticket))

        client.on_connect, client.on_message = on_connect, on_message
        client.on_publish = lambda _c, _d, mid, reason, _p: self._deliver(
            Acknowledged((number, mid), str(reason) if reason.is_failure else None, reason.value == NO_SUBSCRIBERS)
        )
        client.on_socket_open = lambda _c, _d, opened: _send_without_delay(opened)
        # With this hook set, other threads leave the writing to this one.
        client.on_socket_register_write = lambda *_: None
        if self._settings.username:
            client.username_pw_set(self._settings.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will(), qos=1, retain=True)
        options = _kept_session_options() if self._is_kept and version_5 else {}
        client.connect(*self._settings.address, keepalive=KEEPALIVE_S, **options)
        while client.loop() == mqtt.MQTT_ERR_SUCCESS:
            if stopping.is_set():
                client.disconnect()
        if client.max_inflight_messages != self._max_in_flight:
            return None
        if not self._open and not refusals:
            return "the broker did not answer; check `tls`, and set `protocol: 3.1.1` if it lacks MQTT 5"
        return refusals[0] if refusals else "the connection ended"


def _kept_session_options() -> dict[str, Any]:
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval, properties.ReceiveMaximum = KEPT_SESSION_S, KEPT_SESSION_IN_FLIGHT
    return {"clean_start": False, "properties": properties}


def _send_without_delay(opened: Any) -> None:
    # Nagle's algorithm would hold a result back 40 ms behind any QoS 0 message.
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
