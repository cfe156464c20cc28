"""Sends results from the journal to the broker, a small window at a time."""

from edge.broker import Acknowledged, Connection, Ticket
from edge.messages import topic
from edge.station.journal import Journal

WINDOW = 16


class Uplink:
    def __init__(self, station: str, journal: Journal, connection: Connection) -> None:
        self._topic, self._journal, self._connection = topic(station, "result"), journal, connection
        self._in_flight: dict[Ticket, str] = {}

    def disconnected(self) -> None:
        self._in_flight.clear()

    def acknowledged(self, event: Acknowledged) -> None:
        if event.ticket in self._in_flight and not event.denial:
            self._journal.mark_sent([self._in_flight.pop(event.ticket)])

    def pump(self) -> None:
        for result_id, body in self._journal.waiting(WINDOW):
            if result_id not in self._in_flight.values() and (ticket := self._connection.publish(self._topic, body)):
                self._in_flight[ticket] = result_id
