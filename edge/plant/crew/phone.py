"""One signed-in phone at one station: the test that it opened, and the commands that it gives."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from edge.plant.crew.link import StationLink
from edge.protocol.messages import Ack, Status
from edge.reports.language import _
from edge.reports.reason_wording import worded
from models.errors import InputError
from models.physics.shape import Shape, SizeMm, shape_of


@dataclass
class OwnTest:
    id: str
    specimen: str
    scanned: Shape | None

    def shape(self, status: Status) -> Shape | None:
        """The block's outside as the station has it, since a keypad may have corrected the size."""
        return shape_of(status.size_mm, self.scanned and self.scanned.taped_as(status.size_mm))


@dataclass
class Phone:
    """Each form bears the `turn` at which it was shown. `typed` is the last block's form, and `notice` a refusal.

    `doubted` is the ID and size that did not fit the block's weight, which the crew may now confirm.
    """

    link: StationLink
    station: str
    turn: int = 0
    test: OwnTest | None = None
    typed: dict[str, str] = field(default_factory=dict)
    notice: str = ""
    doubted: tuple[str, SizeMm] | None = None
    _acting: threading.Lock = field(default_factory=threading.Lock)

    @property
    def is_busy(self) -> bool:
        return self._acting.locked()

    @contextmanager
    def taking_turn(self, turn: int | None) -> Iterator[bool]:
        """Yields False for a form that was already sent, as by a double tap. An InputError becomes the notice."""
        if turn != self.turn or not self._acting.acquire(blocking=False):
            yield False
            return
        try:
            if may_act := turn == self.turn:  # the first tap may have ended since the check above
                self.notice = ""
            yield may_act
        except InputError as error:
            self.notice = str(error)
        finally:
            self.turn += 1
            self._acting.release()

    def status(self) -> Status | None:
        status = self.link.status(self.station)
        if status and status.specimen and self.test and status.test == self.test.id:
            self.test.specimen = status.specimen  # the station may have cut it out of a longer label
        return status

    def open(self, specimen: str, size_mm: SizeMm | None, scanned: Shape | None) -> None:
        """Open a test, or join the one that is open for this very block. It takes no blow until `confirm`."""
        ack = self._command(
            specimen=specimen, size_mm=size_mm, shape=scanned, only_if_idle=True, await_confirmation=True
        )
        if not ack.test:
            raise InputError(_("This station's software is too old for this screen. Ask the office to upgrade it."))
        self.test = OwnTest(ack.test, specimen, scanned)

    def confirm(self) -> None:
        """Say that the sensors are on this test's block."""
        if self.test:
            self._command(specimen=self.test.specimen, test=self.test.id)

    def cancel(self, test: str) -> None:
        self._command(action="cancel", test=test)
        if self.test and self.test.id == test:
            self.test = None

    def strike(self, label: str) -> None:
        if self.test:
            self._command(action="strike", test=self.test.id, label=label)

    def _command(self, **fields: object) -> Ack:
        if not (ack := self.link.command(self.station, **fields)):
            raise InputError(_("The station did not answer. Try again."))
        if ack.reason_code == "occupied":
            raise InputError(_("Not opened: the station is testing another block."))
        if not ack.accepted:
            reason = worded(ack.reason_code, ack.reason_values, ack.reason)
            raise InputError(_("The station refused: {reason}.", reason=reason))
        return ack
