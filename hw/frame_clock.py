"""Puts the frames of a crystal-clocked stream on the system's clock."""

from typing import Any

from numpy.typing import NDArray

from hw.adc import Block

# A report that frames exist can come late but never early, so early ones are followed more readily.
SLEW_EARLIER, SLEW_LATER = 1e-3, 2e-4
LOST_BEYOND_NS = 50e6


class FrameClock:
    """Counts frames, and steers the count gently by timestamps, so that blocks join and crystals may drift."""

    def __init__(self, sample_rate_hz: float, full_scale: float, start_ns: float | None = None) -> None:
        self._period_ns, self._full_scale = 1e9 / sample_rate_hz, full_scale
        self._next_ns = start_ns

    def block(self, codes: NDArray[Any], seen_ns: float, frames_unread: int = 0) -> Block:
        """By `seen_ns`, these frames and `frames_unread` more had been taken."""
        length_ns = len(codes) * self._period_ns
        first_ns = seen_ns - length_ns - frames_unread * self._period_ns
        follows_loss = True
        if self._next_ns is not None and first_ns - self._next_ns < LOST_BEYOND_NS:
            follows_loss = False
            lateness_ns = first_ns - self._next_ns
            first_ns = self._next_ns + min(max(lateness_ns, -SLEW_EARLIER * length_ns), SLEW_LATER * length_ns)
        self._next_ns = first_ns + length_ns
        return Block(codes, self._full_scale, first_ns, self._period_ns, follows_loss=follows_loss)
