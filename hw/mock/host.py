"""A Raspberry Pi with emulated devices, wired as the manual shows."""

from typing import Any

from hw.host import Host
from hw.mock.ad7606 import Ad7606
from hw.mock.alsa import Alsa
from hw.mock.bench import Bench
from hw.mock.daqhats import Daqhats
from hw.mock.evdev import Evdev
from hw.mock.mcp3x08 import Mcp3x08
from hw.mock.pins import CHIP_LABELS, Gpiod, Pins, RpiGpio
from hw.mock.spidev import Spidev

CONTROL_PIN = 27  # the AD7606's RESET, or the MCC 172's TRIG
DEVICE_IDS = {"ad7606": None, "ad7606b": 1, "ad7606c": 2}


class MockHost(Host):
    """A host with emulated devices, fitted with the converter that `backend` names."""

    simulated = True

    def __init__(self, backend: str, real_time: bool = False, seed: int = 0) -> None:
        self.bench = Bench(real_time, seed)
        self.pins = Pins(self.bench)
        self.spidev = Spidev(self.bench)
        self.alsa, self.daqhats, self.evdev = Alsa(self.bench), Daqhats(self.bench), Evdev()
        gpiod = Gpiod(self.pins)
        self.libraries: dict[str, Any] = {
            "alsaaudio": self.alsa,
            "daqhats": self.daqhats,
            "evdev": self.evdev,
            "spidev": self.spidev,
            "gpiod": gpiod,
            "gpiod.line": gpiod,
            "RPi.GPIO": RpiGpio(self.pins),
        }
        if backend.startswith("ad7606"):
            self.spidev.chip = chip = Ad7606(self.bench, DEVICE_IDS[backend])
            self.pins.wires[CONTROL_PIN] = chip.reset_pin_changed
        elif backend.startswith("mcp3"):
            self.spidev.chip = Mcp3x08(self.bench, bits=12 if backend == "mcp3208" else 10)
        elif backend == "mcc172":
            self.pins.wires[CONTROL_PIN] = self.daqhats.trigger_terminal_changed

    def plug(self, present: bool) -> None:
        """Plug the converter in, or pull it out."""
        self.spidev.present = self.alsa.present = self.daqhats.present = present

    def now_ns(self) -> int:
        return self.bench.now_ns

    def sleep(self, seconds: float) -> None:
        self.bench.advance(seconds * 1e9)

    def library(self, name: str) -> Any:
        return self.libraries.get(name) or super().library(name)  # pyserial runs as it is, on a pseudo-terminal

    def ioctl(self, descriptor: int, request: int, argument: bytearray) -> None:
        self.spidev.ioctl(request, argument)

    def unwritable_files(self, pattern: str) -> list[str]:
        return self.daqhats.refused_locks

    def spi_buffer_bytes(self) -> int:
        return self.spidev.buffer_bytes

    def gpio_chips(self) -> list[str]:
        return list(CHIP_LABELS)
