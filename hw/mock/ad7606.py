"""An AD7606 in serial mode, with CONVST tied to chip select and only DOUTA wired."""

import numpy as np
from numpy.typing import NDArray

from hw.mock.bench import Bench, Floats, quantise


def _second_order_filter(frequencies_hz: Floats) -> NDArray[np.inexact]:
    s = 1j * frequencies_hz / 15_000
    return 1 / (s**2 + np.sqrt(2) * s + 1)


class Ad7606:
    modes: tuple[int, ...] = (2,)

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._was_reset = False
        self._result = bytes(16)

    def reset_pin_changed(self, high: bool) -> None:
        self._was_reset |= high

    def exchange(self, sent: list[bytes], released_ns: Floats) -> list[bytes]:
        conversions = quantise(self._bench.inputs(released_ns, 8, _second_order_filter), 16).astype(">i2")
        replies = []
        for frame, conversion in zip(sent, conversions, strict=True):
            replies.append(self._shift(frame))
            if self._was_reset:
                self._result = conversion.tobytes()
        return replies

    def _shift(self, frame: bytes) -> bytes:
        """One byte out for each byte in: V1 to V8, high byte first, then zeros."""
        return self._result[: len(frame)].ljust(len(frame), b"\0")
