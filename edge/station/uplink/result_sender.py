"""Sends results from the journal to the broker, and again when the collector finds that they were lost."""

import logging
from collections import Counter, deque
from typing import NamedTuple

from edge.mqtt.connection import Acknowledged, Connection, Ticket
from edge.protocol.messages import Receipt, topic
from edge.runtime.clock import Clock
from edge.station.journal.journal import Delivery, Journal
from models.impact.reasons import Reason

log = logging.getLogger(__name__)
# The backlog keeps only a few in flight, which is all that a new result can be held behind.
BACKLOG_WINDOW, WINDOW, READ_AHEAD = 10, 200, 200
# A result that the broker takes this often, and that never reaches a running collector, is being denied.
LOSSES_BEFORE_ALARM = 3
REMEMBERED_STATUSES = 1000
# Outcomes are written in batches. A crash in between costs a repeat, and never a loss.
WRITE_EVERY_S, RETRY_DENIED_EVERY_S = 0.25, 30
# A broker with an unannounced size limit hangs up on the same message every time.
HANG_UPS_BEFORE_SETTING_ASIDE = 3


class Outgoing(NamedTuple):
    id: str
    station: str
    body: bytes


class ResultSender:
    def __init__(self, journal: Journal, connection: Connection, clock: Clock) -> None:
        self._journal, self._connection, self._clock = journal, connection, clock
        self._connected = False
        self._in_flight: dict[Ticket, str] = {}
        self._ahead: deque[Outgoing] = deque()
        self._read_up_to, self._read_all = 0, False
        self._outcomes: dict[str, tuple[Delivery, int]] = {}
        self._round = 0
        """Counts the statuses sent. It dates deliveries, since a wall clock may jump."""
        self._rounds: dict[str, int] = {}
        self._losses: dict[str, int] = {}
        self._hang_ups: Counter[str] = Counter()
        self._write_due_s = self._retry_due_s = 0.0
        self._denial = ""

    @property
    def warning(self) -> Reason | None:
        count = self._journal.denied_count()
        lost = sum(times >= LOSSES_BEFORE_ALARM for times in self._losses.values())
        cause = self._denial if count else "it takes them, and the collector never gets them"
        text = f"The broker refuses {count or lost} results ({cause}). Check its ACL and size limits."
        return Reason("results_denied", text) if count or lost else None

    def status_sent(self, status_time: str) -> None:
        """Begin a new round. The collector's answer to this status will echo its time."""
        self._round += 1
        self._rounds = dict([*self._rounds.items(), (status_time, self._round)][-REMEMBERED_STATUSES:])

    def has_sent(self, status_time: str) -> bool:
        return status_time in self._rounds

    def connected(self) -> None:
        self._connected = True
        self.rewind()

    def disconnected(self) -> None:
        for result_id in list(self._in_flight.values())[:1]:
            self._hang_ups = Counter({result_id: self._hang_ups[result_id] + 1})
            if self._hang_ups[result_id] >= HANG_UPS_BEFORE_SETTING_ASIDE:
                self._deny(result_id, "it hangs up on them")
        self._connected = False
        self._in_flight.clear()
        self.rewind()

    def acknowledged(self, event: Acknowledged) -> None:
        if not (result_id := self._in_flight.pop(event.ticket, None)):
            return
        if event.denial:
            self._deny(result_id, event.denial)
        else:
            self._outcomes.setdefault(result_id, ("sent", self._round))

    def received(self, receipt: Receipt) -> None:
        self._outcomes |= dict.fromkeys(receipt.results, ("confirmed", self._round))
        for result_id in receipt.results:
            self._losses.pop(result_id, None)
        if not (answered := self._rounds.get(receipt.as_of or "")):
            return
        self.write_outcomes()
        journal = self._journal
        if journal.position()[0] in receipt.forked_journals:
            log.warning("The plant has other results under this journal's numbers, so a new journal begins.")
            journal.begin_new_journal()
        if lost := journal.requeue_unconfirmed(answered):
            self._losses = {result_id: self._losses.get(result_id, 0) + 1 for result_id in lost}
        if [result_id for gap in receipt.gaps for result_id in journal.requeue_gap(*gap, answered)] or lost:
            self.rewind()

    def send_first(self, result: Outgoing) -> None:
        """Send a new result ahead of the backlog."""
        if not self._read_all:
            self.pump()
        if len(self._in_flight) < WINDOW:
            self._send(result)
        else:
            self._read_all = False

    def pump(self) -> None:
        now_s = self._clock()
        if now_s >= self._write_due_s or len(self._outcomes) >= READ_AHEAD:
            self.write_outcomes()
        if not self._connected:
            return
        if now_s >= self._retry_due_s:
            self._retry_due_s = now_s + RETRY_DENIED_EVERY_S
            if self._journal.requeue_denied():
                self.rewind()
        while len(self._in_flight) < BACKLOG_WINDOW and (self._ahead or self._read_ahead()):
            self._send(self._ahead.popleft())

    def write_outcomes(self) -> None:
        self._write_due_s = self._clock() + WRITE_EVERY_S
        if self._outcomes:
            self._journal.note_deliveries(self._outcomes)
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
            self._connected = False  # a Disconnected event will follow

    def _deny(self, result_id: str, reason: str) -> None:
        self._denial = reason
        self._outcomes[result_id] = ("denied", self._round)

    def _read_ahead(self) -> bool:
        if not self._connected or self._read_all:
            return False
        for number, result_id, station, body in self._journal.waiting_results(self._read_up_to, READ_AHEAD):
            self._read_up_to = number
            self._ahead.append(Outgoing(result_id, station, body))
        self._read_all = not self._ahead
        return bool(self._ahead)

    def rewind(self) -> None:
        """Look through the journal for waiting results again."""
        self._ahead.clear()
        self._read_up_to, self._read_all = 0, False
