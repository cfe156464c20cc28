"""Decides which ID commands are fresh. An old one could put a later block's hits under its ID."""

import math
import secrets
from collections.abc import Callable

import msgspec

from edge.mqtt.connection import Received
from edge.protocol.messages import TOKEN_LIFE_S, Ack, Command
from edge.runtime.clock import Clock
from models.impact.reasons import Reason

# About half an hour's worth, so that a very late command is still known to have been overtaken.
REMEMBERED_TOKENS = 1000


class _Addressed(msgspec.Struct):
    id: str | None = None


class CommandGate:
    """Admits fresh commands. Each must echo a recent status's token, which dates it without a clock.

    An `open` whose token is older than the latest ID may have been sent before that ID, and is refused.
    """

    def __init__(self, is_new: Callable[[str], bool], clock: Clock) -> None:
        self._is_new, self._clock = is_new, clock
        self._issued: dict[str, tuple[int, float]] = {}
        """For each token: how many IDs had come before it, and when it expires."""
        self._ids_taken = 0

    def issue_token(self) -> str:
        if len(self._issued) >= REMEMBERED_TOKENS:
            del self._issued[next(iter(self._issued))]
        self._issued[token := secrets.token_hex(6)] = self._ids_taken, self._clock() + TOKEN_LIFE_S
        return token

    def expire_tokens(self) -> None:
        self._issued = {token: (ids_taken, -math.inf) for token, (ids_taken, _) in self._issued.items()}

    def note_id(self) -> None:
        """Count an ID or a cancellation that the station has taken, from whatever source."""
        self._ids_taken += 1

    def admit(self, message: Received, open_specimen: str | None, twin: Reason | None) -> Command | Ack:
        """The command, or the answer that refuses it. All are refused while a `twin` station has the same name."""
        command_id = None
        try:
            command_id = msgspec.json.decode(message.payload, type=_Addressed).id
            command = Command.decode(message.payload)
        except (ValueError, RecursionError) as error:
            return Ack.of(command_id, Reason("malformed", f"malformed: {error}"))
        ids_taken, expiry_s = self._issued.get(command.token, (self._ids_taken, -math.inf))
        overtaken = command.action == "open" and ids_taken < self._ids_taken and command.specimen != open_specimen
        if message.retained:
            code, text = "retained", "publish commands without the retain flag"
        elif twin:
            code, text = "twin", twin.text
        elif command.retracts:
            self._is_new(command.retracts)  # so that it opens nothing if it is still on its way
            return command
        elif self._clock() >= expiry_s and not overtaken:
            code, text = "stale", "copy the token from the latest status"
        elif not self._is_new(command.id):
            code, text = "repeated", "a command with this id has been received before"
        elif overtaken:
            code, text = "overtaken", "another ID came after this token; check which block is on the rig"
        else:
            return command
        return Ack.of(command.id, Reason(code, f"{code}: {text}"))
