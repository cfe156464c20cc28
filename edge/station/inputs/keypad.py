"""Gathers the keys of a number pad into a size. It is pure."""

from edge.station.grading.sequencer import Resize
from hw.scanners import BACKSPACE
from models.errors import InputError
from models.impact.sizes import parse_size

MAX_CHARACTERS = 64  # far over any size, so it only stops a pad that is leant on


class SizeEntry:
    """The line that is being keyed. It never times out, since people tape one side and then walk to the next."""

    def __init__(self) -> None:
        self._line = ""
        self._specimen: str | None = None

    def press(self, at_ns: int, key: str, open_specimen: str | None) -> Resize | None:
        """Take a key, and return the size that Enter ends. Raises InputError if that cannot be used."""
        if not self._line:
            self._specimen = open_specimen
        if key != "\n":
            self._line = self._line[:-1] if key == BACKSPACE else (self._line + key)[:MAX_CHARACTERS]
            return None
        line, self._line = self._line, ""
        if not line:
            return None
        if open_specimen is None or open_specimen != self._specimen:
            raise InputError(f"{line!r} was not all keyed in one test. Give the ID first, and then the whole size.")
        return Resize(at_ns, open_specimen, parse_size(line))
