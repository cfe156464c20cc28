"""An AD7606, B or C-16 in serial mode, with CONVST tied to chip select and only DOUTA wired."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from hw.mock.bench import Bench, Floats, quantise

CONFIG, DIAGNOSTICS, ID = 0x02, 0x21, 0x2F


def _second_order_filter(frequencies_hz: Floats) -> NDArray[np.inexact]:
    s = 1j * frequencies_hz / 15_000
    return 1 / (s**2 + np.sqrt(2) * s + 1)


@cache
def _divide_byte(remainder: int, bits: int, polynomial: int) -> int:
    for _ in range(8):
        remainder <<= 1
        if remainder >> bits:
            remainder ^= 1 << bits | polynomial
    return remainder


def _with_crc(frame: bytes, bits: int, polynomial: int) -> bytes:
    """Append the frame's CRC, found by long division as in the chip, so that it checks the driver's tables."""
    remainder = 0
    for byte in frame:
        remainder = _divide_byte(remainder ^ byte << bits - 8, bits, polynomial)
    return frame + remainder.to_bytes(bits // 8)


class Ad7606:
    """The emulated chip. The plain AD7606 has no `device_id`, no registers and no CRC."""

    modes: tuple[int, ...] = (2,)

    def __init__(self, bench: Bench, device_id: int | None) -> None:
        self._bench, self._device_id = bench, device_id
        self._converting = False
        self._result = bytes(16)
        self._register_reply: bytes | None = None
        self.registers: dict[int, int] = {}
        self.bits_to_corrupt = 0

    def reset_pin_changed(self, high: bool) -> None:
        self._converting, self._register_reply = not high, None
        if self._device_id:
            self.registers = {CONFIG: 0x08, DIAGNOSTICS: 0x01, ID: self._device_id << 4 | 4}

    def exchange(self, sent: list[bytes], released_ns: Floats) -> list[bytes]:
        conversions = quantise(self._bench.inputs(released_ns, 8, _second_order_filter), 16).astype(">i2")
        replies = []
        for frame, conversion in zip(sent, conversions, strict=True):
            replies.append(self._shift_out()[: len(frame)].ljust(len(frame), b"\0"))
            if self.registers:
                self._shift_in(frame)
            if self._converting:
                self._result = conversion.tobytes()
        return replies

    @property
    def _checks_crc(self) -> bool:
        return bool(self.registers.get(DIAGNOSTICS, 0) & 0x04)

    def _shift_out(self) -> bytes:
        if self._register_reply is not None:
            return _with_crc(self._register_reply, 8, 0x07) if self._checks_crc else self._register_reply
        two_lines = self.registers.get(CONFIG, 0) & 0x18  # then V5 to V8 leave on DOUTB
        reply = self._result[:8] if two_lines else self._result
        if self._checks_crc:
            reply = _with_crc(reply, 16, 0x755B)
        if self.bits_to_corrupt:
            self.bits_to_corrupt -= 1
            return bytes([reply[0] ^ 0x10]) + reply[1:]
        return reply

    def _shift_in(self, frame: bytes) -> None:
        reading, address = frame[0] & 0x40, frame[0] & 0x3F
        if not reading and self._register_reply is None:
            return
        if self._checks_crc and frame[:3] != _with_crc(frame[:2], 8, 0x07):
            return
        if reading:
            self._register_reply = bytes([0, self.registers.get(address, 0)])
        elif address:
            self.registers[address] = frame[1]
        else:
            self._register_reply = None
