"""What every back end must do, through its real driver and the recorder."""

from contextlib import closing

import msgspec
import numpy as np
import pytest

from edge.station.config import Hardware
from hw.capture.recorder import Recorder
from hw.errors import HardwareError
from hw.mock.host import MockHost

RATE_HZ, BLOW_S = 20_000, 0.01
TONES_HZ = 200 + 60 * np.arange(8)  # low enough for the slowest chip
BACKENDS = ["alsa", "mcc172", "ad7606", "ad7606b", "ad7606c", "mcp3208", "mcp3008"]
TRIGGERS = {"gpiod": {"kind": "gpio"}, "RPi.GPIO": {"kind": "gpio"}, "level": {"kind": "level", "channel": 7}}


def settings(backend, **more):
    return msgspec.convert({"backend": backend, "window_ms": 50} | more, Hardware)


def tones(amplitude=0.5):
    since_s = np.maximum(np.arange(1600) / RATE_HZ - BLOW_S, 0)
    return amplitude * np.sin(2 * np.pi * TONES_HZ[:, None] * since_s) * np.exp(-30 * since_s)


def listen(host, recorder, seconds=0.2):
    until_ns, captures = host.now_ns() + seconds * 1e9, []
    while host.now_ns() < until_ns:
        settled_ns = recorder.settled_ns
        captures += (new := recorder.poll())
        assert all(capture.blow_ns >= settled_ns - 1e4 for capture in new)
    return captures


def check_capture(capture, start_ns, lead_s=0.005, timing_s=3e-4):
    assert capture.fault is None
    assert abs(capture.blow_ns - start_ns - BLOW_S * 1e9) < timing_s * 1e9
    assert capture.samples.shape[1] == pytest.approx((lead_s + 0.05) * capture.sample_rate_hz, abs=1)
    found_hz = np.abs(np.fft.rfft(capture.samples, round(capture.sample_rate_hz))).argmax(axis=1)
    np.testing.assert_allclose(found_hz, TONES_HZ[: len(found_hz)], atol=2)
    np.testing.assert_allclose(np.abs(capture.samples).max(axis=1), 0.49, atol=0.04)
    onset_s = np.argmax(np.abs(capture.samples[-1]) > 0.1) / capture.sample_rate_hz
    assert onset_s == pytest.approx(lead_s, abs=6e-4)


@pytest.mark.parametrize("trigger", TRIGGERS)
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_blow_is_captured_once_in_spite_of_bounce(backend, trigger):
    host = MockHost(backend)
    library = "RPi.GPIO" if trigger == "RPi.GPIO" else "gpiod"
    with closing(Recorder(host, settings(backend, trigger=TRIGGERS[trigger], gpio_library=library))) as recorder:
        assert listen(host, recorder, 0.05) == []
        start_ns = host.bench.strike(tones(), RATE_HZ, edges_s=(BLOW_S, BLOW_S + 0.001, BLOW_S + 0.06))
        (capture,) = listen(host, recorder)
        assert recorder.settled_ns > capture.blow_ns
    check_capture(capture, start_ns)
    assert (capture.timing_error_s == 0) == (backend in ("alsa", "mcc172"))
    assert not host.pins.claimed


@pytest.mark.parametrize("backend", BACKENDS)
def test_fewer_channels_and_a_blow_past_full_scale(backend):
    host = MockHost(backend)
    with closing(Recorder(host, settings(backend, channels=3))) as recorder:
        host.bench.strike(tones() * [[1], [1], [3], [1], [1], [1], [1], [1]], RATE_HZ)
        (capture,) = listen(host, recorder)
    assert len(capture.samples) == 3
    assert capture.fault.startswith("clipped: channel 2")
    assert (capture.fault_code, capture.fault_channel) == ("clipped", 2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_unplugged_device_is_an_error_and_can_be_opened_again(backend):
    host = MockHost(backend)
    with closing(Recorder(host, settings(backend))) as recorder:
        host.plug(False)
        with pytest.raises(HardwareError):
            recorder.poll()
    with pytest.raises(HardwareError):
        Recorder(host, settings(backend))
    host.plug(True)
    with closing(Recorder(host, settings(backend))) as recorder:
        host.bench.strike(tones(), RATE_HZ)
        assert len(listen(host, recorder)) == 1


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stall_never_passes_for_a_clean_hit(backend):
    host = MockHost(backend)
    with closing(Recorder(host, settings(backend, trigger={"kind": "gpio"}))) as recorder:
        host.bench.strike(tones(), RATE_HZ, edges_s=(BLOW_S,))
        listen(host, recorder, 0.055)
        host.sleep(5)
        try:
            (capture,) = listen(host, recorder)
        except HardwareError as error:
            assert "lost samples" in str(error)
        else:
            assert capture.timing_error_s > 1e-3 or capture.fault.startswith("lost samples")


def test_the_mcc_172_reaches_its_top_rate_on_all_channels_in_finite_scans():
    with pytest.raises(msgspec.ValidationError, match="307200"):
        settings("mcc172", sample_rate_hz=51_200)
    host = MockHost("mcc172")
    with closing(Recorder(host, settings("mcc172", sample_rate_hz=51_200, trigger={"kind": "terminal"}))) as recorder:
        for _ in range(2):
            start_ns = host.bench.strike(tones(), RATE_HZ, edges_s=(BLOW_S,))
            (capture,) = listen(host, recorder, 0.4)
            check_capture(capture, start_ns, lead_s=39 / 51_200, timing_s=0.006)
    assert [board.iepe for board in host.daqhats.boards] == [[1, 1]] * 4


@pytest.mark.parametrize("backend", BACKENDS)
def test_inputs_are_recorded_in_the_order_listed(backend):
    host, inputs, waveforms = MockHost(backend), [6, 0, 3], np.zeros_like(tones())
    waveforms[inputs] = tones()[:3]
    with closing(Recorder(host, settings(backend, inputs=inputs, trigger={"kind": "level", "channel": 2}))) as recorder:
        start_ns = host.bench.strike(waveforms, RATE_HZ)
        (capture,) = listen(host, recorder)
    assert len(capture.samples) == 3
    check_capture(capture, start_ns)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"inputs": []}, "length >= 1"),
        ({"inputs": [1, 1]}, "twice"),
        ({"inputs": [8]}, "0 to 7"),
        ({"channels": 9}, "0 to 7"),
        ({"inputs": [0, 2], "channels": 3}, "remove `channels`"),
        ({"inputs": [0, 2], "trigger": {"kind": "level", "channel": 2}}, "counts channels"),
    ],
)
def test_bad_inputs_are_refused(given, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        settings("ad7606", **given)
