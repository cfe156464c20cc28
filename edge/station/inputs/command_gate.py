"""Decides which ID commands are fresh. An old one could put a later block's hits under its ID."""

import math
import secrets
from collections.abc import Callable

import msgspec

from edge.mqtt.connection import Received
from edge.protocol.messages import TOKEN_LIFE_S, Ack, Command

# About half an hour's worth, so that a very late command is still known to have been overtaken.
REMEMBERED_TOKENS = 1000


class _Addressed(msgspec.Struct):
    id: str | None = None


class CommandGate:
    """A command must echo a recent status's token, which dates it with no clock on the sender's side.

    An `open` whose token is older than the latest ID may have been sent before that ID, and is refused.
    """

    def __init__(self, is_new: Callable[[str], bool]) -> None:
        self._is_new = is_new
        self._issued: dict[str, tuple[int, float]] = {}
        """For each token: how many IDs had come before it, and when it expires."""
        self._ids_taken = 0

    def issue_token(self, now_s: float) -> str:
        if len(self._issued) >= REMEMBERED_TOKENS:
            del self._issued[next(iter(self._issued))]
        self._issued[token := secrets.token_hex(6)] = self._ids_taken, now_s + TOKEN_LIFE_S
        return token

    def expire_tokens(self) -> None:
        self._issued = {token: (ids_taken, -math.inf) for token, (ids_taken, _) in self._issued.items()}

    def note_id(self) -> None:
        """Call it for every ID or cancellation that the station takes, from whatever source."""
        self._ids_taken += 1

    def admit(self, message: Received, open_specimen: str | None, twin: str | None, now_s: float) -> Command | Ack:
        """The command, or the answer that refuses it. While there is a `twin`, nobody knows whom it is for."""
        command_id = None
        try:
            command_id = msgspec.json.decode(message.payload, type=_Addressed).id
            command = msgspec.json.decode(message.payload, type=Command)
        except (ValueError, RecursionError) as error:
            return Ack(id=command_id, accepted=False, reason=f"malformed: {error}")
        ids_taken, expiry_s = self._issued.get(command.token, (self._ids_taken, -math.inf))
        overtaken = command.action == "open" and ids_taken < self._ids_taken and command.specimen != open_specimen
        if message.retained:
            reason = "retained: publish commands without the retain flag"
        elif twin:
            reason = f"twin: {twin}"
        elif command.retracts:
            self._is_new(command.retracts)  # so that it opens nothing if it is still on its way
            return command
        elif now_s >= expiry_s and not overtaken:
            reason = "stale: copy the token from the latest status"
        elif not self._is_new(command.id):
            reason = "repeated: a command with this id has been received before"
        elif overtaken:
            reason = "overtaken: another ID came after this token; check which block is on the rig"
        else:
            return command
        return Ack(id=command.id, accepted=False, reason=reason)
