"""The analogue world and its clock: what the emulated chips see on their inputs."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
# A chip's analogue front end: its complex gain at each frequency in hertz.
Response = Callable[[Floats], NDArray[np.inexact]]
OVERSAMPLING = 8  # fine enough to interpolate linearly between points
# Longer than any one read, so that a blow never lands in samples that were already taken.
NOTICE_NS = 40_000_000


@dataclass
class _Strike:
    start_ns: int
    waveforms: NDArray[np.floating]
    sample_rate_hz: float
    _filtered: dict[Response, Floats] = field(default_factory=dict)

    @property
    def end_ns(self) -> float:
        return self.start_ns + self.waveforms.shape[1] / self.sample_rate_hz * 1e9

    def at(self, times_ns: Floats, response: Response) -> Floats:
        if response not in self._filtered:
            frames = 2 * self.waveforms.shape[1]
            spectra = np.fft.rfft(self.waveforms, frames) * response(np.fft.rfftfreq(frames, 1 / self.sample_rate_hz))
            self._filtered[response] = OVERSAMPLING * np.fft.irfft(spectra, OVERSAMPLING * frames)
        fine = self._filtered[response]
        places = np.clip((times_ns - self.start_ns) * 1e-9 * self.sample_rate_hz * OVERSAMPLING, 0, fine.shape[1] - 2)
        below, share = places.astype(int), places % 1
        return (fine[:, below] * (1 - share) + fine[:, below + 1] * share).T * (times_ns >= self.start_ns)[:, None]


class Bench:
    """Plays blows into the inputs, on a clock that moves only as devices are read.

    A busy machine therefore never costs a sample. With `real_time` the clock also never runs ahead of the wall's.
    """

    def __init__(self, real_time: bool = False, seed: int = 0) -> None:
        self.now_ns = 1_000_000_000
        self.rng = np.random.default_rng(seed)
        self.noise = 1e-4
        self.on_edge: list[Callable[[int], None]] = []
        self._real_time, self._wall_offset_ns = real_time, time.monotonic_ns() - self.now_ns
        self._strikes: list[_Strike] = []
        self._edges_ns: list[int] = []
        self._lock = threading.Lock()

    def strike(self, waveforms: NDArray[np.floating], sample_rate_hz: float, edges_s: tuple[float, ...] = ()) -> int:
        """Play (channels, frames), as shares of full scale, from the time returned.

        The trigger contact closes at each of `edges_s` after that.
        """
        with self._lock:
            start_ns = self.now_ns + NOTICE_NS
            self._strikes = [strike for strike in self._strikes if strike.end_ns > self.now_ns - 1e9]
            self._strikes.append(_Strike(start_ns, waveforms, sample_rate_hz))
            self._edges_ns = sorted([*self._edges_ns, *(start_ns + round(edge_s * 1e9) for edge_s in edges_s)])
        return start_ns

    def advance(self, duration_ns: float) -> None:
        with self._lock:
            until_ns = self.now_ns + round(duration_ns)
            while self._edges_ns and self._edges_ns[0] <= until_ns:
                self.now_ns = self._edges_ns.pop(0)
                for listener in self.on_edge:
                    listener(self.now_ns)
            self.now_ns = until_ns
        if self._real_time:
            self._wall_offset_ns = max(self._wall_offset_ns, time.monotonic_ns() - until_ns - NOTICE_NS)
            time.sleep(max(0, until_ns + self._wall_offset_ns - time.monotonic_ns()) / 1e9)

    def inputs(self, times_ns: Floats, channels: int, response: Response) -> Floats:
        """The signals at those times, shaped (times, channels), as shares of full scale."""
        values = self.rng.normal(0, self.noise, (len(times_ns), channels))
        for strike in self._strikes:
            if len(times_ns) and strike.start_ns <= times_ns[-1] and times_ns[0] < strike.end_ns:
                wired = min(channels, len(strike.waveforms))
                values[:, :wired] += strike.at(times_ns, response)[:, :wired]
        return values


def quantise(values: Floats, bits: int) -> NDArray[np.int64]:
    full_scale = 2 ** (bits - 1)
    return np.clip(np.rint(values * full_scale), -full_scale, full_scale - 1).astype(np.int64)


@dataclass(frozen=True)
class Brickwall:
    """The digital filter of a sigma-delta converter."""

    sample_rate_hz: float

    def __call__(self, frequencies_hz: Floats) -> Floats:
        return np.interp(frequencies_hz / self.sample_rate_hz, (0.45, 0.55), (1, 0))
