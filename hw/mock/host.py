"""A Raspberry Pi with emulated devices, wired as the manual shows."""

from typing import Any

from hw.host import Host
from hw.mock.ad7606 import Ad7606
from hw.mock.bench import Bench
from hw.mock.pins import CHIP_LABELS, Gpiod, Pins, RpiGpio
from hw.mock.spidev import Spidev

RESET_PIN = 27


class MockHost(Host):
    """`backend` names the converter that is fitted."""

    simulated = True

    def __init__(self, backend: str, real_time: bool = False, seed: int = 0) -> None:
        self.bench = Bench(real_time, seed)
        self.pins = Pins(self.bench)
        self.spidev = Spidev(self.bench)
        gpiod = Gpiod(self.pins)
        self.libraries: dict[str, Any] = {
            "spidev": self.spidev,
            "gpiod": gpiod,
            "gpiod.line": gpiod,
            "RPi.GPIO": RpiGpio(self.pins),
        }
        if backend == "ad7606":
            self.spidev.chip = chip = Ad7606(self.bench)
            self.pins.wires[RESET_PIN] = chip.reset_pin_changed

    def now_ns(self) -> int:
        return self.bench.now_ns

    def sleep(self, seconds: float) -> None:
        self.bench.advance(seconds * 1e9)

    def library(self, name: str) -> Any:
        return self.libraries[name]

    def ioctl(self, descriptor: int, request: int, argument: bytearray) -> None:
        self.spidev.ioctl(request, argument)

    def spi_buffer_bytes(self) -> int:
        return self.spidev.buffer_bytes

    def gpio_chips(self) -> list[str]:
        return list(CHIP_LABELS)
