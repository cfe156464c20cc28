"""A short conversation with the broker, for commands that do one thing and end."""

import os
import queue
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec

from edge.broker import (
    Acknowledged,
    BrokerEvent,
    BrokerSettings,
    Connected,
    Connection,
    Disconnected,
    Received,
)
from models.errors import InputError

PATIENCE_S = 15


def parse_broker_url(url: str) -> BrokerSettings:
    """mqtt[s]://[USER@]HOST[:PORT], with the other settings as a query, such as ?ca_file=ca.pem."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("mqtt", "mqtts") or parts.password:
            raise ValueError("it must start with mqtt:// or mqtts://, and hold no password")
        options: dict[str, object] = dict(parse_qsl(parts.query))
        tls = {key: options.pop(key) for key in ("ca_file", "cert_file", "key_file") if key in options}
        if tls and parts.scheme == "mqtt":
            raise ValueError("certificates need mqtts://")
        options |= {"host": parts.hostname, "port": parts.port, "tls": tls or parts.scheme == "mqtts"}
        options["username"] = parts.username and unquote(parts.username)
        return msgspec.convert(options, BrokerSettings, dec_hook=lambda _, text: Path(os.fspath(text)).expanduser())
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(
            f"The broker's address cannot be used: {error}. "
            "Write it as mqtt://HOST:PORT, or mqtts://USER@HOST:PORT?ca_file=FILE&password_file=FILE."
        ) from error


class Session:
    """Any loss of the connection is an error."""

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

    def publish(self, topic: str, payload: bytes, retain: bool = False) -> None:
        """Returns once the broker has taken the message."""
        if len(payload) > self.room_bytes(topic):
            raise InputError(f"The broker takes only {self.room_bytes(topic)} bytes a message. Raise max_packet_size.")
        ticket = self._connection.publish(topic, payload, retain=retain)
        deadline = time.monotonic() + PATIENCE_S
        while event := self._next(deadline):
            if isinstance(event, Acknowledged) and event.ticket == ticket:
                if event.denial:
                    raise InputError(f"The broker denied a message on {topic}: {event.denial}. Check its ACL.")
                return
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
