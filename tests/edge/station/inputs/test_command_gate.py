import msgspec

from edge.mqtt.connection import Received
from edge.protocol.messages import TOKEN_LIFE_S
from edge.station.inputs.command_gate import CommandGate
from edge.station.journal.journal import Journal
from models.impact.reasons import Reason
from tests.support.by_hand import HandClock


def test_each_refusal_of_a_command_has_its_code(tmp_path):
    gate = CommandGate(Journal(tmp_path, "gate-1", "").remember_command, clock := HandClock())
    token = gate.issue_token()

    def code(command_id, retained=False, twin=None):
        payload = msgspec.json.encode({"id": command_id, "token": token, "specimen": "007"})
        return getattr(gate.admit(Received("command", payload, retained), None, twin), "reason_code", "admitted")

    assert [code("a"), code("a"), code(""), code("b", True)] == ["admitted", "repeated", "malformed", "retained"]
    assert code("c", twin=Reason("twin", "There are two.")) == "twin"
    clock.now_s += TOKEN_LIFE_S
    assert code("d") == "stale"
    gate.note_id()
    assert code("e") == "overtaken"
