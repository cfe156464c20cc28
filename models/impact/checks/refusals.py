"""Refuses hits that are not worth grading. Training and the station apply the same checks.

A fault is certain, such as a dead channel. A doubt only says that a hit is unlike its rig's usual ones.
"""

from functools import cached_property

import numpy as np

from models.documents import Bools, Floats
from models.impact.checks import noise
from models.impact.checks.clipping import FULL_SCALE, flatness
from models.impact.checks.hit_limits import UNTRAINED, HitLimits
from models.impact.checks.hum import HUM_SHARE_OF_PEAK, hum_shares
from models.impact.checks.second_blow import echo_heights, has_second_pulse
from models.impact.hit import Hit
from models.impact.reasons import Reason, refusal

MIN_FRAMES = 64  # fewer hold no ring
LARGEST_SAMPLE = 1e12  # oscilloscopes mark an overflow with a value such as 9.9e37


def refusal_of(hit: Hit, limits: HitLimits = UNTRAINED) -> Reason | None:
    """The first thing that is wrong with a hit, or beyond its rig's limits."""
    return (checks := Checks(hit)).fault() or checks.doubt(limits)


class Checks:
    """One hit's measures. Each is worked out when it is first needed."""

    def __init__(self, hit: Hit) -> None:
        self._hit, self._hammer = hit, hit.hammer_channel

    def fault(self) -> Reason | None:
        hit = self._hit
        if hit.recorder_fault:
            return hit.recorder_fault
        if hit.frames < MIN_FRAMES:
            return refusal(
                "too short", "{frames} frames, where {least} are the least", frames=hit.frames, least=MIN_FRAMES
            )
        reach = np.maximum(hit.highs, -hit.lows)
        if not (sane := reach < LARGEST_SAMPLE).all():
            return refusal("not a number", "holds NaN, infinity or an overflow mark", int(sane.argmin()))
        if (silent := self._silent()).any():
            return self._silence(silent)
        # A force pulse is known to be one rounded peak. With none, only flat tops at full scale are surely clipped.
        is_sure = self._hammer is not None or (reach >= FULL_SCALE) & (reach <= 1)
        if (clipped := is_sure & (self._flatness.max(axis=0) > 1)).any():
            return _clipped(int(clipped.argmax()))
        if self._hammer is not None and has_second_pulse(hit.centred[self._hammer]):
            return _humming(self._hammer) if self._hum[self._hammer] else _doubled(self._hammer)
        return None

    def doubt(self, limits: HitLimits) -> Reason | None:
        """For a hit that has no fault."""
        for name, values in self.doubts.items():
            if values.max() > getattr(limits, name):
                return self._reason(name, values > getattr(limits, name))
        if not len(self.echoes):
            return None
        usual = np.array([limits.echoes.get(band, 1) for band in range(len(self.echoes))])
        return _doubled(self._loudest) if (self.echoes > limits.second_blow * usual).any() else None

    @cached_property
    def doubts(self) -> dict[str, Floats]:
        """Each channel's measure for each of the `HitLimits`, but for the second blow."""
        hit, is_loudest = self._hit, np.arange(self._hit.channels) == self._loudest
        if noise.has_quiet_lead(hit):
            noisiness = self._noise * np.where(is_loudest, noise.WEAK_CREST, noise.NOISE_CREST)
        else:
            noisiness = np.minimum(self._noise * noise.NOISE_CREST, noise.steadiness(hit))
        return {
            "hum": self._hum / HUM_SHARE_OF_PEAK,
            "noise": noisiness,
            "coarseness": is_loudest * noise.coarseness(hit, self._loudest),
            "flat_tops": self._flatness[0],
            "ties": self._flatness[1],
        }

    @cached_property
    def echoes(self) -> Floats:
        """The heights by band of delay. They are not needed where a force channel shows every blow."""
        return echo_heights(self._hit) if self._hammer is None else np.zeros(0)

    @cached_property
    def _noise(self) -> Floats:
        return noise.noise_shares(self._hit)

    @cached_property
    def _hum(self) -> Floats:
        return hum_shares(self._hit)

    @cached_property
    def _flatness(self) -> Floats:
        return flatness(self._hit)

    @cached_property
    def _loudest(self) -> int:
        return int(self._hit.peaks.argmax()) if self._hammer is None else self._hammer

    def _silent(self) -> Bools:
        """The channels that show no blow. With a force channel to time it, noise of any colour can be told."""
        if not (quiet := self._noise * noise.NOISE_CREST >= 1).any():
            return quiet
        is_timed = self._hammer is not None and noise.has_quiet_lead(self._hit)
        return quiet & (noise.is_white_noise(self._hit) | (is_timed & (self._hum == 0)))

    def _silence(self, silent: Bools) -> Reason:
        if silent.all():
            return refusal("no blow", "shows only noise; check the trigger for false firings", self._loudest)
        if self._hammer is not None and silent[self._hammer]:
            return refusal("no blow", "(the hammer) shows only noise; check its cable", self._hammer)
        if self._noise[self._loudest] * noise.WEAK_CREST > 1 and noise.has_quiet_lead(self._hit):
            return _weak(self._loudest)
        return refusal("dead sensor", "did not answer the blow; check its cable and mount", int(silent.argmax()))

    def _reason(self, doubt: str, channels: Bools) -> Reason:
        match doubt:
            case "hum":
                return _humming(int(channels.argmax()))
            case "noise" if (silent := channels & (self._noise * noise.NOISE_CREST >= 1)).any():
                return self._silence(silent)
            case "noise" | "coarseness":
                return _weak(self._loudest)
        return _clipped(int(channels.argmax()))


def _humming(channel: int) -> Reason:
    return refusal("mains hum", "carries it; check its shield and earth", channel)


def _weak(channel: int) -> Reason:
    return refusal("too weak", "barely rises above its noise; strike harder or raise its gain", channel)


def _clipped(channel: int) -> Reason:
    return refusal("clipped", "has flat tops; strike more gently or lower its gain", channel)


def _doubled(channel: int) -> Reason:
    return refusal("double hit", "shows a second blow; let the hammer rebound", channel)
