"""The contract of the pins, and the choice of library."""

from collections.abc import Sequence
from typing import Protocol

from hw.gpio.gpiod import Gpiod
from hw.gpio.rpi_gpio import RpiGpio
from hw.host import Host


class Edges(Protocol):
    def read(self) -> list[int]:
        """The times, in nanoseconds, of the edges since the last call. It never waits."""

    def close(self) -> None: ...


class Outputs(Protocol):
    """Output pins, which start low and are driven low when closed."""

    def set(self, pin: int, high: bool) -> None: ...

    def close(self) -> None: ...


class Gpio(Protocol):
    def edges(self, pin: int, rising: bool) -> Edges: ...

    def outputs(self, pins: Sequence[int]) -> Outputs: ...


def open_gpio(host: Host, library: str) -> Gpio:
    return Gpiod(host) if library == "gpiod" else RpiGpio(host)
