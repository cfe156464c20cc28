"""Decides which ID commands are fresh. An old one could put a later block's hits under its ID."""

import secrets
import time
from collections.abc import Callable

import msgspec

from edge.broker import Received
from edge.messages import Ack, Command

TOKEN_LIFE_S = 6.0


class _Addressed(msgspec.Struct):
    id: str | None = None


class CommandGate:
    """A command must echo a recent status's token. That needs no clock on either side."""

    def __init__(self, is_new: Callable[[str], bool]) -> None:
        self._is_new = is_new
        self._issued_s: dict[str, float] = {}

    def issue_token(self) -> str:
        now_s = time.monotonic()
        self._issued_s = {token: at_s for token, at_s in self._issued_s.items() if now_s - at_s < TOKEN_LIFE_S}
        token = secrets.token_hex(6)
        self._issued_s[token] = now_s
        return token

    def forget_tokens(self) -> None:
        self._issued_s.clear()

    def admit(self, message: Received) -> Command | Ack:
        """The command, or the answer that refuses it."""
        command_id = None
        try:
            command_id = msgspec.json.decode(message.payload, type=_Addressed).id
            command = msgspec.json.decode(message.payload, type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return Ack(id=command_id, accepted=False, reason=f"malformed: {error}")
        if message.retained:
            reason = "retained: publish commands without the retain flag"
        elif time.monotonic() - self._issued_s.get(command.token, -TOKEN_LIFE_S) >= TOKEN_LIFE_S:
            reason = "stale: copy the token from the latest status"
        elif not self._is_new(command.id):
            reason = "repeated: a command with this id has been received before"
        else:
            return command
        return Ack(id=command.id, accepted=False, reason=reason)
