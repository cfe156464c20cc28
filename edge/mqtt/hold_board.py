"""Shares the events that hold blocks, as retained pages on the broker.

Every station and the collector learn all that is on the pages, and add whatever they know and the pages lack. So a new
station, a restored store and a broker that has lost its retained messages all recover from the others.
"""

import logging
import math
import uuid
from collections import deque
from collections.abc import Sequence
from typing import Protocol

import msgspec

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received, Ticket
from edge.protocol.messages import EVERY_STATION, Event, HoldsPage, topic
from edge.runtime.clock import Clock

log = logging.getLogger(__name__)
HOLDS = topic(EVERY_STATION, "holds")
PAGE_BYTES = 32_768  # a result may have to wait behind one page
EVENTS_AT_ONCE = 2000
ASK_EVERY_S, ASK_WHEN_SHUT_OUT_EVERY_S, PAGE_PATIENCE_S = 0.5, 10, 5
# MQTT 3.1.1 hides a denial, so this many probes that the broker takes and never returns count as one.
UNANSWERED_PROBES = 3
_EMPTY_PAGE_BYTES = len(msgspec.json.encode(HoldsPage([])))


class Ledger(Protocol):
    """Where a program keeps its events."""

    def learn(self, events: Sequence[Event]) -> None: ...

    def after(self, number: int, limit: int) -> list[tuple[int, Event]]:
        """The events stored after `number`, oldest first, each with its row number."""


class HoldBoard:
    """One program's view of the pages. It changes only when the broker sends a page, even one of its own."""

    def __init__(self, publisher: str, connection: Connection, ledger: Ledger, clock: Clock) -> None:
        self._own, self._connection, self._ledger, self._clock = f"{HOLDS}/{publisher}", connection, ledger, clock
        self._unlearnt: list[Event] = []
        self._probe_returned = False
        self._reset(is_connected=False)

    @property
    def is_caught_up(self) -> bool:
        """Whether the ledger has every page. The broker sends retained pages ahead of a later probe."""
        return self._probe_returned and not self._unlearnt

    @property
    def is_shut_out(self) -> bool:
        """Whether the broker's ACL keeps this program from the pages."""
        return not self._probe_returned and self._unanswered >= UNANSWERED_PROBES

    def handle(self, event: BrokerEvent) -> None:
        match event:
            case Connected() | Disconnected():
                self._reset(is_connected=isinstance(event, Connected))
            case Acknowledged() if event.ticket in self._probes:
                self._unanswered += UNANSWERED_PROBES if event.denial else 1
            case Received() if event.topic == f"{self._own}/probe":
                if event.payload == self._probe and not self._probe_returned:
                    self._probe_returned, self._due_s = True, -math.inf
            case Received() if event.topic.startswith(f"{HOLDS}/") and not event.topic.endswith("/probe"):
                self._read(event.topic, event.payload)

    def pump(self) -> None:
        """Store what has been heard, and publish what the pages lack."""
        if self._unlearnt:
            self._ledger.learn(self._unlearnt)
            self._unlearnt = []
        if self._is_connected and self._clock() >= self._due_s:
            self._write() if self._probe_returned else self._send_probe()

    def _reset(self, is_connected: bool) -> None:
        self._is_connected, self._due_s = is_connected, -math.inf
        self._probe: bytes = msgspec.json.encode({"probe": uuid.uuid4().hex})
        self._probe_returned = False
        self._probes: set[Ticket | None] = set()
        self._unanswered: int = 0
        self._pages: dict[str, set[str]] = {}
        self._shown: set[str] = set()
        self._last_page: tuple[int, list[Event]] = 0, []
        self._due: deque[Event] = deque()
        self._read_up_to = 0

    def _send_probe(self) -> None:
        self._due_s = self._clock() + (ASK_WHEN_SHUT_OUT_EVERY_S if self.is_shut_out else ASK_EVERY_S)
        if not self._pages:  # again each time, since a broker whose ACL has been mended sends no pages unasked
            self._connection.subscribe(f"{HOLDS}/#")
        self._probes.add(self._connection.publish(f"{self._own}/probe", self._probe))

    def _read(self, page_topic: str, payload: bytes) -> None:
        try:
            events = msgspec.json.decode(payload, type=HoldsPage).events if payload else []
        except (ValueError, RecursionError) as error:
            log.warning("Skipped a malformed page on %r: %s", page_topic, error)
            events = []
        self._unanswered = 0
        self._unlearnt += [event for event in events if event.id not in self._shown]
        before, self._pages[page_topic] = self._pages.get(page_topic, set()), {event.id for event in events}
        self._shown |= self._pages[page_topic]
        if before - self._pages[page_topic]:  # someone has erased the page, or written over it
            self._shown, self._read_up_to = set().union(*self._pages.values()), 0
        publisher, _, number = page_topic.rpartition("/")
        if publisher == self._own and number.isdecimal() and len(number) < 10 and int(number) >= self._last_page[0]:
            self._last_page, self._due_s = (int(number), events), -math.inf

    def _write(self) -> None:
        """Publish one page with more events. They stay due until the page comes back."""
        self._due = deque(event for event in self._due if event.id not in self._shown)
        if not self._due and (rows := self._ledger.after(self._read_up_to, EVENTS_AT_ONCE)):
            self._read_up_to = rows[-1][0]
            self._due.extend(event for _, event in rows if event.id not in self._shown)
        if not self._due:
            return
        number, events = self._last_page
        room_bytes = self._connection.room_bytes(f"{self._own}/{number + 1}")
        if _EMPTY_PAGE_BYTES + _bytes(self._due[0]) > room_bytes:
            log.warning("A decision on %r is too large for the broker. Raise its limit.", self._due.popleft().specimen)
            return
        free_bytes = min(PAGE_BYTES, room_bytes) - _EMPTY_PAGE_BYTES
        if events and sum(map(_bytes, [*events, self._due[0]])) > free_bytes:
            number, events = number + 1, []
        page = list(events)
        free_bytes -= sum(map(_bytes, page))
        for event in self._due:
            if (free_bytes := free_bytes - _bytes(event)) < 0 and page:
                break
            page.append(event)
        self._connection.publish(f"{self._own}/{number}", msgspec.json.encode(HoldsPage(page)), retain=True)
        self._due_s = self._clock() + PAGE_PATIENCE_S


def _bytes(event: Event) -> int:
    return len(msgspec.json.encode(event)) + 1  # with its comma
