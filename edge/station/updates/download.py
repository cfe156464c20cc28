"""Fetches releases from the broker, one retained chunk at a time, so that IDs and results are never held up."""

import hashlib
from collections.abc import Callable

from edge.mqtt.connection import Connection, Received
from edge.protocol.messages import Offer
from edge.runtime.clock import Clock
from models.documents import MAX_DOCUMENT_BYTES
from models.impact.reasons import Reason

PATIENCE_S, RETRY_AFTER_S = 10, 60
MAX_OFFERS = 100  # offers are unsigned, so anyone on the broker could send any number


class Download:
    """Fetches the highest offer first, and tells `refuse` of each that cannot be fetched."""

    def __init__(self, connection: Connection, refuse: Callable[[Offer, Reason], None], clock: Clock) -> None:
        self._connection, self._refuse, self._clock = connection, refuse, clock
        self._offers: dict[str, tuple[Offer, float]] = {}
        self._base = ""
        self._chunks: list[bytes] = []
        self._asked_s: float | None = None

    def add(self, base_topic: str, offer: Offer) -> None:
        if offer.total_bytes > MAX_DOCUMENT_BYTES:
            self._refuse(offer, Reason("too_large", f"It is over the limit of {MAX_DOCUMENT_BYTES >> 20} MiB."))
        elif len(self._offers) < MAX_OFFERS:
            self._offers[base_topic] = offer, 0

    def remove(self, base_topic: str) -> None:
        if base_topic == self._base:
            self._stop()
        self._offers.pop(base_topic, None)

    def disconnected(self) -> None:
        """Keep what has come, and ask for the rest once there is a connection."""
        self._asked_s = None

    def pump(self, above_number: int) -> None:
        now_s = self._clock()
        if self._asked_s and now_s - self._asked_s > PATIENCE_S:
            offer = self._offers[self._base][0]
            text = f"It is cut short: part {len(self._chunks) + 1} of {offer.chunks} does not come. Push it again."
            self._refuse(offer, Reason("incomplete", text))
            self._offers[self._base] = offer, now_s + RETRY_AFTER_S
            self._stop()
        if not self._base:
            due = [
                (offer.number, base)
                for base, (offer, at_s) in self._offers.items()
                if at_s < now_s and offer.number > above_number
            ]
            self._base = max(due)[1] if due else ""
        if self._base and not self._asked_s and self._connection.subscribe(self._next_topic):
            self._asked_s = now_s

    def receive(self, message: Received) -> tuple[Offer, bytes] | None:
        """Take a chunk, and return the release once it is whole."""
        if not self._base or message.topic != self._next_topic:
            return None
        self._connection.unsubscribe(message.topic)
        self._chunks.append(message.payload)
        self._asked_s, offer = None, self._offers[self._base][0]
        if len(self._chunks) < offer.chunks and sum(map(len, self._chunks)) <= offer.total_bytes:
            return None
        text = b"".join(self._chunks)
        self.remove(self._base)
        if len(text) == offer.total_bytes and hashlib.sha256(text).hexdigest() == offer.sha256:
            return offer, text
        self._refuse(offer, Reason("altered", "It was changed or cut short on the broker. Push it again."))
        return None

    @property
    def _next_topic(self) -> str:
        return f"{self._base}/{len(self._chunks)}"

    def _stop(self) -> None:
        self._connection.unsubscribe(self._next_topic)
        self._base, self._chunks, self._asked_s = "", [], None
