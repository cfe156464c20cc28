"""Sends results from the journal to the broker, and again when the collector finds that they were lost."""

import logging
import time
from collections import Counter, deque
from dataclasses import dataclass

from edge.broker import Acknowledged, Connection, Ticket
from edge.messages import Receipt, topic, utc_text
from edge.station.journal import Journal

log = logging.getLogger(__name__)
# The backlog keeps only a few in flight, which is all that a new result can be held behind.
BACKLOG_WINDOW, WINDOW, READ_AHEAD = 10, 200, 200
MOST_RESENT_AT_ONCE = 2000
# Outcomes are written in batches. A crash in between costs a repeat, and never a loss.
WRITE_EVERY_S, RETRY_DENIED_EVERY_S = 0.25, 30
# A broker with an unannounced size limit hangs up on the same message every time.
HANG_UPS_BEFORE_SETTING_ASIDE = 3


@dataclass(frozen=True)
class Outgoing:
    id: str
    station: str
    body: bytes


class Uplink:
    def __init__(self, journal: Journal, connection: Connection) -> None:
        self._journal, self._connection = journal, connection
        self._connected = False
        self._in_flight: dict[Ticket, str] = {}
        self._ahead: deque[Outgoing] = deque()
        self._read_up_to, self._read_all = 0, False
        self._outcomes: dict[str, tuple[str, str]] = {}
        self._hang_ups: Counter[str] = Counter()
        self._write_due_s = self._retry_due_s = 0.0
        self._denial = ""

    @property
    def backlog(self) -> int:
        return self._journal.value("SELECT count FROM backlog")

    @property
    def warning(self) -> str | None:
        count = self._journal.value("SELECT count(*) FROM results WHERE state = 'denied'")
        return f"The broker refuses {count} results ({self._denial}). Check its ACL and size limits." if count else None

    def connected(self) -> None:
        self._connected = True
        self._rewind()

    def disconnected(self) -> None:
        for result_id in list(self._in_flight.values())[:1]:
            self._hang_ups = Counter({result_id: self._hang_ups[result_id] + 1})
            if self._hang_ups[result_id] >= HANG_UPS_BEFORE_SETTING_ASIDE:
                self._deny(result_id, "it hangs up on them")
        self._connected = False
        self._in_flight.clear()
        self._rewind()

    def acknowledged(self, event: Acknowledged) -> None:
        if not (result_id := self._in_flight.pop(event.ticket, None)):
            return
        if event.denial:
            self._deny(result_id, event.denial)
        else:
            self._outcomes.setdefault(result_id, ("sent", utc_text()))

    def received(self, receipt: Receipt) -> None:
        self._outcomes |= dict.fromkeys(receipt.results, ("confirmed", utc_text()))
        if not receipt.as_of:
            return
        self.write_outcomes()
        journal = self._journal
        if journal.position()[0] in receipt.forked_journals:
            log.warning("The plant has other results under this journal's numbers, so a new journal begins.")
            journal.begin_new_journal()
        lost = "state = 'sent' AND station = ? AND sent_time < ?"
        self._queue_again(lost, [(journal.station, receipt.as_of)])
        forgotten = "+state = 'confirmed' AND journal = ? AND seq BETWEEN ? AND ? AND sent_time < ?"
        self._queue_again(forgotten, [(*gap, receipt.as_of) for gap in receipt.gaps])

    def send_first(self, result: Outgoing) -> None:
        """A new result overtakes the backlog."""
        if not self._read_all:
            self.pump()
        if len(self._in_flight) < WINDOW:
            self._send(result)
        else:
            self._read_all = False

    def pump(self) -> None:
        now_s = time.monotonic()
        if now_s >= self._write_due_s or len(self._outcomes) >= READ_AHEAD:
            self.write_outcomes()
        if not self._connected:
            return
        if now_s >= self._retry_due_s:
            self._retry_due_s = now_s + RETRY_DENIED_EVERY_S
            self._queue_again("state = 'denied'", [()])
        while len(self._in_flight) < BACKLOG_WINDOW and (self._ahead or self._read_ahead()):
            self._send(self._ahead.popleft())

    def write_outcomes(self) -> None:
        self._write_due_s = time.monotonic() + WRITE_EVERY_S
        if self._outcomes:
            rows = [(state, when, result_id) for result_id, (state, when) in self._outcomes.items()]
            self._journal.change(
                "UPDATE results SET state = ?, sent_time = ? WHERE id = ? AND state != 'confirmed'", rows
            )
            self._ahead = deque(result for result in self._ahead if result.id not in self._outcomes)
            self._outcomes.clear()
            self._journal.checkpoint()

    def _send(self, result: Outgoing) -> None:
        if result.id in self._outcomes or result.id in self._in_flight.values():
            return
        destination = topic(result.station, "result")
        if len(result.body) > self._connection.room_bytes(destination):
            self._deny(result.id, "too large")
        elif ticket := self._connection.publish(destination, result.body):
            self._in_flight[ticket] = result.id
        else:
            self._connected = False  # word of that is on its way

    def _deny(self, result_id: str, reason: str) -> None:
        self._denial = reason
        self._outcomes[result_id] = ("denied", utc_text())

    def _read_ahead(self) -> bool:
        if not self._connected or self._read_all:
            return False
        query = (
            "SELECT number, id, station, body FROM results WHERE state = 'waiting' AND number > ? ORDER BY 1 LIMIT ?"
        )
        for number, *row in self._journal.database.execute(query, (self._read_up_to, READ_AHEAD)).fetchall():
            self._read_up_to = number
            self._ahead.append(Outgoing(*row))
        self._read_all = not self._ahead
        return bool(self._ahead)

    def _queue_again(self, condition: str, values: list[tuple[object, ...]]) -> None:
        chosen = f"SELECT number FROM results WHERE {condition} LIMIT {MOST_RESENT_AT_ONCE}"
        if values and self._journal.change(f"UPDATE results SET state = 'waiting' WHERE number IN ({chosen})", values):
            self._rewind()

    def _rewind(self) -> None:
        self._ahead.clear()
        self._read_up_to, self._read_all = 0, False
