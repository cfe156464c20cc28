"""The AD7606 on spidev, with CONVST tied to chip select.

Each rising chip select starts a conversion, which ends inside the kernel's 10 µs pause between
transfers. So a transfer returns the sample that was taken when the one before it ended.
"""

from contextlib import ExitStack, closing
from typing import Annotated, Any

import msgspec
from numpy.typing import NDArray

from hw.adc import Block
from hw.errors import HardwareError
from hw.gpio import open_gpio
from hw.host import Host
from hw.settings import Pin
from hw.spi import Bytes, PacedStream, Spi, SpiConverter

FRAME_BYTES = 16
FULL_SCALE = 32768


class Ad7606Settings(SpiConverter, frozen=True, kw_only=True, tag="ad7606"):
    speed_hz: Annotated[int, msgspec.Meta(ge=100_000, le=50_000_000)] = 12_500_000
    reset_pin: Pin = 27

    def open(self, host: Host) -> "Ad7606":
        return Ad7606(host, self)


class Ad7606:
    def __init__(self, host: Host, settings: Ad7606Settings) -> None:
        self._settings = settings
        with ExitStack() as opened:
            self._spi = opened.enter_context(closing(Spi(host, settings, 2, settings.speed_hz)))
            reset = open_gpio(host, settings.gpio_library).outputs([settings.reset_pin])
            opened.callback(reset.close)
            reset.set(settings.reset_pin, True)
            host.sleep(1e-5)
            reset.set(settings.reset_pin, False)
            host.sleep(1e-3)
            self._stream = PacedStream(self._spi, [bytes(FRAME_BYTES)])
            self.read()
            self.close = opened.pop_all().close

    def read(self) -> Block:
        return self._stream.read(self._decode, FULL_SCALE)

    def _decode(self, replies: Bytes) -> NDArray[Any]:
        # Real inputs always carry some noise, so a line that never moves has no chip on it.
        if replies.min() == replies.max():
            raise HardwareError(f"No AD7606 answers on {self._spi.name}. Check its power, DOUTA and CONVST.")
        # The first reply was converted before the gap between messages.
        return replies[1:].view(">i2")[:, : self._settings.channels]
