"""pyalsaaudio over an 8-channel card."""

import errno
from typing import Any

import numpy as np

from hw.mock.bench import Bench, Brickwall, quantise

RATES_HZ = (8000, 16_000, 32_000, 44_100, 48_000, 96_000, 192_000)
CRYSTAL_ERROR = 30e-6  # a usual tolerance, so that the driver has drift to follow
# In an overrun the library ignores ALSA's error, and returns what was on its stack: addresses, say.
UNINITIALISED = (0x7FFC_5A3E_91D0, 0x55D0_C8A4_12F0, 0)


class Alsa:
    PCM_CAPTURE, PCM_FORMAT_S32_LE, PCM_TSTAMP_TYPE_MONOTONIC = 1, 10, 1

    class ALSAAudioError(Exception):
        pass

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.present = self.board_fitted = True

    def PCM(
        self, type: int, device: str, rate: int, channels: int, format: int, periodsize: int, periods: int
    ) -> "_Pcm":
        if not self.present or not device.startswith("hw:"):
            raise self.ALSAAudioError(f"No such device [{device}]")
        return _Pcm(self, min(RATES_HZ, key=lambda near: abs(near - rate)), min(channels, 8), periodsize, periods)


class _Pcm:
    def __init__(self, card: Alsa, rate_hz: int, channels: int, period_frames: int, periods: int) -> None:
        self._card, self._rate_hz, self._channels = card, rate_hz, channels
        self._period_frames, self._buffer_frames = period_frames, period_frames * periods
        self._frame_ns = 1e9 / rate_hz * (1 + CRYSTAL_ERROR)
        self._next_ns = float(card.bench.now_ns)
        self._stamping = self._monotonic = False

    def info(self) -> dict[str, Any]:
        shape = {"rate": self._rate_hz, "channels": self._channels, "buffer_size": self._buffer_frames}
        return shape | {"format": 10, "format_name": "S32_LE"}

    def set_tstamp_mode(self) -> None:
        self._stamping = True

    def set_tstamp_type(self, kind: int) -> None:
        self._monotonic = kind == Alsa.PCM_TSTAMP_TYPE_MONOTONIC

    def htimestamp(self) -> tuple[int, int, int]:
        if self._unread_frames() > self._buffer_frames:
            return UNINITIALISED
        stamp_ns = self._card.bench.now_ns if self._stamping and self._monotonic else 0
        return *divmod(stamp_ns, 10**9), self._unread_frames()

    def read(self) -> tuple[int, bytes]:
        bench = self._card.bench
        if not self._card.present:
            raise Alsa.ALSAAudioError("No such device")
        if self._unread_frames() > self._buffer_frames:
            self._next_ns = bench.now_ns
            return -errno.EPIPE, b""
        times_ns = self._next_ns + self._frame_ns * np.arange(self._period_frames)
        self._next_ns += self._frame_ns * self._period_frames
        codes = quantise(bench.inputs(times_ns, self._channels, Brickwall(self._rate_hz)), 24) << 8
        bench.advance(max(0, self._next_ns - bench.now_ns))
        return self._period_frames, (codes * self._card.board_fitted).astype("<i4").tobytes()

    def close(self) -> None:
        """The emulation holds nothing open."""

    def _unread_frames(self) -> int:
        return max(0, int((self._card.bench.now_ns - self._next_ns) / self._frame_ns))
