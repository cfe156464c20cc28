"""Overruns, stalls and wild timestamps."""

from contextlib import closing
from pathlib import Path

import pytest

from edge.station.config import IdSettings
from edge.station.grading.sequencer import Cancel
from edge.station.inputs.feed import Struck
from edge.station.inputs.live import LiveFeed
from edge.station.inputs.scanner import Scanned, ScannerReader, devices_of
from hw.capture.recorder import Recorder
from hw.converters.alsa import Alsa
from hw.mock import alsa, daqhats
from hw.mock.host import MockHost
from hw.scanners import KeyboardSettings
from tests.hw.test_contract import BACKENDS, RATE_HZ, check_capture, listen, settings, tones
from tests.support.processes import eventually

LEVEL = {"kind": "level", "channel": 7}


def once(monkeypatch, owner, name, instead):
    """The next call goes to `instead`, which is given the real call."""
    real = getattr(owner, name)

    def call(*arguments):
        monkeypatch.setattr(owner, name, real)
        return instead(lambda: real(*arguments))

    monkeypatch.setattr(owner, name, call)


def check_next_blow(host, recorder):
    listen(host, recorder, 0.5)
    assert 0 <= host.now_ns() - recorder.settled_ns < 50e6
    start_ns = host.bench.strike(tones(), RATE_HZ)
    (capture,) = listen(host, recorder)
    check_capture(capture, start_ns)


@pytest.mark.parametrize(
    "stamp", [None, (2**40, 0, 0), (3, 0, 0), (0, 0, 0), (-5, 0, 0), (1, 0, 2**60), (1, 0, -(2**40))]
)
def test_an_overrun_or_a_wild_stamp_spoils_no_later_hit(monkeypatch, stamp):
    host = MockHost("alsa")
    with closing(Recorder(host, settings("alsa", sample_rate_hz=48_000, trigger=LEVEL))) as recorder:
        once(monkeypatch, alsa._Pcm, "htimestamp", lambda real: stamp or host.sleep(1) or real())
        recorder.poll()
        assert recorder.resumed_ns
        check_next_blow(host, recorder)


def test_a_late_look_at_the_mcc_172_does_not_move_its_clock(monkeypatch):
    host = MockHost("mcc172")
    with closing(Recorder(host, settings("mcc172", trigger=LEVEL))) as recorder:
        once(monkeypatch, daqhats._Board, "a_in_scan_status", lambda real: (real(), host.sleep(0.3))[0])
        check_next_blow(host, recorder)


def test_the_ring_is_bounded_whatever_a_driver_says(monkeypatch):
    host, read = MockHost("alsa"), Alsa.read
    monkeypatch.setattr(Alsa, "read", lambda card: read(card)._replace(first_ns=1e18))
    with closing(Recorder(host, settings("alsa", sample_rate_hz=8000))) as recorder:
        listen(host, recorder, 1)
        assert sum(len(block.codes) for block in recorder._ring) < 0.15 * 8000
        assert recorder.settled_ns <= host.now_ns()


def test_finite_scans_break_only_when_the_boards_were_left_unarmed():
    host = MockHost("mcc172")
    with closing(Recorder(host, settings("mcc172", trigger={"kind": "terminal"}))) as recorder:
        for edges_s, breaks in [((), 0), ((0.01,), 1)]:
            host.bench.strike(tones(), RATE_HZ, edges_s)
            host.sleep(2)
            assert sum(bool((recorder.poll(), recorder.resumed_ns)[1]) for _ in range(5)) == breaks


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_blow_during_a_stall_is_counted_and_cancels_the_test(monkeypatch, backend):
    host, events, struck_ns = MockHost(backend, real_time=True), [], []

    def stall(poll):
        struck_ns.append(host.bench.strike(tones(), RATE_HZ))
        with monkeypatch.context() as hurried:
            hurried.setattr(host.bench, "_real_time", False)
            host.sleep(5)
        host.bench._wall_offset_ns -= 5 * 10**9
        return poll()

    with closing(LiveFeed(host, settings(backend, trigger=LEVEL), None, lambda: None)) as feed:
        eventually(lambda: feed.take(True)[1])
        assert feed.overruns == 0
        once(monkeypatch, Recorder, "poll", stall)
        eventually(lambda: events.extend(feed.take(True)[0]) or events)
        assert isinstance(events[0], Cancel)
        assert events[0].at_ns > struck_ns[0] + 4e9
        assert not any(isinstance(event, Struck) for event in events)
        assert feed.overruns == 1


def test_an_unexpected_error_in_the_scanner_is_a_fault_that_clears(monkeypatch):
    host, arrived, broken = MockHost("alsa"), [], [True]
    keyboard = KeyboardSettings(device=Path("/dev/input/event0"))
    with closing(keyboard.open(host)) as scanner:
        kind, read = type(scanner), type(scanner).read
    monkeypatch.setattr(kind, "read", lambda self: {}["key"] if broken else read(self))
    with closing(ScannerReader(devices_of(host, IdSettings(scanner=keyboard))[0], arrived.append)) as scanning:
        assert "KeyError" in eventually(lambda: scanning.fault).text
        broken.clear()
        eventually(lambda: scanning.fault is None)
    assert arrived[0] == Scanned(None)
