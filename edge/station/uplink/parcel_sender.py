"""Sends raw hits and models to a collector that is listening, one small chunk at a time."""

import time
from collections.abc import Callable, Iterator

from edge.mqtt.connection import Acknowledged, Connection, Ticket
from edge.protocol import parcels
from edge.protocol.messages import Receipt, topic
from edge.station.journal.journal import Journal, read_raw_hit

LARGEST_CHUNK_BYTES, SMALLEST_CHUNK_BYTES = 32_768, 512
MOST_UNCONFIRMED = 4
PATIENCE_S = 15


class ParcelSender:
    def __init__(self, journal: Journal, connection: Connection, model_text: Callable[[str], bytes | None]) -> None:
        self._journal, self._connection, self._model_text = journal, connection, model_text
        self._topic = topic(journal.station, "parcel")
        self._chunk_bytes = LARGEST_CHUNK_BYTES
        self._chunks: Iterator[bytes] = iter(())
        self._sending = ""
        self._in_flight: Ticket | None = None
        self._unconfirmed_s: dict[str, float] = {}
        self._wanted: dict[str, str] = {}
        self._listened_to_until_s = self._paused_until_s = 0.0
        self.warning: str | None = None

    def disconnected(self) -> None:
        # The chunk's size may be what the broker hung up on.
        if self._in_flight:
            self._shrink()
        self._in_flight, self._chunks, self._listened_to_until_s = None, iter(()), 0
        self._unconfirmed_s.clear()

    def acknowledged(self, event: Acknowledged) -> None:
        if event.ticket != self._in_flight:
            return
        self._in_flight = None
        self._unconfirmed_s[self._sending] = time.monotonic()
        self.warning = event.denial and f"The broker refuses raw hits ({event.denial}). Check its ACL."
        if event.denial:
            self._chunks, self._paused_until_s = iter(()), time.monotonic() + PATIENCE_S

    def received(self, receipt: Receipt) -> None:
        self._listened_to_until_s = time.monotonic() + PATIENCE_S
        for name in receipt.parcels:
            self._unconfirmed_s.pop(name, None)
            self._wanted.pop(name, None)
            self._chunk_bytes = min(LARGEST_CHUNK_BYTES, self._chunk_bytes * 17 // 16)
        if receipt.parcels:
            self._journal.change("UPDATE hits SET confirmed = 1 WHERE id = ?", zip(receipt.parcels))
        if receipt.as_of:
            self._wanted = dict.fromkeys(receipt.wanted_models, "model") | dict.fromkeys(receipt.wanted_hits, "hit")

    def pump(self) -> None:
        now_s = time.monotonic()
        if self._in_flight or not self._paused_until_s < now_s < self._listened_to_until_s:
            return
        if lost := [name for name, sent_s in self._unconfirmed_s.items() if now_s - sent_s > PATIENCE_S]:
            self._unconfirmed_s = {name: sent_s for name, sent_s in self._unconfirmed_s.items() if name not in lost}
            self._shrink()
        if chunk := next(self._chunks, None) or self._begin_next_parcel():
            self._in_flight = self._connection.publish(self._topic, chunk)

    def _begin_next_parcel(self) -> bytes | None:
        if len(self._unconfirmed_s) >= MOST_UNCONFIRMED:
            return None
        query = "SELECT id FROM hits WHERE confirmed = 0 AND station = ? ORDER BY number LIMIT ?"
        own = self._journal.database.execute(query, (self._journal.station, MOST_UNCONFIRMED)).fetchall()
        due = self._wanted | {hit_id: "hit" for (hit_id,) in own}
        if not (name := next((name for name in due if name not in self._unconfirmed_s), None)):
            return None
        content = self._model_text(name) if due[name] == "model" else read_raw_hit(self._journal.database, name)
        room_bytes = self._connection.room_bytes(self._topic) - parcels.CHUNK_OVERHEAD_BYTES
        self._chunks = parcels.cut(
            "model" if due[name] == "model" else "hit",
            name,
            content or b"",
            max(64, min(self._chunk_bytes, room_bytes)),
        )
        self._sending, self._unconfirmed_s[name] = name, time.monotonic()
        return next(self._chunks)

    def _shrink(self) -> None:
        self._chunk_bytes = max(SMALLEST_CHUNK_BYTES, self._chunk_bytes // 2)
