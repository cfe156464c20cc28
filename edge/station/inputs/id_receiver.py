"""Turns scans and commands, from the broker or the local socket, into requests to open or cancel a test."""

import re
import unicodedata
from collections.abc import Callable

from edge.mqtt.connection import Connected, Received
from edge.protocol.messages import Ack, Command
from edge.station.grading.examiner import Examiner
from edge.station.grading.sequencer import Cancel, Open, Request
from edge.station.inputs.command_gate import CommandGate
from edge.station.inputs.feed import Feed
from edge.station.inputs.local_socket import Call
from edge.station.inputs.scanner import Scanned, ScannerReader
from edge.station.uplink.uplink import Uplink
from hw.scanners import UNREADABLE
from models.impact.reasons import Reason

MAX_ID_CHARACTERS = 128  # as for every identifier in a message
CANCELLED = Reason("cancelled", "cancelled")


def request_for(at_ns: int, code: str | None, pattern: str | None) -> Request:
    """Open a test for an ID. One that cannot be used still means that the block has changed, so it cancels."""
    if code is None:
        return Cancel(at_ns, Reason("scanner_lost", "the scanner was lost"))
    code = unicodedata.normalize("NFC", code)
    if UNREADABLE in code or not code.isprintable() or not code.strip():
        problem = "an ID was garbled or cut short"
    elif len(code) > MAX_ID_CHARACTERS:
        problem = f"an ID was over {MAX_ID_CHARACTERS} characters"
    elif pattern and not re.fullmatch(pattern, code.strip()):
        problem = f"the ID {code!r} does not match {pattern}"
    else:
        return Open(at_ns, code.strip())
    return Cancel(at_ns, Reason("bad_id", problem))


class IdReceiver:
    def __init__(
        self,
        pattern: str | None,
        gate: CommandGate,
        scanner: ScannerReader | None,
        feed: Feed,
        examiner: Examiner,
        uplink: Uplink,
    ) -> None:
        self._pattern, self._gate, self._scanner = pattern, gate, scanner
        self._feed, self._examiner, self._uplink = feed, examiner, uplink
        self._last_command_id: str | None = None
        self.issue_token = gate.issue_token

    @property
    def fault(self) -> Reason | None:
        return self._scanner.fault if self._scanner else None

    def handle(self, at_ns: int, arrival: object, on_request: Callable[[Request], None]) -> None:
        """Answer a scan or a command, and pass its request on. Any other arrival is ignored."""

        def take(request: Request | None, command_id: str | None) -> None:
            if request:
                self._last_command_id = command_id
                self._gate.note_id()
                on_request(request)

        match arrival:
            case Received() if arrival.topic == self._uplink.topic("command"):
                answer = self._gate.admit(arrival, self._examiner.next_specimen, self._uplink.twin_fault)
                if isinstance(answer, Command):
                    request, answer = self._consider(at_ns, answer)
                    take(request, answer.id)
                self._uplink.publish(answer)
            case Call(command):
                request, ack = self._consider(at_ns, command)
                if arrival.answer(ack):
                    take(request, command.id)
            case Scanned(code):
                take(request_for(at_ns, code, self._pattern), None)
            case Connected():
                self._gate.expire_tokens()

    def _consider(self, at_ns: int, command: Command) -> tuple[Request | None, Ack]:
        """What a command asks of the sequencer, and the answer to it."""
        if self._feed.playing:
            return None, Ack.of(command.id, Reason("busy", "busy: a replay is playing"))
        if command.action == "cancel":
            applies = command.retracts in (None, self._last_command_id)
            return Cancel(at_ns, CANCELLED) if applies else None, Ack.of(command.id, None)
        request = request_for(at_ns, command.specimen, self._pattern)
        return request, Ack.of(command.id, request.reason if isinstance(request, Cancel) else None)
