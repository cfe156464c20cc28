"""The kernel's spidev driver and the py-spidev module, with the real limits and pauses."""

import ctypes
import errno
import os
import struct
from typing import Protocol

import numpy as np

from hw.mock.bench import Bench, Floats

CHIP_SELECT_PAUSE_NS = 10_000  # the kernel's default between transfers
ALIGNMENT_BYTES = 128  # the kernel rounds each transfer up to this
# A Pi 5 takes an interrupt for each transfer. These are estimates from its driver's source, not measurements.
PI_5_TRANSFER_NS, PI_5_JITTER_NS = 30_000, 2000


class Chip(Protocol):
    modes: tuple[int, ...]

    def exchange(self, sent: list[bytes], released_ns: Floats) -> list[bytes]:
        """The reply to each chip-select frame, given the time at which each one ended."""


class Spidev:
    """Stands for the module, the device object and the kernel side of one bus."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.chip: Chip | None = None
        self.present = True
        self.buffer_bytes = 65536
        self.pi_5_timing = False
        self.stall_ns = 0
        """Added to every message, as when another process takes the core."""
        self.mode, self.max_speed_hz = 0, 125_000_000

    def SpiDev(self) -> "Spidev":
        return self

    def open(self, bus: int, chip_select: int) -> None:
        self._require(self.present and (bus, chip_select) == (0, 0), errno.ENOENT)

    def fileno(self) -> int:
        return 3

    def close(self) -> None:
        """The emulation holds nothing open."""

    def ioctl(self, request: int, argument: bytearray) -> None:
        self._require(self.present, errno.ESHUTDOWN)
        self._require(request & 0xC000FFFF == 0x40006B00, errno.ENOTTY)
        size = request >> 16 & 0x3FFF  # 512 transfers overflow this field, and nothing is sent
        transfers = list(struct.iter_unpack("<QQIIHBBBBBB", argument[:size]))
        if not transfers:
            return
        lengths = np.array([transfer[2] for transfer in transfers])
        self._require((-(-lengths // ALIGNMENT_BYTES)).sum() * ALIGNMENT_BYTES <= self.buffer_bytes, errno.EMSGSIZE)
        if [transfer[6] for transfer in transfers] != [1] * (len(transfers) - 1) + [0]:
            raise NotImplementedError("only chip select raised after every transfer is emulated")

        bench = self._bench
        # These two pauses stand for the system call and for the program's own work between messages.
        entry_ns, exit_ns = bench.rng.lognormal(np.log([30_000, 25_000]), 0.1)
        driver_ns = bench.rng.normal(PI_5_TRANSFER_NS, PI_5_JITTER_NS, len(lengths)) if self.pi_5_timing else 0
        busy_ns = np.cumsum(lengths * 8e9 / self.max_speed_hz + driver_ns + CHIP_SELECT_PAUSE_NS) - CHIP_SELECT_PAUSE_NS
        released_ns = bench.now_ns + entry_ns + busy_ns
        sent = [ctypes.string_at(transfer[0], transfer[2]) for transfer in transfers]
        if self.chip and self.mode in self.chip.modes:
            replies = self.chip.exchange(sent, released_ns)
        else:
            replies = [bytes(len(frame)) for frame in sent]
        for transfer, reply in zip(transfers, replies, strict=True):
            ctypes.memmove(transfer[1], reply, transfer[2])
        bench.advance(entry_ns + busy_ns[-1] + exit_ns + self.stall_ns)

    @staticmethod
    def _require(condition: bool, code: int) -> None:
        if not condition:
            raise OSError(code, os.strerror(code))
