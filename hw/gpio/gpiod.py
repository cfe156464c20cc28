"""Pins through gpiod 2, whose edges carry the kernel's timestamps."""

from collections.abc import Sequence
from typing import Any

from hw.errors import HardwareError, reported
from hw.host import Host

# The header's chip is found by label, since its number has moved between kernels.
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")
REMEDY = "Check that no other program or overlay holds the pin, and that the user is in the gpio group."


class Gpiod:
    def __init__(self, host: Host) -> None:
        self._gpiod, self._line = host.library("gpiod"), host.library("gpiod.line")
        for self._path in host.gpio_chips():
            with reported(self._path, REMEDY), self._gpiod.Chip(self._path) as chip:
                if chip.get_info().label in HEADER_LABELS:
                    return
        raise HardwareError("No Raspberry Pi GPIO chip was found. Off a Pi, remove `lamps` and use a level trigger.")

    def edges(self, pin: int, rising: bool) -> "_Edges":
        line = self._line
        edge, bias = (line.Edge.RISING, line.Bias.PULL_DOWN) if rising else (line.Edge.FALLING, line.Bias.PULL_UP)
        # No debounce_period: it would swallow a hammer's short contact.
        return _Edges(self._request([pin], direction=line.Direction.INPUT, edge_detection=edge, bias=bias))

    def outputs(self, pins: Sequence[int]) -> "_Outputs":
        line = self._line
        request = self._request(pins, direction=line.Direction.OUTPUT, output_value=line.Value.INACTIVE)
        return _Outputs(request, line.Value, pins)

    def _request(self, pins: Sequence[int], **settings: Any) -> Any:
        config = {tuple(pins): self._gpiod.LineSettings(**settings)}
        with reported(f"GPIO {', '.join(map(str, pins))}", REMEDY):
            return self._gpiod.request_lines(self._path, config=config, consumer="tapstone")


class _Edges:
    def __init__(self, request: Any) -> None:
        self._request = request

    def read(self) -> list[int]:
        with reported("The trigger pin", REMEDY):
            events = self._request.read_edge_events() if self._request.wait_edge_events(0) else []
        return [event.timestamp_ns for event in events]

    def close(self) -> None:
        self._request.release()


class _Outputs:
    def __init__(self, request: Any, values: Any, pins: Sequence[int]) -> None:
        self._request, self._values, self._pins = request, values, pins

    def set(self, pin: int, high: bool) -> None:
        with reported(f"GPIO {pin}", REMEDY):
            self._request.set_value(pin, self._values.ACTIVE if high else self._values.INACTIVE)

    def close(self) -> None:
        for pin in self._pins:
            self.set(pin, False)
        self._request.release()
