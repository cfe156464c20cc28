"""Puts the frames of a crystal-clocked stream on the system's clock."""

from typing import Any

from numpy.typing import NDArray

from hw.converters.stream import Frames

# A report that frames exist can come late but never early, so early ones are followed more readily.
SLEW_EARLIER, SLEW_LATER = 1e-3, 2e-4


class FrameClock:
    """Counts frames, and steers the count gently by timestamps, so that blocks join and crystals may drift.

    It never jumps, so no one timestamp can throw it off. A stream that broke needs a new clock.
    """

    def __init__(self, sample_rate_hz: float, full_scale: float, start_ns: float | None = None) -> None:
        self._period_ns, self._full_scale = 1e9 / sample_rate_hz, full_scale
        self._next_ns = start_ns
        self.lateness_ns = 0.0
        """How far the last timestamp was behind the count."""

    def block(self, codes: NDArray[Any], seen_ns: float, frames_unread: int = 0) -> Frames:
        """By `seen_ns`, these frames and `frames_unread` more had been taken."""
        length_ns = len(codes) * self._period_ns
        first_ns = seen_ns - length_ns - frames_unread * self._period_ns
        if self._next_ns is not None:
            self.lateness_ns = first_ns - self._next_ns
            first_ns = self._next_ns + min(max(self.lateness_ns, -SLEW_EARLIER * length_ns), SLEW_LATER * length_ns)
        self._next_ns = first_ns + length_ns
        return Frames(codes, self._full_scale, first_ns, self._period_ns)
