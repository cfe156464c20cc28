"""The lamps and the buzzer. A PLC may read them, so a pass shows only while nothing has happened since."""

import math
from collections.abc import Sequence

from edge.protocol.messages import HitRole
from edge.station.config import Config
from hw.gpio.pins import open_gpio
from hw.host import Host
from hw.settings import Converter
from models.impact.verdict import Verdict

HEARTBEAT_NS = 500e6
HIT_TAKEN_NS = 400e6
# A pass that comes this long after its last blow might be taken for the next block's.
STALE_NS = 2e9
# Seconds on, off, on and so on.
BEEPS: dict[str, Sequence[float]] = {
    "hit_taken": [0.1],
    "hit_again": [0.1, 0.1] * 2,
    "no_size": [0.1, 0.1, 0.8],
    "size_taken": [0.1],
    "pass": [0.4],
    "reject": [1.5],
    "review": [0.4, 0.2] * 2,
    "ungraded": [0.4, 0.2] * 3,
    "fault": [0.1, 0.1] * 5,
}


class Signals:
    """Decides which lamps are lit. It is pure, with time passed in."""

    def __init__(self, pass_pulse_s: float) -> None:
        self._lengths_ns = {"pass": pass_pulse_s * 1e9, "hit_taken": HIT_TAKEN_NS}
        self._disturbed_ns = -math.inf
        self._signal, self._signal_ns, self._cause_ns = "", 0, 0
        self._faulty = False

    def disturb(self, at_ns: int) -> None:
        """Note a blow or a scan. It puts out any hit or verdict lamp that was lit for something earlier."""
        self._disturbed_ns = max(self._disturbed_ns, at_ns)

    def hit(self, role: HitRole, blow_ns: int, now_ns: int) -> None:
        self.tell("hit_taken" if role in ("counted", "discarded") else "hit_again", blow_ns, now_ns)

    def verdict(self, verdict: Verdict, last_blow_ns: int, now_ns: int) -> None:
        self.tell("" if verdict == "pass" and now_ns - last_blow_ns > STALE_NS else verdict, last_blow_ns, now_ns)

    def lit(self, now_ns: int, test_is_open: bool, faulty: bool, lacks_size: bool = False) -> set[str]:
        if faulty and not self._faulty:
            self.tell("fault", now_ns, now_ns)
        if faulty:
            self.disturb(now_ns)
        self._faulty = faulty
        age_ns = now_ns - self._signal_ns
        current = self._cause_ns >= self._disturbed_ns and age_ns < self._lengths_ns.get(self._signal, math.inf)
        beeps = BEEPS.get(self._signal, [])
        step = sum(sum(beeps[: end + 1]) * 1e9 <= age_ns for end in range(len(beeps)))
        lamps = {
            self._signal: current,
            "fault": faulty,
            "ready": test_is_open and not faulty and not lacks_size,
            "no_size": lacks_size,
            "heartbeat": now_ns // HEARTBEAT_NS % 2 == 1,
            "buzzer": step < len(beeps) and step % 2 == 0 and (current or self._signal != "pass"),
        }
        return {name for name, lit in lamps.items() if lit and name}

    def tell(self, signal: str, cause_ns: int, now_ns: int) -> None:
        """Start a lamp and its beeps, for a blow or scan that came at `cause_ns`."""
        self._signal, self._cause_ns, self._signal_ns = signal, cause_ns, now_ns


class Panel:
    """Drives the pins. They are low from the start, and low again on exit."""

    def __init__(self, host: Host, config: Config) -> None:
        self._pins: dict[str, int] = {}
        self.lit: set[str] = set()
        if config.lamps.pins and isinstance(config.hardware, Converter):
            self._pins = config.lamps.pins
            self._outputs = open_gpio(host, config.hardware.gpio_library).outputs(list(self._pins.values()))

    def show(self, lit: set[str]) -> None:
        # Off before on, so that two verdicts are never high together.
        for name in [*(self.lit - lit), *(lit - self.lit)]:
            if name in self._pins:
                self._outputs.set(self._pins[name], name in lit)
        self.lit = lit

    def close(self) -> None:
        if self._pins:
            self._outputs.close()
