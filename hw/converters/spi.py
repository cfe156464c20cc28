"""Many chip-select frames in one system call, which py-spidev cannot do by itself."""

import struct
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hw.converters.stream import Frames
from hw.errors import reported
from hw.host import Host
from hw.settings import Converter

Bytes = NDArray[np.uint8]
TRANSFER = struct.Struct("<QQIIHBBBBBB")  # struct spi_ioc_transfer
SPI0_PINS = (7, 8, 9, 10, 11)
MAX_TRANSFERS = 511  # one more overflows the size field of the ioctl's number
ALIGNMENT_BYTES = 128  # the kernel rounds each transfer up to this before it checks bufsiz
# Where a message's length varies by more than this, its frames wander by more than the gaps of short messages cost.
MAX_WANDER_NS, SHORT_MESSAGE_FRAMES = 10e3, 96
REMEDY = "Set dtparam=spi=on in config.txt, reboot, and put the user in the spi group."


class SpiConverter(Converter, frozen=True, kw_only=True):
    bus: Annotated[int, msgspec.Meta(ge=0, le=10)] = 0
    chip_select: Annotated[int, msgspec.Meta(ge=0, le=2)] = 0

    @property
    def pins(self) -> list[int]:
        return [*super().pins, *(SPI0_PINS if self.bus == 0 else ())]


class Spi:
    def __init__(self, host: Host, settings: SpiConverter, mode: int, speed_hz: int) -> None:
        self.host, self.name = host, f"/dev/spidev{settings.bus}.{settings.chip_select}"
        self.device = host.library("spidev").SpiDev()
        with reported(self.name, REMEDY):
            self.device.open(settings.bus, settings.chip_select)
            self.device.mode, self.device.max_speed_hz = mode, speed_hz
            self.max_transfers = min(MAX_TRANSFERS, host.spi_buffer_bytes() // ALIGNMENT_BYTES)

    def exchange(self, *transfers: bytes) -> Bytes:
        return Message(self, transfers).send()[0]

    def close(self) -> None:
        self.device.close()


class Message:
    """Transfers of one length, with chip select raised between them. It can be sent again and again."""

    def __init__(self, spi: Spi, transfers: Sequence[bytes]) -> None:
        self._spi, count, length = spi, len(transfers), len(transfers[0])
        self._sent = np.frombuffer(b"".join(transfers), np.uint8).reshape(count, length)
        self._received = np.zeros_like(self._sent)
        self._request = 0x40006B00 + (TRANSFER.size * count << 16)  # SPI_IOC_MESSAGE(count)
        self._layout = bytearray()
        for place, (sent, received) in enumerate(zip(self._sent, self._received, strict=True)):
            toggle = place < count - 1  # on the last transfer the flag would leave the chip selected
            self._layout += TRANSFER.pack(sent.ctypes.data, received.ctypes.data, length, 0, 0, 8, toggle, 0, 0, 0, 0)

    def send(self) -> tuple[Bytes, int, int]:
        """Send the message. Returns the replies, a row for each transfer, and the times before and after."""
        host, descriptor = self._spi.host, self._spi.device.fileno()
        with reported(self._spi.name, REMEDY):
            before_ns = host.now_ns()
            host.ioctl(descriptor, self._request, self._layout)
            after_ns = host.now_ns()
        return self._received.copy(), before_ns, after_ns


class PacedStream:
    """Repeats one frame's transfers as fast as the bus goes, and works out when each frame was taken.

    The bus paces the frames inside a message evenly. Timing a long message and a short one separates
    that period from the system call's overhead. If a message then takes longer than the two predict, the
    excess may have come before the frames or after them, so half of it is the uncertainty. Jitter adds up
    along a message, so a jittery bus, such as the Pi 5's, gets short ones.
    """

    def __init__(self, spi: Spi, frame: Sequence[bytes]) -> None:
        self._frames = spi.max_transfers // len(frame)
        durations_ns = _durations_ns(Message(spi, [*frame] * self._frames))
        if np.median(np.abs(durations_ns - np.median(durations_ns))) > MAX_WANDER_NS:
            self._frames = min(self._frames, SHORT_MESSAGE_FRAMES)
        self._message = Message(spi, [*frame] * self._frames)
        self._duration_ns = float(np.median(_durations_ns(self._message)))
        one_frame_ns = float(np.median(_durations_ns(Message(spi, frame))))
        self._period_ns = (self._duration_ns - one_frame_ns) / (self._frames - 1)

    def read(self, decode: Callable[[Bytes], NDArray[Any]], full_scale: float) -> Frames:
        replies, before_ns, after_ns = self._message.send()
        first_ns = (before_ns + after_ns - self._frames * self._period_ns) / 2
        uncertainty_ns = abs(after_ns - before_ns - self._duration_ns) / 2
        return Frames(decode(replies), full_scale, first_ns, self._period_ns, uncertainty_ns)


def _durations_ns(message: Message) -> NDArray[np.int64]:
    timings = (message.send() for _ in range(15))
    return np.array([after_ns - before_ns for _, before_ns, after_ns in timings])
