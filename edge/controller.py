"""What a line controller does to open or cancel a test."""

import uuid
from pathlib import Path
from typing import Literal

import msgspec

from edge.broker_settings import BrokerSettings
from edge.messages import Ack, Command, Status, check_station_name, topic
from edge.session import Session
from edge.station.control import ask_station
from models.errors import InputError

PATIENCE_S = 10


def send_command(
    broker: BrokerSettings, station: str, action: Literal["open", "cancel"], specimen: str | None = None
) -> None:
    """Returns once the station has carried the command out."""
    check_station_name(station)
    command_id, sent = uuid.uuid4().hex, False
    with Session(broker, [topic(station, "ack"), topic(station, "status")]) as session:
        for message in session.listen(PATIENCE_S):
            if message.topic == topic(station, "ack"):
                ack = msgspec.json.decode(message.payload, type=Ack)
                if ack.id == command_id and (ack.reason or "").startswith("stale"):
                    sent = False  # the station has just reconnected, and its next status has a new token
                elif ack.id == command_id:
                    _require_accepted(ack)
                    return
            elif not sent and (token := msgspec.json.decode(message.payload, type=Status).token):
                command = Command(id=command_id, token=token, action=action, specimen=specimen)
                session.publish(topic(station, "command"), msgspec.json.encode(command))
                sent = True
    remedy = "It may have got the command; send it again" if sent else "Check its name, and that it is online"
    raise InputError(f"{station} did not answer within {PATIENCE_S} s. {remedy}.")


def send_local_command(state_dir: Path, action: Literal["open", "cancel"], specimen: str | None = None) -> None:
    _require_accepted(ask_station(state_dir, Command(id=uuid.uuid4().hex, token="", action=action, specimen=specimen)))


def _require_accepted(ack: Ack) -> None:
    if not ack.accepted:
        raise InputError(f"The station refused the command: {ack.reason}.")
