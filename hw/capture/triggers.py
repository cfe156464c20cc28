"""What tells the recorder that a blow has landed."""

from abc import ABC, abstractmethod

import numpy as np

from hw.converters.stream import Frames
from hw.gpio.pins import Edges, open_gpio
from hw.host import Host
from hw.settings import Converter, LevelTrigger, TerminalTrigger

BASELINE_SETTLING_NS = 1e9  # slow beside a blow's ringing, and quick beside an input's drift


class Trigger(ABC):
    @abstractmethod
    def firings_ns(self, chunk: Frames) -> list[float]:
        """When the trigger fired, up to at least the end of this chunk."""

    def close(self) -> None:  # noqa: B027
        """Release the pin, if the trigger has one."""


def open_trigger(host: Host, settings: Converter) -> Trigger:
    trigger = settings.trigger
    if isinstance(trigger, LevelTrigger):
        return _Level(trigger)
    if isinstance(trigger, TerminalTrigger):
        return _Terminal(settings.lead_ns)
    return _Pin(host, open_gpio(host, settings.gpio_library).edges(trigger.pin, trigger.edge == "rising"))


class _Pin(Trigger):
    def __init__(self, host: Host, edges: Edges) -> None:
        self._host, self._edges = host, edges

    def firings_ns(self, chunk: Frames) -> list[float]:
        # A stamp in the future would hold off every blow until then.
        return [min(edge_ns, self._host.now_ns()) for edge_ns in self._edges.read()]

    def close(self) -> None:
        self._edges.close()


class _Terminal(Trigger):
    """Fires once for each chunk, since the converter sends frames only when its own input has triggered it."""

    def __init__(self, lead_ns: float) -> None:
        self._lead_ns = lead_ns

    def firings_ns(self, chunk: Frames) -> list[float]:
        return [chunk.first_ns + self._lead_ns]


class _Level(Trigger):
    """Fires on either polarity, and measures from the input's slowly tracked offset."""

    def __init__(self, settings: LevelTrigger) -> None:
        self._settings = settings
        self._baseline: float | None = None

    def firings_ns(self, chunk: Frames) -> list[float]:
        signal, level = chunk.codes[:, self._settings.channel], self._settings.level * chunk.full_scale
        mean = float(signal.sum(dtype=float)) / len(signal)
        baseline = mean if self._baseline is None else self._baseline
        self._baseline = baseline + (mean - baseline) * len(signal) * chunk.period_ns / BASELINE_SETTLING_NS
        beyond = np.flatnonzero(np.abs(signal - baseline) > level)
        # The last crossing matters too: it keeps the hold-off going while the block rings.
        return [chunk.first_ns + frame * chunk.period_ns for frame in (*beyond[:1], *beyond[-1:])]
