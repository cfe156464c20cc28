"""Keeps every model that the station has used, and says which is active.

A change holds in memory at once, and is written until that succeeds. A model is written whole before the state that
names it, and the state is replaced in one step. So a crash at any moment leaves the old model or the new one.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from edge.protocol.messages import ModelName, Update
from models.documents import decode_document, encode_document, read_document, write_durably
from models.errors import InputError
from models.impact.grader import Grader
from models.impact.reasons import Reason

log = logging.getLogger(__name__)
INCOMING, STATE = "incoming.release", "releases.json"
# It shows that a missing state was deleted, and keeps old releases out afterwards. It may be one change behind.
STATE_COPY = "models/releases.copy"


class ReleaseState(msgspec.Struct, frozen=True, kw_only=True):
    """What releases have done so far. `installed` is oldest first, and `number`, the last taken, never falls.

    While `lost`, revocations may be missing, so no model is used. The next release repeats them all.
    `is_common` says that the newest model has been offered to all stations.
    """

    format: Literal["tapstone release state"] = "tapstone release state"
    version: Literal[1] = 1
    number: int = 0
    installed: list[ModelName] = []
    revoked: list[ModelName] = []
    failed: list[ModelName] = []
    last_update: Update | None = None
    lost: bool = False
    is_common: bool = False


def read_state(path: Path) -> ReleaseState | None:
    """The state in a file. It is None if there is no such file, and lost if the file cannot be read."""
    try:
        return decode_document(read_document(path), ReleaseState, "tapstone release state", path)
    except FileNotFoundError:
        return None
    except (InputError, OSError):
        return ReleaseState(lost=True)


class ModelStore:
    def __init__(self, state_dir: Path, first_model: Path | None) -> None:
        self._state_dir = state_dir
        state, copy = read_state(state_dir / STATE), read_state(state_dir / STATE_COPY)
        self._written, self._copied = state or ReleaseState(), copy or ReleaseState()
        self.state = self._written
        if copy and state in (None, ReleaseState(lost=True)):
            self.state = replace(copy, lost=True)
        self._unwritten_models: dict[str, Grader] = {}
        self._write_error: OSError | None = None
        self._has_run_out = False
        self.active: Grader | None = None
        self._first: Grader | None = None
        try:
            self._first = Grader.load(first_model) if first_model else None
        except (InputError, OSError) as error:
            if not self._has_history:
                raise  # it is the only model, so the configuration is wrong
            log.warning("The configuration's model cannot serve as a last resort: %s", error)

    @property
    def active_name(self) -> str | None:
        return self.active.name if self.active else None

    @property
    def own_name(self) -> str | None:
        """The newest model, if it came to this station alone and is still fit to use."""
        state = self.state
        if not state.installed or state.is_common or state.installed[-1] in (*state.revoked, *state.failed):
            return None
        return state.installed[-1]

    @property
    def fault(self) -> Reason | None:
        if self._write_error:
            return Reason.of(
                "release_state_unwritable",
                "The release state cannot be written: {error}. Free some disk, or replace the card.",
                error=str(self._write_error),
            )
        if self.state.lost:
            return Reason.of(
                "release_state_lost",
                "{file} was damaged or deleted, so no model is trusted. Push or install the newest release.",
                file=STATE,
            )
        if self._has_run_out:
            return Reason(
                "no_usable_model",
                "Every model is revoked, has failed or cannot be read. Push or install a new release.",
            )
        return None

    @property
    def warning(self) -> Reason | None:
        if not self.state.installed or (newest := self.state.installed[-1]) == self.active_name:
            return None
        text = f"Model {newest} has failed or is revoked, and {self.active_name or 'no model'} stands in."
        return Reason("stand_in", f"{text} Push a new release.")

    @property
    def takes_above(self) -> int:
        """The number that a release must exceed. If the state is lost, the last release may be taken again."""
        return self.state.number - 1 if self.state.lost else self.state.number

    def text(self, name: str) -> bytes | None:
        if grader := self._unwritten_models.get(name):
            return grader.text
        try:
            return self._path(name).read_bytes()
        except OSError:
            return None

    def usable(self) -> Iterator[Grader]:
        """The models that are not revoked and have not failed: the newest first, and the configuration's last."""
        barred, found = {*self.state.revoked, *self.state.failed}, False
        for grader in [] if self.state.lost else self._models():
            if grader.name not in barred:
                found = True
                yield grader
        self._has_run_out = self._has_history and not found

    def activate(self, grader: Grader | None) -> None:
        self.active = grader
        if grader:
            self._unwritten_models[grader.name] = grader
            self.write()

    def install(self, grader: Grader, number: int, is_common: bool = False) -> None:
        self._unwritten_models[grader.name], self._has_run_out = grader, False
        self.record(
            number=number,
            installed=[*(name for name in self.state.installed if name != grader.name), grader.name],
            failed=[name for name in self.state.failed if name != grader.name],
            lost=False,
            is_common=is_common,
        )

    def revoke(self, names: list[str]) -> None:
        if self.active_name in names:
            self.active = None
        self.record(revoked=sorted({*self.state.revoked, *names}))

    def record(self, **changes: object) -> None:
        self.state = replace(self.state, **changes)
        self.write()

    def write(self) -> None:
        """Write whatever the disk still lacks. A failure becomes the fault, until a later call succeeds."""
        try:
            for grader in list(self._unwritten_models.values()):
                self.write_model(grader)
                del self._unwritten_models[grader.name]
            if self.state != self._written:
                write_durably(self._state_dir / STATE, encode_document(self.state))
                self._written = self.state
            if (copy := replace(self.state, last_update=None)) != self._copied:
                (self._state_dir / STATE_COPY).parent.mkdir(exist_ok=True)
                write_durably(self._state_dir / STATE_COPY, encode_document(copy))
                self._copied = copy
            self._write_error = None
        except OSError as error:
            self._write_error = error
            if self.state.revoked != self._written.revoked:
                self._empty_state_file()

    def write_model(self, grader: Grader) -> None:
        """Write a model's file. This changes nothing in memory, so another thread may call it."""
        path = self._path(grader.name)
        if not path.exists() or path.read_bytes() != grader.text:
            path.parent.mkdir(exist_ok=True)
            write_durably(path, grader.text)

    def _empty_state_file(self) -> None:
        """Empty the state's file, which even a full disk allows, so that a restart brings no revoked model back."""
        with suppress(OSError):
            (self._state_dir / STATE).write_bytes(b"")

    @property
    def _has_history(self) -> bool:
        return bool(self.state.installed or self.state.revoked or self.state.lost)

    def _models(self) -> Iterator[Grader]:
        for name in reversed(self.state.installed):
            try:
                if (grader := self._unwritten_models.get(name) or Grader.load(self._path(name))).name == name:
                    yield grader
            except (InputError, OSError) as error:
                log.error("%s", error)
        if self._first:
            yield self._first

    def _path(self, name: str) -> Path:
        return self._state_dir / "models" / f"{name}.json"
