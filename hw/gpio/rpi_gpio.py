"""Pins through RPi.GPIO, or rpi-lgpio in its place. Edges are stamped late, when the callback runs."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from hw.errors import reported
from hw.host import Host

REMEDY = "RPi.GPIO fails on a Pi 5 and on kernels from 6.6. Use `gpio_library: gpiod`, or install rpi-lgpio."


class RpiGpio:
    def __init__(self, host: Host) -> None:
        self._host, self._gpio = host, host.library("RPi.GPIO")
        self._gpio.setmode(self._gpio.BCM)

    def edges(self, pin: int, rising: bool) -> "_Edges":
        gpio, edges = self._gpio, _Edges(self._gpio, pin)
        with reported(f"GPIO {pin}", REMEDY, RuntimeError):
            gpio.setup(pin, gpio.IN, pull_up_down=gpio.PUD_DOWN if rising else gpio.PUD_UP)
            # No bouncetime: under rpi-lgpio it would swallow a hammer's short contact.
            edge = gpio.RISING if rising else gpio.FALLING
            gpio.add_event_detect(pin, edge, callback=lambda _: edges.times_ns.append(self._host.now_ns()))
        return edges

    def outputs(self, pins: Sequence[int]) -> "_Outputs":
        with reported(f"GPIO {', '.join(map(str, pins))}", REMEDY, RuntimeError):
            self._gpio.setup(list(pins), self._gpio.OUT, initial=self._gpio.LOW)
        return _Outputs(self._gpio, list(pins))


class _Edges:
    def __init__(self, gpio: Any, pin: int) -> None:
        self._gpio, self._pin = gpio, pin
        self.times_ns: deque[int] = deque(maxlen=1024)  # bounded, in case the contact chatters

    def read(self) -> list[int]:
        return [self.times_ns.popleft() for _ in range(len(self.times_ns))]

    def close(self) -> None:
        self._gpio.remove_event_detect(self._pin)
        self._gpio.cleanup(self._pin)


class _Outputs:
    def __init__(self, gpio: Any, pins: list[int]) -> None:
        self._gpio, self._pins = gpio, pins

    def set(self, pin: int, high: bool) -> None:
        self._gpio.output(pin, high)

    def close(self) -> None:
        # No cleanup: it would make the pins inputs, and GPIO 0 to 8 are then pulled high.
        for pin in self._pins:
            self.set(pin, False)
