import json

import pytest

from edge.mqtt.connection import Received
from edge.protocol.messages import Command
from edge.station.inputs.command_gate import CommandGate
from tests.support.by_hand import HandClock

SIZE = [2750, 1480, 1320]


def answer(**fields):
    gate = CommandGate(lambda _: True, HandClock())
    payload = json.dumps({"id": "1", "token": gate.issue_token(), "specimen": "007"} | fields).encode()
    return gate.admit(Received("command", payload, False), None, None)


@pytest.mark.parametrize("name", ["station", "site", "location", "section", "retries", "operator", "mass_kg", "time"])
def test_an_unknown_field_is_ignored(name):
    command = answer(**{name: {"any": "thing"}})
    assert command == Command(id="1", token=command.token, specimen="007")


@pytest.mark.parametrize(
    ("meant", "names", "value"),
    [
        ("size_mm", ["size", "sizeMm", "SIZE_MM", "szie_mm", "size_cm", "size-mm"], SIZE),
        ("action", ["Action", "acton", "actoin", "command"], "cancel"),
        ("retracts", ["retract", "retracts "], "0"),
    ],
)
def test_a_mistyped_field_is_refused_by_name(meant, names, value):
    for name in names:
        ack = answer(**{name: value})
        assert (ack.id, ack.accepted, ack.reason_code) == ("1", False, "malformed")
        assert meant in ack.reason and name in ack.reason


def test_a_like_name_is_ignored_beside_the_real_field():
    assert answer(size_mm=SIZE, size="large").size_mm == tuple(SIZE)


def test_a_mistyped_value_is_refused():
    assert answer(action="cancle").reason_code == answer(size_mm=SIZE[:2]).reason_code == "malformed"
