"""What the hits say about the sensors."""

import math
from collections import Counter

from edge.protocol.messages import HitRole, Sensor
from models.impact.hit import Hit
from models.impact.reasons import Reason

# The other refusals are the operator's doing, or the trigger's.
SENSOR_CODES = ("dead_sensor", "mains_hum", "clipped", "not_a_number")


class SensorProblems:
    def __init__(self) -> None:
        self.roles: Counter[HitRole] = Counter()
        self._peaks: list[float] = []
        self._problems: dict[int, str] = {}

    def note(self, hit: Hit, role: HitRole, refusal: Reason | None) -> None:
        self.roles[role] += 1
        self._peaks = hit.peaks.tolist()
        if not refusal:
            self._problems.clear()
        elif refusal.code in SENSOR_CODES and refusal.channel is not None:
            self._problems[refusal.channel] = refusal.code.replace("_", " ")

    @property
    def sensors(self) -> list[Sensor]:
        return [
            Sensor(round(20 * math.log10(peak)) if 0 < peak < math.inf else None, self._problems.get(channel))
            for channel, peak in enumerate(self._peaks)
        ]
