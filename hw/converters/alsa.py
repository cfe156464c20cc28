"""A multi-channel sound card through ALSA. A HiFiBerry ADC8x on a Pi 5 is the reference build."""

from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np

from hw.converters.frame_clock import FrameClock
from hw.converters.stream import BREAK_NS, Frames
from hw.errors import HardwareError, reported
from hw.host import Host
from hw.settings import Converter

PERIOD_S, PERIODS = 0.003, 160  # short reads end a hit promptly, and a buffer of 0.48 s outlasts a stall
I2S_PINS = (18, 19, 20, 22, 24, 26)  # two clocks and four data lines
MAX_SILENCE_S = 1.0  # converters mute themselves for a moment after starting
MAX_RESTARTS = 5  # one overrun is bad luck, but this many in a row will not mend
CLOCK_SLACK_NS = 1e6  # some drivers round their timestamps
REMEDY = "List the cards with `arecord -l`, and check that the user is in the audio group."


class AlsaSettings(Converter, frozen=True, kw_only=True, tag="alsa"):
    idle_pause_s: ClassVar[float] = 0.025

    device: str = "hw:0"
    sample_rate_hz: Annotated[int, msgspec.Meta(ge=8000, le=384_000)] = 192_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.device.startswith(("plug", "default", "sysdefault")):
            raise ValueError("`device` must not be a plug or default device, which resamples unseen; use hw:")

    @property
    def pins(self) -> list[int]:
        return [*super().pins, *I2S_PINS]

    def open(self, host: Host) -> "Alsa":
        return Alsa(host, self)


class Alsa:
    _clock: FrameClock
    _buffer_frames: int
    _silent_frames: int
    _starting: bool

    def __init__(self, host: Host, settings: AlsaSettings) -> None:
        self._host, self._alsa, self._settings = host, host.library("alsaaudio"), settings
        self._name = f"Sound card {settings.device}"
        self._start()
        try:
            self.read()
        except HardwareError:
            self.close()
            raise

    def read(self) -> Frames:
        for _ in range(MAX_RESTARTS):
            chunk = self._next_chunk()
            while chunk and self._starting and self._silent_frames:
                chunk = self._next_chunk()
            if chunk:
                follows_loss, self._starting = self._starting, False
                return chunk._replace(follows_loss=follows_loss)
            # After an overrun ALSA restarts by itself, but channels have been seen to come back swapped.
            self.close()
            self._start()
        raise HardwareError(f"{self._name} keeps overrunning, or gives no usable timestamps. Lower `sample_rate_hz`.")

    def close(self) -> None:
        self._pcm.close()

    def _next_chunk(self) -> Frames | None:
        """Read one period, or return None if the stream has broken."""
        with reported(self._name, REMEDY, self._alsa.ALSAAudioError):
            frames, raw = self._pcm.read()
            seconds, nanoseconds, unread = self._pcm.htimestamp()
        # In an overrun, which may begin just after a good read, the library returns uninitialised memory.
        seen_ns = seconds * 10**9 + nanoseconds
        timely = self._started_ns - BREAK_NS <= seen_ns <= self._host.now_ns() + CLOCK_SLACK_NS
        if frames <= 0 or not timely or not 0 <= unread <= self._buffer_frames:
            return None
        codes = np.frombuffer(raw, "<i4").reshape(frames, self._settings.channels)
        # The card's driver has no codec to ask, so it records happily with the board missing.
        self._silent_frames = self._silent_frames + frames if (codes[:32] == codes[0]).all() else 0
        if self._silent_frames > MAX_SILENCE_S * self._settings.sample_rate_hz:
            raise HardwareError(f"{self._name} gives constant samples. Check that the board is seated and powered.")
        chunk = self._clock.stamp(codes, seen_ns, unread)
        return chunk if self._clock.lateness_ns < BREAK_NS else None

    def _start(self) -> None:
        alsa, settings = self._alsa, self._settings
        self._started_ns, self._starting, self._silent_frames = self._host.now_ns(), True, 0
        wanted = {"rate": settings.sample_rate_hz, "channels": settings.channels, "format": alsa.PCM_FORMAT_S32_LE}
        with reported(self._name, REMEDY, alsa.ALSAAudioError):
            self._pcm: Any = alsa.PCM(
                type=alsa.PCM_CAPTURE,
                device=settings.device,
                periodsize=round(PERIOD_S * settings.sample_rate_hz),
                periods=PERIODS,
                **wanted,
            )
            self._pcm.set_tstamp_mode()
            self._pcm.set_tstamp_type(alsa.PCM_TSTAMP_TYPE_MONOTONIC)
            given = self._pcm.info()
        # The library swaps what the card cannot do for something near it, and says nothing.
        if any(given[key] != value for key, value in wanted.items()):
            self.close()
            raise HardwareError(
                f"{self._name} offers {given['channels']} channels of {given['format_name']} at {given['rate']} Hz. "
                "Set `channels` and `sample_rate_hz` to match, on a card that gives S32_LE."
            )
        self._buffer_frames = given["buffer_size"]
        self._clock = FrameClock(settings.sample_rate_hz, 2**31)
