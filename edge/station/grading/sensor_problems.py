"""What the hits say about the sensors."""

import math
import re
from collections import Counter

from edge.protocol.messages import HitRole, Sensor
from models.impact.hit import Hit

# The other refusals are the operator's doing, or the trigger's.
_SENSOR_PROBLEM = re.compile(r"(dead sensor|mains hum|clipped|not a number): channel (\d+)")


class SensorProblems:
    def __init__(self) -> None:
        self.roles: Counter[HitRole] = Counter()
        self._peaks: list[float] = []
        self._problems: dict[int, str] = {}

    def note(self, hit: Hit, role: HitRole, refusal: str | None) -> None:
        self.roles[role] += 1
        self._peaks = hit.peaks.tolist()
        if not refusal:
            self._problems.clear()
        elif named := _SENSOR_PROBLEM.match(refusal):
            self._problems[int(named[2])] = named[1]

    @property
    def sensors(self) -> list[Sensor]:
        return [
            Sensor(round(20 * math.log10(peak)) if 0 < peak < math.inf else None, self._problems.get(channel))
            for channel, peak in enumerate(self._peaks)
        ]
