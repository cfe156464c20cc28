from contextlib import closing

import numpy as np
import pytest

from hw.capture.recorder import Recorder
from hw.converters.crc import DATA_CRC, REGISTER_CRC
from hw.converters.spi import Spi
from hw.errors import HardwareError
from hw.mock.host import MockHost
from tests.hw.test_contract import listen, settings


def test_the_checksums_match_the_known_vectors():
    assert DATA_CRC.of(np.frombuffer(b"123456789", np.uint8)[None]) == [0x20FE]
    assert REGISTER_CRC.of(np.array([[0x6F, 0]], np.uint8)) == [0x36]


@pytest.mark.parametrize("backend", ["ad7606", "ad7606b", "ad7606c", "mcp3208", "mcp3008"])
def test_a_bus_with_no_chip_on_it_is_noticed(backend):
    with pytest.raises(HardwareError, match=r"spidev0\.0"):
        settings(backend).open(MockHost("nothing"))


@pytest.mark.parametrize(
    ("fitted", "configured"), [("ad7606c", "ad7606b"), ("ad7606", "ad7606c"), ("mcp3008", "mcp3208")]
)
def test_the_wrong_chip_is_noticed(fitted, configured):
    host = MockHost(fitted)
    host.bench.noise = 0.02
    with pytest.raises(HardwareError):
        settings(configured).open(host)


def test_a_flipped_bit_fails_the_crc_and_the_range_is_set():
    host = MockHost("ad7606c")
    adc = settings("ad7606c", range_v=10).open(host)
    assert [host.spidev.chip.registers[address] for address in range(3, 7)] == [0x33] * 4
    host.spidev.chip.bits_to_corrupt = 1
    with pytest.raises(HardwareError, match="CRC"):
        adc.read()


def test_the_emulated_kernel_enforces_its_limits():
    host = MockHost("ad7606")
    host.spidev.buffer_bytes = 4096
    spi = Spi(host, settings("ad7606"), 2, 12_500_000)
    assert spi.exchange(*[bytes(16)] * 32).shape == (32, 16)
    with pytest.raises(HardwareError, match="Message too long"):
        spi.exchange(*[bytes(16)] * 33)
    host.spidev.buffer_bytes = 2**20
    assert len(spi.exchange(*[bytes(16)] * 511)) == 511
    with pytest.raises(HardwareError):
        spi.exchange(*[bytes(16)] * 512)


@pytest.mark.parametrize(
    ("buffer_bytes", "stall_ns", "least_s", "most_s"),
    [(65536, 0, 1e-6, 4e-6), (4096, 0, 5e-6, 1e-5), (65536, 5e5, 2e-5, 1e-4)],
)
def test_gaps_between_messages_show_as_timing_error(buffer_bytes, stall_ns, least_s, most_s):
    host = MockHost("ad7606")
    host.spidev.buffer_bytes, host.spidev.stall_ns = buffer_bytes, stall_ns
    with closing(Recorder(host, settings("ad7606", trigger={"kind": "gpio"}))) as recorder:
        tone = 0.5 * np.sin(2 * np.pi * 6000 * np.arange(8000) / 1e5)
        host.bench.strike(tone[None], 1e5, edges_s=(0.01,))
        (capture,) = listen(host, recorder)
    assert least_s < capture.timing_error_s < most_s
    # Joined end to end, the same samples would put the tone off pitch and smear it.
    assert np.abs(np.fft.rfft(capture.samples[0], round(capture.sample_rate_hz))).argmax() == pytest.approx(6000, abs=2)


def test_rpi_gpio_on_a_new_kernel_says_what_to_do():
    host = MockHost("ad7606")
    host.libraries["RPi.GPIO"].edge_detection_works = False
    with pytest.raises(HardwareError, match="gpio_library: gpiod"):
        Recorder(host, settings("ad7606", trigger={"kind": "gpio"}, gpio_library="RPi.GPIO"))


def test_gaps_between_short_messages_give_a_tone_no_false_neighbours():
    host = MockHost("ad7606")
    host.spidev.pi_5_timing, host.spidev.buffer_bytes = True, 4096
    with closing(Recorder(host, settings("ad7606", channels=1, trigger={"kind": "gpio"}))) as recorder:
        host.bench.strike(0.5 * np.sin(2 * np.pi * 700 * np.arange(8000) / 1e5)[None], 1e5, edges_s=(0.01,))
        (capture,) = listen(host, recorder)
    spectrum = np.abs(np.fft.rfft(capture.samples[0] * np.hanning(capture.samples.shape[1])))
    far = np.abs(np.arange(len(spectrum)) - spectrum.argmax()) > 5
    assert spectrum[far].max() < 0.03 * spectrum.max()  # empty gaps give 0.09
