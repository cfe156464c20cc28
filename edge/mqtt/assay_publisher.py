"""Publishes graded assay rows."""

from edge.mqtt.session import Session
from edge.mqtt.settings import parse_broker_url
from edge.protocol.messages import check_station_name, topic


def publish(broker_url: str, lab: str, messages: list[bytes]) -> None:
    destination = topic(check_station_name(lab), "assay")
    with Session(parse_broker_url(broker_url)) as session:
        for message in messages:
            session.publish(destination, message)
