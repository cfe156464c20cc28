"""A short conversation with the broker, for commands that do one thing and end."""

import queue
import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Self

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.mqtt.settings import BrokerSettings
from models.errors import InputError

PATIENCE_S = 15


class Session:
    """A connection that does not reconnect: losing it is an error."""

    def __init__(self, settings: BrokerSettings, topics: Sequence[str] = ()) -> None:
        self._name = "{}:{}".format(*settings.address)
        self._events: queue.SimpleQueue[BrokerEvent] = queue.SimpleQueue()
        self._unread: deque[Received] = deque()
        self._connection = Connection(settings, topics, self._events.put)
        self.room_bytes = self._connection.room_bytes

    def __enter__(self) -> Self:
        try:
            connected = self._next(time.monotonic() + PATIENCE_S)
            if not isinstance(connected, Connected):
                raise InputError(f"The broker at {self._name} does not answer. Check its address and the network.")
        except InputError:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> Acknowledged:
        """Returns the broker's answer, once it has taken the message."""
        if len(payload) > self.room_bytes(topic):
            raise InputError(f"The broker takes only {self.room_bytes(topic)} bytes a message. Raise max_packet_size.")
        ticket = self._connection.publish(topic, payload, retain=retain)
        deadline = time.monotonic() + PATIENCE_S
        while event := self._next(deadline):
            if isinstance(event, Acknowledged) and event.ticket == ticket:
                if event.denial:
                    raise InputError(f"The broker denied a message on {topic}: {event.denial}. Check its ACL.")
                return event
        raise InputError(f"The broker at {self._name} did not acknowledge a message. Try again.")

    def listen(self, seconds: float) -> Iterator[Received]:
        deadline = time.monotonic() + seconds
        while self._unread or self._next(deadline):
            if self._unread:
                yield self._unread.popleft()

    def _next(self, deadline: float) -> BrokerEvent | None:
        try:
            event = self._events.get(timeout=max(0, deadline - time.monotonic()))
        except queue.Empty:
            return None
        if isinstance(event, Disconnected):
            raise InputError(f"No connection to the broker at {self._name}: {event.reason}. Check that it is running.")
        if isinstance(event, Received):
            self._unread.append(event)
        return event
