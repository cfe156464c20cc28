"""Every model that the station has used, and which of them may still be.

A model is written whole before the state that names it, and the state is replaced in one step. So a crash
at any moment leaves the old model or the new one.
"""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from edge.messages import ModelName, Update
from models.documents import decode_document, encode_document, read_document, write_durably
from models.errors import InputError
from models.impact.grader import Grader

log = logging.getLogger(__name__)
INCOMING = "incoming.release"


class ReleaseState(msgspec.Struct, frozen=True, kw_only=True):
    """`installed` is oldest first. `number` is that of the last release taken, and never falls."""

    format: Literal["tapstone release state"] = "tapstone release state"
    version: Literal[1] = 1
    number: int = 0
    installed: list[ModelName] = []
    revoked: list[ModelName] = []
    failed: list[ModelName] = []
    last_update: Update | None = None


def read_state(state_dir: Path) -> ReleaseState:
    path = state_dir / "releases.json"
    return (
        decode_document(read_document(path), ReleaseState, "tapstone release state", path)
        if path.exists()
        else ReleaseState()
    )


class Shelf:
    def __init__(self, state_dir: Path, first_model: Path | None) -> None:
        self._state_dir, self._first_model = state_dir, first_model
        self.state = read_state(state_dir)

    def keep(self, grader: Grader) -> None:
        if self.text(grader.name) != grader.text:
            self._path(grader.name).parent.mkdir(exist_ok=True)
            write_durably(self._path(grader.name), grader.text)

    def text(self, name: str) -> bytes | None:
        return self._path(name).read_bytes() if self._path(name).exists() else None

    def record(self, **changes: object) -> None:
        state = msgspec.structs.replace(self.state, **changes)
        write_durably(self._state_dir / "releases.json", encode_document(state))
        self.state = state

    def usable(self) -> Iterator[Grader]:
        """The newest first, and the configuration's last. None of them is revoked or has failed."""
        barred = {*self.state.revoked, *self.state.failed}
        for name in reversed(self.state.installed):
            try:
                if name not in barred and (grader := Grader.load(self._path(name))).name == name:
                    yield grader
            except (InputError, OSError) as error:
                log.error("%s", error)
        if self._first_model and (grader := Grader.load(self._first_model)).name not in barred:
            yield grader

    def _path(self, name: str) -> Path:
        return self._state_dir / "models" / f"{name}.json"
