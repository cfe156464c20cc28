"""What tells the recorder that a blow has landed."""

from typing import Protocol

import numpy as np

from hw.converters.stream import Frames
from hw.gpio.pins import Edges, open_gpio
from hw.host import Host
from hw.settings import Converter, LevelTrigger, TerminalTrigger

BASELINE_SETTLING_NS = 1e9


class Trigger(Protocol):
    def firings_ns(self, block: Frames) -> list[float]:
        """When the trigger fired, up to at least the end of this block."""

    def close(self) -> None: ...


def open_trigger(host: Host, settings: Converter) -> Trigger:
    trigger = settings.trigger
    if isinstance(trigger, LevelTrigger):
        return _Level(trigger)
    if isinstance(trigger, TerminalTrigger):
        return _Terminal(settings.lead_ns)
    return _Pin(host, open_gpio(host, settings.gpio_library).edges(trigger.pin, trigger.edge == "rising"))


class _Pin:
    def __init__(self, host: Host, edges: Edges) -> None:
        self._host, self._edges = host, edges

    def firings_ns(self, block: Frames) -> list[float]:
        # A stamp in the future would hold off every blow until then.
        return [min(edge_ns, self._host.now_ns()) for edge_ns in self._edges.read()]

    def close(self) -> None:
        self._edges.close()


class _Terminal:
    """The converter sends frames only when it has been triggered."""

    def __init__(self, lead_ns: float) -> None:
        self._lead_ns = lead_ns

    def firings_ns(self, block: Frames) -> list[float]:
        return [block.first_ns + self._lead_ns]

    def close(self) -> None:
        """It holds nothing."""


class _Level:
    """Fires on either polarity, and measures from the input's slowly tracked offset."""

    def __init__(self, settings: LevelTrigger) -> None:
        self._settings = settings
        self._baseline: float | None = None

    def firings_ns(self, block: Frames) -> list[float]:
        signal, level = block.codes[:, self._settings.channel], self._settings.level * block.full_scale
        # Nearly every block is quiet, and must cost next to nothing.
        low, high = float(signal[signal.argmin()]), float(signal[signal.argmax()])
        baseline = (low + high) / 2 if self._baseline is None else self._baseline
        quiet = baseline - level <= low and high <= baseline + level
        middle = (low + high) / 2 if quiet else float(signal.mean())
        self._baseline = baseline + (middle - baseline) * len(signal) * block.period_ns / BASELINE_SETTLING_NS
        if quiet:
            return []
        beyond = np.flatnonzero(np.abs(signal - baseline) > level)
        # The last crossing matters too: it keeps the hold-off going while the block rings.
        return [block.first_ns + frame * block.period_ns for frame in (*beyond[:1], *beyond[-1:])]

    def close(self) -> None:
        """It holds nothing."""
