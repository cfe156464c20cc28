"""The AD7606, and its B and C-16 versions in software mode, on spidev with CONVST tied to chip select.

Each rising chip select starts a conversion, which ends inside the kernel's 10 µs pause between
transfers. So a transfer returns the sample that was taken when the one before it ended.
"""

from contextlib import ExitStack, closing
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from hw.converters.crc import DATA_CRC, REGISTER_CRC
from hw.converters.spi import Bytes, PacedStream, Spi, SpiConverter
from hw.converters.stream import Frames
from hw.errors import HardwareError
from hw.gpio.pins import open_gpio
from hw.host import Host
from hw.settings import Pin

DATA_BYTES, CRC_BYTES = 16, 2  # eight channels of 16 bits
FULL_SCALE = 32768
READ = 0x40  # the read bit of a register command; addresses and values below are the data sheet's
CONFIG, RANGES, DIAGNOSTICS, ID = 0x02, range(0x03, 0x07), 0x21, 0x2F
ONE_DATA_LINE, ROM_AND_INTERFACE_CRC = 0x00, 0x05


class Ad7606Settings(SpiConverter, frozen=True, kw_only=True, tag="ad7606"):
    speed_hz: Annotated[int, msgspec.Meta(ge=100_000, le=50_000_000)] = 12_500_000
    reset_pin: Pin = 27

    @property
    def pins(self) -> list[int]:
        return [*super().pins, self.reset_pin]

    def open(self, host: Host) -> "Ad7606":
        return Ad7606(host, self)


class Ad7606BSettings(Ad7606Settings, frozen=True, kw_only=True, tag="ad7606b"):
    device_id: ClassVar[int] = 1
    ranges_v: ClassVar[tuple[float, ...]] = (2.5, 5, 10)

    range_v: float = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range_v not in self.ranges_v:
            raise ValueError(f"`range_v` must be one of {self.ranges_v}")


class Ad7606CSettings(Ad7606BSettings, frozen=True, kw_only=True, tag="ad7606c"):
    device_id: ClassVar[int] = 2
    ranges_v: ClassVar[tuple[float, ...]] = (2.5, 5, 6.25, 10, 12.5)


class Ad7606:
    def __init__(self, host: Host, settings: Ad7606Settings) -> None:
        self._settings = settings
        self._has_crc = isinstance(settings, Ad7606BSettings)
        with ExitStack() as opened:
            self._spi = opened.enter_context(closing(Spi(host, settings, 2, settings.speed_hz)))
            reset = open_gpio(host, settings.gpio_library).outputs([settings.reset_pin])
            opened.callback(reset.close)
            reset.set(settings.reset_pin, True)
            host.sleep(1e-5)
            reset.set(settings.reset_pin, False)
            host.sleep(1e-3)
            if isinstance(settings, Ad7606BSettings):
                self._configure(settings)
            self._stream = PacedStream(self._spi, [bytes(DATA_BYTES + CRC_BYTES * self._has_crc)])
            self.read()
            self.close = opened.pop_all().close

    def read(self) -> Frames:
        return self._stream.read(self._decode, FULL_SCALE)

    def _configure(self, settings: Ad7606BSettings) -> None:
        # A register's value comes in the frame after the one that asks for it.
        found = self._spi.exchange(bytes([READ | ID, 0]), bytes([READ | ID, 0]))[1, 1] >> 4
        if found != settings.device_id:
            raise HardwareError(
                f"The chip on {self._spi.name} has device ID {found}, and not {settings.device_id}. "
                "Check `backend`, the SDI wire, and that all three OS pins are high."
            )
        both_ranges = 0x11 * settings.ranges_v.index(settings.range_v)
        writes = {CONFIG: ONE_DATA_LINE, **dict.fromkeys(RANGES, both_ranges), DIAGNOSTICS: ROM_AND_INTERFACE_CRC}
        self._spi.exchange(*map(bytes, writes.items()))
        for address, value in writes.items():
            ask = bytes([READ | address, 0, *REGISTER_CRC.of(np.array([[READ | address, 0]], np.uint8))])
            reply = self._spi.exchange(ask, ask)[1:]
            if reply[0, 1] != value or REGISTER_CRC.of(reply).any():
                raise HardwareError(f"The chip on {self._spi.name} did not keep its settings. Lower `speed_hz`.")
        self._spi.exchange(bytes(3))  # a write to address 0 returns it to sending conversions

    def _decode(self, replies: Bytes) -> NDArray[Any]:
        # Real inputs always carry some noise, so a line that never moves has no chip on it.
        if replies.min() == replies.max():
            raise HardwareError(f"No AD7606 answers on {self._spi.name}. Check its power, DOUTA and CONVST.")
        if self._has_crc and DATA_CRC.of(replies).any():
            raise HardwareError(f"Samples from {self._spi.name} fail their CRC. Shorten the wires or lower `speed_hz`.")
        # The first reply was converted before the gap between messages.
        return replies[1:].view(">i2")[:, self._settings.inputs]
