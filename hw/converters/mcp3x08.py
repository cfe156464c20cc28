"""The MCP3208 and MCP3008 on spidev. They convert one channel at a time, and are for the bench only."""

from contextlib import ExitStack, closing
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from hw.converters.spi import Bytes, PacedStream, Spi, SpiConverter
from hw.converters.stream import Frames
from hw.errors import HardwareError
from hw.host import Host

START_SINGLE_ENDED = 0b11000  # the start and mode bits, before three for the channel


class Mcp3208Settings(SpiConverter, frozen=True, kw_only=True, tag="mcp3208"):
    bits: ClassVar[int] = 12

    speed_hz: Annotated[int, msgspec.Meta(ge=10_000, le=3_600_000)] = 1_000_000

    def open(self, host: Host) -> "Mcp3x08":
        return Mcp3x08(host, self)


class Mcp3008Settings(Mcp3208Settings, frozen=True, kw_only=True, tag="mcp3008"):
    bits: ClassVar[int] = 10


class Mcp3x08:
    """Reads the chip. Its inputs must be biased to half the reference, which is taken as zero."""

    def __init__(self, host: Host, settings: Mcp3208Settings) -> None:
        self._bits, self._channels = settings.bits, settings.channels
        # Placed so that a sampling clock, a null bit and the result end with the third byte.
        frame = [((START_SINGLE_ENDED | each) << self._bits + 2).to_bytes(3) for each in settings.inputs]
        with ExitStack() as opened:
            self._spi = opened.enter_context(closing(Spi(host, settings, 0, settings.speed_hz)))
            # Clocked on, the chip repeats its result backwards, which no floating wire does.
            for reply in self._spi.exchange(*[frame[0] + b"\0"] * 8):
                bits = np.unpackbits(reply)
                if (bits[24:] != bits[22:14:-1]).any():
                    raise self._absent()
            self._stream = PacedStream(self._spi, frame)
            self.read()
            self.close = opened.pop_all().close

    def read(self) -> Frames:
        return self._stream.read(self._decode, 1 << self._bits - 1)

    def _decode(self, replies: Bytes) -> NDArray[Any]:
        # Bits before the null bit float. The null bit is kept, and makes a code too large if it is not zero.
        codes = (replies[:, 1].astype(np.int32) << 8 | replies[:, 2]) & (2 << self._bits) - 1
        if not 0 < codes.max() < 1 << self._bits:
            raise self._absent()
        return codes.reshape(-1, self._channels) - (1 << self._bits - 1)

    def _absent(self) -> HardwareError:
        return HardwareError(f"No {self._bits}-bit MCP3x08 answers on {self._spi.name}. Check its power and wiring.")
