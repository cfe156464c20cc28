"""A real station process on real libasound, whose file plugin reads 8 × 192 kS/s from a pipe that is filled here."""

import fcntl
import itertools
import math
import os
import re
import struct
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.signal import resample_poly

from edge.releases import keys
from hw.converters.alsa import SHORT_PERIOD_S as PERIOD_S
from tests.benchmarks.common import block_model, blocks, heading, row, temporary_site
from tests.benchmarks.inputs import modal_model, quarry_manifest, repeated
from tests.support import records
from tests.support.processes import tapstone, write_config

RATE_HZ, WINDOW_S = 192_000, 0.055
PERIOD_FRAMES = round(PERIOD_S * RATE_HZ)
PERIOD_BYTES = 32 * PERIOD_FRAMES


def resident_bytes(pid):
    with suppress(psutil.Error):
        return sum(
            each.memory_info().rss for each in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        )
    return 0


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


def periods(samples):
    codes = (np.rint(samples.T * 2**23).astype("<i4") << 8).tobytes()
    return [codes[at : at + PERIOD_BYTES] for at in range(0, len(codes), PERIOD_BYTES)]


class LiveStation:
    def __init__(self, site, data, backlog=0, **settings):
        self.site, rng, folder = site, np.random.default_rng(0), site.folder
        self.quiet = periods(rng.normal(0, 1e-4, (8, PERIOD_FRAMES)))
        self.blows = []
        for offset, hit in zip(
            range(0, PERIOD_FRAMES, PERIOD_FRAMES // 10)[:10], blocks(data, "76")[0].hits(), strict=False
        ):
            samples = rng.normal(0, 1e-4, (8, round(0.07 / PERIOD_S) * PERIOD_FRAMES))
            samples[:, PERIOD_FRAMES + offset :][:, :9600] += resample_poly(hit.samples, 48, 25, axis=1)
            self.blows.append((periods(samples), np.argmax(np.abs(samples[0]) > 0.05) + round(WINDOW_S * RATE_HZ)))

        os.mkfifo(folder / "pipe")
        self.pipe = os.open(folder / "pipe", os.O_RDWR)
        fcntl.fcntl(self.pipe, fcntl.F_SETPIPE_SZ, 2**20)
        (folder / "asound.conf").write_text(
            "pcm.nothing { type null }\n"
            f'pcm.pipe {{ type file; slave.pcm nothing; file "/dev/null"; infile "{folder}/pipe"; format raw }}'
        )
        os.environ["ALSA_CONFIG_PATH"] = str(folder / "asound.conf")
        if backlog:
            records.fill_journal(folder / "gate-1/state", backlog)
        self.broker, (self.key, public) = site.broker(), keys.generate(folder / "plant")
        hardware = {"backend": "alsa", "device": "pipe", "hold_off_ms": 10}
        settings |= {
            "model": block_model(data, "auto", RATE_HZ)[1],
            "trusted_keys": [public],
            "ids": {"automatic": True},
        }
        config = write_config(folder / "gate-1", self.broker.port, hardware=hardware, hammer_channel=0, **settings)
        start_s, self.service = time.monotonic(), site.service("station", "run", config)
        self._due_s, self.worst_lag_s = time.monotonic(), 0
        while "is ready" not in self.service.log:
            assert self.service.process.poll() is None, self.service.log
            self.play(self.quiet) if not self.lag_s else time.sleep(PERIOD_S)
            self._due_s = time.monotonic()
        self.start_s, self.process = time.monotonic() - start_s, psutil.Process(self.service.process.pid)

    @property
    def lag_s(self):
        """How much signal is waiting. A real card would have to hold this."""
        return struct.unpack("i", fcntl.ioctl(self.pipe, termios.FIONREAD, bytes(4)))[0] / PERIOD_BYTES * PERIOD_S

    def resume(self):
        """After a pause in the signal, long enough that the station takes it for lost samples."""
        time.sleep(0.1)
        self._due_s = time.monotonic()
        self.play(self.quiet * 100)
        self.worst_lag_s = 0

    def play(self, chunks):
        """In real time. Returns when each period was written."""
        written_s = []
        for chunk in chunks:
            self._due_s += PERIOD_S
            time.sleep(max(0, self._due_s - time.monotonic()))
            self.worst_lag_s = max(self.worst_lag_s, self.lag_s)
            written_s.append(time.monotonic())
            os.write(self.pipe, chunk)
        return written_s

    def strike(self, number, pause):
        """Returns when the window's last sample was taken."""
        chunks, last_frame = self.blows[number % len(self.blows)]
        period, frame = divmod(last_frame, PERIOD_FRAMES)
        return self.play(chunks + self.quiet * pause)[period] - (PERIOD_FRAMES - frame) / RATE_HZ


def latencies(data, name, backlog=0, update=False):
    with temporary_site() as site:
        station = LiveStation(site, data, backlog)
        # A process of its own, so that this one's work does not delay the stamps.
        heard = site.listener(station.broker, "tapstone/gate-1/result")
        if update:
            site.collector(station.broker)
            tapstone(
                "model",
                "sign",
                block_model(data, "auto", RATE_HZ)[1],
                "--key",
                station.key,
                "--version",
                1,
                "-o",
                site.folder / "1.release",
            )
            threading.Timer(
                5, tapstone, ["model", "push", site.folder / "1.release", "--broker", station.broker.url]
            ).start()
        station.resume()
        used_s = sum(station.process.cpu_times()[:2])
        station.play(station.quiet * round(10 / PERIOD_S))  # also the pause that automatic IDs need after a break
        share = (sum(station.process.cpu_times()[:2]) - used_s) / 10
        wall_s = time.time() - time.monotonic()
        ends_s = [station.strike(number, pause=16) + wall_s for number in range(3 * (80 if backlog else 200))][2::3]
        station.play(station.quiet * 100)
        # Only once the signal has ended: a pause in it would come out as a burst, and be counted as lag.
        draining = site.stored("SELECT count(*) FROM results WHERE state = 'waiting'", "gate-1/state/journal.sqlite")[0]
        assert bool(draining) or not backlog, "the backlog ran out"
        assert "refused" not in station.service.log and ("installed" in station.service.log) == update, (
            station.service.log
        )
        stamps_s = sorted(float(line.split()[0]) for line in heard.log.splitlines() if '"gate-1-' in line)
        assert len(stamps_s) == len(ends_s), f"a test did not take three blows:\n{station.service.log}"
        delays_ms = 1000 * (np.array(stamps_s) - ends_s)
        row(
            name,
            *np.percentile(delays_ms, [50, 99]),
            100 * share,
            round(1000 * station.worst_lag_s),
            resident_bytes(station.process.pid) >> 20,
            peak_mib(station.process.pid),
        )


def under_load(data):
    columns = [
        "last sample to subscriber, median ms",
        "p99 ms",
        "listening, % of a core",
        "most signal waiting, ms",
        "MiB",
        "peak MiB",
    ]
    heading("A station on 8 × 192 kS/s", "while", *columns)
    latencies(data, "nothing else moves")
    latencies(data, "a backlog drains", backlog=600_000)
    latencies(data, "raw hits and an update move", update=True)


def memory(data):
    heading("A station's memory, with hits of 8 × 11,520", "hits", "MiB")
    with temporary_site() as site:
        station = LiveStation(site, data, raw_hits_mib=200)
        client = site.client(station.broker, "tapstone/gate-1/hit")
        for number, (chunks, _) in zip(range(1, 100_001), itertools.cycle(station.blows)):
            # A write that does not fit would reach the plugin in parts, which it takes for whole periods.
            while station.lag_s > 0.08 or len(client.messages) < number - 6:
                time.sleep(0.001)
            os.write(station.pipe, b"".join(chunks))
            if number in (1000, 10_000, 50_000, 100_000):
                row(number, resident_bytes(station.process.pid) / 2**20)


def modal_memory(data):
    """Replays the 300 quarry blocks, for as many tests as $MODAL_TESTS says. The default is 10,000."""
    tests = int(os.environ.get("MODAL_TESTS", 10_000))
    heading("A station's memory with a modal model, replaying", "tests", "MiB", "peak MiB", "CPU ms a test")
    with temporary_site() as site:
        model = modal_model(data, site.folder)
        manifest = repeated(quarry_manifest(data), site.folder, math.ceil(tests / 300))
        station = site.station(site.broker(), manifest, model=model, hammer_channel=0, raw_hits_mib=200)
        process = psutil.Process(station.process.pid)
        for count in (math.ceil(tests * tenth / 10) for tenth in range(1, 11)):
            while sum(site.stored("SELECT count(*) FROM results", "gate-1/state/journal.sqlite")) < count:
                assert station.process.poll() is None, station.log
                time.sleep(1)
            used_ms = 1000 * sum(process.cpu_times()[:2])
            row(count, resident_bytes(process.pid) / 2**20, peak_mib(process.pid), used_ms / count)
