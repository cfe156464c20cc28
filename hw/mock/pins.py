"""The header's pins, seen through emulations of gpiod 2 and of RPi.GPIO."""

import errno
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from types import SimpleNamespace
from typing import Any

from hw.mock.bench import Bench

TRIGGER_PIN = 17
CHIP_LABELS = {"/dev/gpiochip0": "gpio-brcmstb@107d508500", "/dev/gpiochip4": "pinctrl-rp1"}


class Pins:
    """The pins' levels, with each output's history for tests. The hammer's contact is on TRIGGER_PIN."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.claimed: set[int] = set()
        self.history: defaultdict[int, list[tuple[int, bool]]] = defaultdict(list)
        self.wires: dict[int, Callable[[bool], None]] = {}
        self.listeners: dict[int, Callable[[int], None]] = {}
        bench.on_edge.append(lambda at_ns: self.listeners.get(TRIGGER_PIN, lambda _: None)(at_ns))

    def is_high(self, pin: int) -> bool:
        return bool(self.history[pin]) and self.history[pin][-1][1]

    def drive(self, pin: int, high: bool) -> None:
        if high != self.is_high(pin):
            self.history[pin].append((self._bench.now_ns, high))
            self.wires.get(pin, lambda _: None)(high)


class Gpiod:
    """Stands for both `gpiod` and `gpiod.line`."""

    Direction = Enum("Direction", "INPUT OUTPUT")
    Edge = Enum("Edge", "RISING FALLING")
    Bias = Enum("Bias", "PULL_UP PULL_DOWN")
    Value = Enum("Value", "INACTIVE ACTIVE")
    LineSettings = SimpleNamespace

    def __init__(self, pins: Pins) -> None:
        self._pins = pins

    def Chip(self, path: str) -> AbstractContextManager[Any]:
        return nullcontext(SimpleNamespace(get_info=lambda: SimpleNamespace(label=CHIP_LABELS[path])))

    def request_lines(self, path: str, config: dict[tuple[int, ...], Any], consumer: str) -> "_LineRequest":
        ((offsets, settings),) = config.items()
        if CHIP_LABELS[path] != "pinctrl-rp1" or self._pins.claimed.intersection(offsets):
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        return _LineRequest(self._pins, offsets, settings)


class _LineRequest:
    def __init__(self, pins: Pins, offsets: tuple[int, ...], settings: Any) -> None:
        self._pins, self._offsets = pins, offsets
        self._events: list[SimpleNamespace] = []
        pins.claimed.update(offsets)
        for offset in offsets:
            if settings.direction.name == "OUTPUT":
                self.set_value(offset, settings.output_value)
            else:
                pins.listeners[offset] = lambda at_ns: self._events.append(SimpleNamespace(timestamp_ns=at_ns))

    def wait_edge_events(self, timeout: float) -> bool:
        return bool(self._events)

    def read_edge_events(self) -> list[SimpleNamespace]:
        events, self._events = self._events, []
        return events

    def set_value(self, offset: int, value: Enum) -> None:
        self._pins.drive(offset, value.name == "ACTIVE")

    def release(self) -> None:
        self._pins.claimed.difference_update(self._offsets)
        for offset in self._offsets:
            self._pins.listeners.pop(offset, None)


class RpiGpio:
    BCM, IN, OUT, LOW, PUD_DOWN, PUD_UP, RISING, FALLING = 11, 1, 0, 0, 21, 22, 31, 32

    def __init__(self, pins: Pins) -> None:
        self._pins = pins
        self._numbered = False
        self.edge_detection_works = True
        """Set it to False to fail as on kernels from 6.6."""

    def setmode(self, mode: int) -> None:
        self._numbered = mode == self.BCM

    def setup(self, channel: int | list[int], direction: int, pull_up_down: int = 20, initial: int = -1) -> None:
        if not self._numbered:
            raise RuntimeError("Please set pin numbering mode")
        if direction == self.OUT:
            for pin in channel if isinstance(channel, list) else [channel]:
                self.output(pin, initial > 0)

    def add_event_detect(self, channel: int, edge: int, callback: Callable[[int], None]) -> None:
        if not self.edge_detection_works:
            raise RuntimeError("Failed to add edge detection")
        self._pins.listeners[channel] = lambda _: callback(channel)

    def remove_event_detect(self, channel: int) -> None:
        del self._pins.listeners[channel]

    def output(self, channel: int, value: bool) -> None:
        self._pins.drive(channel, value)

    def cleanup(self, channel: int) -> None:
        self._pins.drive(channel, False)
