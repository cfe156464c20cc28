import os
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from hw.capture.recorder import Recorder
from hw.converters.alsa import Alsa
from hw.errors import HardwareError
from hw.mock.host import MockHost
from tests.hw.test_contract import listen, settings

CAPTURE = """
import sys, numpy
from hw.converters.alsa import AlsaSettings
from hw.host import Host
from hw.capture.recorder import Recorder
recorder = Recorder(Host(), AlsaSettings(device="tape", window_ms=50))
numpy.save(sys.argv[1], next(capture for _ in range(160) for capture in recorder.poll()).samples)
"""


def test_real_libasound_delivers_the_window_bit_for_bit(tmp_path):
    codes = np.random.default_rng(0).integers(-1000, 1000, (96_000, 8)) << 8
    codes[50_000, 0] = 2**30
    codes.astype("<i4").tofile(tmp_path / "tape.raw")
    (tmp_path / "asound.conf").write_text(
        "pcm.nothing { type null }\n"
        f'pcm.tape {{ type file; slave.pcm nothing; file "/dev/null"; infile "{tmp_path}/tape.raw"; format raw }}'
    )
    environment = os.environ | {"ALSA_CONFIG_PATH": str(tmp_path / "asound.conf")}
    subprocess.run([sys.executable, "-c", CAPTURE, tmp_path / "hit.npy"], env=environment, check=True)
    samples = np.load(tmp_path / "hit.npy")
    lead = samples[0].argmax()
    assert lead == pytest.approx(960, abs=2)
    np.testing.assert_array_equal(samples.T * 2**31, codes[50_000 - lead :][: 960 + 9600])


def test_capture_keeps_up_when_other_threads_delay_every_read(monkeypatch):
    host, read = MockHost("alsa"), Alsa.read
    monkeypatch.setattr(Alsa, "read", lambda card: host.sleep(0.001) or read(card))
    with closing(Recorder(host, settings("alsa", sample_rate_hz=8000))) as recorder:
        for _ in range(20):
            listen(host, recorder, 0.05)
            assert host.now_ns() - recorder.settled_ns < 40e6


def test_a_rate_that_the_card_swaps_silently_is_refused():
    with pytest.raises(HardwareError, match="96000 Hz"):
        settings("alsa", sample_rate_hz=100_000).open(MockHost("alsa"))


def test_a_missing_board_is_noticed_though_the_card_records():
    host = MockHost("alsa")
    host.alsa.board_fitted = False
    with pytest.raises(HardwareError, match="constant samples"):
        settings("alsa", sample_rate_hz=8000).open(host)
