"""The collector's loop. It tells a station that it has something only once that is synced to disk."""

import logging
import socket
import threading
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from edge.mqtt.connection import Acknowledged, BrokerEvent, Connected, Connection, Disconnected, Received
from edge.mqtt.hold_board import HOLDS, HoldBoard
from edge.mqtt.settings import BrokerSettings
from edge.plant.announcer import Announcer
from edge.plant.heartbeat import Heart
from edge.plant.store.assays import add_assay
from edge.plant.store.blocks import StoreLedger
from edge.plant.store.events import mark_of
from edge.plant.store.intake import Intake
from edge.plant.store.store import Store
from edge.protocol.assay_results import COLLECTOR_NOTICE_TOPIC, receipt_name
from edge.protocol.messages import THE_PLANT, Receipt, Status, topic
from edge.protocol.migrations import decode_result
from edge.protocol.parcels import Assembler, Chunk
from edge.runtime.clock import steady_s
from edge.runtime.inbox import Inbox
from edge.runtime.locking import locked
from edge.runtime.systemd import Notifier

log = logging.getLogger(__name__)
IDS_IN_A_RECEIPT = 40  # keeps it within a small MQTT packet
# Parcels have a connection and a short queue of their own, so that they never hold results up.
WAITING_CHUNKS, WAITING_MESSAGES = 32, 5000


class _ForeignMessage(ValueError):
    pass


class Collector:
    def __init__(self, broker: BrokerSettings, folder: Path) -> None:
        self._messages: Inbox[BrokerEvent] = Inbox(WAITING_MESSAGES)
        self._chunks: Inbox[BrokerEvent] = Inbox(WAITING_CHUNKS)
        self._assemblers: defaultdict[str, Assembler] = defaultdict(Assembler)
        self._broker_problem: str | None = None
        self._notice_is_due = threading.Event()
        with ExitStack() as opened:
            opened.enter_context(locked(folder, "collector"))
            self._heart = opened.enter_context(closing(Heart(folder)))
            self._store = opened.enter_context(closing(Store.for_writing(folder)))
            self._intake = Intake(self._store)
            topics = [topic("+", "result"), topic("+", "status")]
            self._connection = opened.enter_context(closing(Connection(broker, topics, self._messages.put)))
            opened.enter_context(closing(Connection(broker, [topic("+", "parcel")], self._chunk_arrived)))
            # A lab keeps no journal to ask again, so the broker keeps its rows until they are stored.
            session = f"collector {socket.gethostname()} {folder.resolve()}"
            labs = Connection(broker, [topic("+", "assay")], self._lab_event_arrived, kept_session=session)
            self._labs = opened.enter_context(closing(labs))
            self._announcer = Announcer(self._store, self._connection)
            self._board = HoldBoard(THE_PLANT, self._connection, StoreLedger(self._store), steady_s)
            self._resources = opened.pop_all()

    def run(self, stop: threading.Event) -> None:
        notifier = Notifier()
        with self._resources:
            notifier.send("READY=1")
            while not stop.is_set():
                self._messages.wait(0.2)
                self._store_all(self._messages.take())
                self._store_all([event for event in self._chunks.take() if isinstance(event, Received)])
                self._board.pump()
                self._announcer.pump()
                if self._notice_is_due.is_set():
                    self._notice_is_due.clear()
                    self._labs.publish(COLLECTOR_NOTICE_TOPIC, msgspec.json.encode(Receipt()), retain=True)
                self._heart.beat(self._broker_problem)
                notifier.feed_watchdog()

    def _chunk_arrived(self, event: BrokerEvent) -> None:
        self._chunks.put(event)
        self._messages.wake()

    def _lab_event_arrived(self, event: BrokerEvent) -> None:
        if isinstance(event, Received):
            self._messages.put(event)
        elif isinstance(event, Connected):
            self._notice_is_due.set()
            self._messages.wake()

    def _store_all(self, events: list[BrokerEvent]) -> None:
        """Store the messages in one transaction, which spares a busy plant hundreds of syncs. Then send receipts."""
        if not events:
            return
        receipts: defaultdict[str, list[Receipt]] = defaultdict(list)
        with self._intake.transaction():
            for event in events:
                self._heart.beat(self._broker_problem)  # a long backlog is no freeze
                self._board.handle(event)
                if isinstance(event, Received) and event.payload and not event.topic.startswith(HOLDS):
                    station, leaf = event.topic.split("/")[1:]
                    try:
                        receipts[station] += filter(None, [self._store_one(station, leaf, event)])
                    except (ValueError, RecursionError, OverflowError) as error:
                        reason = "from another station" if isinstance(error, _ForeignMessage) else "malformed"
                        log.warning("Skipped a message on %r, %s: %s", event.topic, reason, error)
                        self._intake.count_skipped(reason, f"{event.topic}: {error}")
                elif isinstance(event, Acknowledged):
                    self._announcer.acknowledged(event)
                elif isinstance(event, Connected):
                    self._broker_problem = None
                    log.info("Connected to the broker.")
                elif isinstance(event, Disconnected) and event.reason not in (None, self._broker_problem):
                    self._broker_problem = event.reason
                    log.warning("No connection to the broker: %s.", event.reason)
        for event in events:
            if isinstance(event, Received) and event.ticket:
                self._labs.acknowledge(event.ticket)
        for station, own in receipts.items():
            for receipt in _merged(own):
                self._send(topic(station, "receipt"), receipt)

    def _send(self, to: str, receipt: Receipt) -> None:
        """Send a receipt, with as many of its events as the broker will take. One that is lost costs only a repeat."""
        events = receipt.events
        while True:
            mark = mark_of(self._store.database, events[-1]) if events else None
            payload = msgspec.json.encode(msgspec.structs.replace(receipt, events=events, events_mark=mark))
            if len(payload) <= self._connection.room_bytes(to) or len(events) <= 1:
                break
            events = events[: len(events) // 2]
        self._connection.publish(to, payload, qos=0)

    def _store_one(self, station: str, leaf: str, event: Received) -> Receipt | None:
        payload = event.payload
        if leaf == "assay":
            row, outcome = add_assay(self._store, station, payload)
            if outcome in ("outdated", "withdrawn"):
                log.warning("Sample %r of lot %r does not count, since it is %s.", row.id, row.lot, outcome)
            return Receipt(results=[receipt_name(payload)])
        if leaf == "parcel":
            chunk = msgspec.msgpack.decode(payload, type=Chunk)
            if not chunk.offset:  # a parcel that is sent again may be cut differently
                self._assemblers[station] = Assembler()
            if (content := self._assemblers[station].add(chunk)) is None:
                return None
            self._intake.add_parcel(station, chunk, content)
            return Receipt(parcels=[chunk.name])
        message = decode_result(payload) if leaf == "result" else msgspec.json.decode(payload, type=Status)
        if message.station != station:
            raise _ForeignMessage(f"it names {message.station}")
        if isinstance(message, Status):
            return self._intake.add_status(message, payload, event.retained)
        self._intake.add_result(message, payload)
        return Receipt(results=[message.id])


def _merged(receipts: list[Receipt]) -> list[Receipt]:
    """Confirmations in a few messages, and after them the latest request."""
    results = [result for receipt in receipts for result in receipt.results]
    starts = range(0, len(results), IDS_IN_A_RECEIPT)
    return [
        *(Receipt(results=results[start : start + IDS_IN_A_RECEIPT]) for start in starts),
        *(receipt for receipt in receipts if receipt.parcels),
        *[receipt for receipt in receipts if receipt.as_of][-1:],
    ]
