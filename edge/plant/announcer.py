"""Publishes each standing that has changed, whichever process changed it."""

import logging

import msgspec

from edge.mqtt.connection import Acknowledged, Connection, Ticket
from edge.plant.store.blocks import Block, mark_published, unpublished
from edge.plant.store.store import Store
from edge.protocol.messages import EVERY_STATION, topic
from edge.protocol.standing import StandingReport
from edge.runtime.clock import steady_s

log = logging.getLogger(__name__)
TOPIC = topic(EVERY_STATION, "standing")
BLOCKS_AT_ONCE = 100  # so that a backlog of standings does not hold results up
PATIENCE_S = 5  # an acknowledgement is lost with its connection


class Announcer:
    """A standing counts as published once the broker has answered, so none is lost to an outage or a kill."""

    def __init__(self, store: Store, connection: Connection) -> None:
        self._store, self._connection = store, connection
        self._sent: dict[Ticket, Block] = {}
        self._sent_s = 0.0
        self._denial: str | None = None

    def pump(self) -> None:
        room_bytes = self._connection.room_bytes(TOPIC)
        if self._sent and steady_s() < self._sent_s + PATIENCE_S:
            return
        self._sent, self._sent_s = {}, steady_s()
        for block in unpublished(self._store, BLOCKS_AT_ONCE):
            if len(payload := _report(block)) > room_bytes:
                log.warning("The standing of block %d is too large for the broker, and is left out.", block.number)
                with self._store.database:
                    mark_published(self._store, block)
            elif ticket := self._connection.publish(TOPIC, payload):
                self._sent[ticket] = block
            else:
                return

    def acknowledged(self, event: Acknowledged) -> None:
        """Take the broker's answer, within the caller's transaction."""
        if block := self._sent.pop(event.ticket, None):
            mark_published(self._store, block)
            if event.denial not in (None, self._denial):
                log.warning("The broker refuses standings (%s). Let the collector write %s.", event.denial, TOPIC)
            self._denial = event.denial


def _report(block: Block) -> bytes:
    report = StandingReport(
        specimen=block.specimen,
        block=block.number,
        source=block.source,
        standing=block.standing,
        last_result=block.results[-1].id,
        decision=block.decisions[-1] if block.decisions else None,
    )
    return msgspec.json.encode(report)
