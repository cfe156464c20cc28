"""Puts the frames of a crystal-clocked stream on the system's clock."""

from typing import Any

from numpy.typing import NDArray

from hw.converters.stream import Frames

# The largest corrections, as shares of a chunk's length. Both are well over a crystal's error of 1e-4 or less.
SLEW_EARLIER, SLEW_LATER = 1e-3, 2e-4
# So long a time holds a prompt timestamp even if frames come in bursts, and a crystal drifts only 0.1 ms in it.
TRUST_NS = 1e9


class FrameClock:
    """Gives each chunk of a stream its time, by counting frames and steering the count with timestamps.

    The converter's crystal spaces frames evenly, but drifts against the system's clock, which times GPIO edges and
    IDs. Timestamps don't drift, but jitter. So each chunk starts where the last one ended, nudged towards its
    timestamp by at most a small share of its length. A timestamp can be late but never early, so the count moves
    later only when every timestamp has been late for a while. It never jumps, so a stream that broke needs a new clock.
    """

    def __init__(self, sample_rate_hz: float, full_scale: float, start_ns: float | None = None) -> None:
        self._period_ns, self._full_scale = 1e9 / sample_rate_hz, full_scale
        self._next_ns, self._confirmed_ns = start_ns, start_ns or 0.0
        self.lateness_ns = 0.0
        """How far the last timestamp was behind the count."""

    def stamp(self, codes: NDArray[Any], seen_ns: float, frames_unread: int = 0) -> Frames:
        """Give these frames their time. By `seen_ns`, they and `frames_unread` more had been taken."""
        length_ns = len(codes) * self._period_ns
        first_ns = seen_ns - length_ns - frames_unread * self._period_ns
        if self._next_ns is not None:
            self.lateness_ns = first_ns - self._next_ns
            if self.lateness_ns <= 0:
                self._confirmed_ns = seen_ns
            most_ns = SLEW_LATER * length_ns if seen_ns - self._confirmed_ns > TRUST_NS else 0
            first_ns = self._next_ns + min(max(self.lateness_ns, -SLEW_EARLIER * length_ns), most_ns)
        self._next_ns = first_ns + length_ns
        return Frames(codes, self._full_scale, first_ns, self._period_ns)
