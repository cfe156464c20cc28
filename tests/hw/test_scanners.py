import os
from contextlib import closing
from pathlib import Path

import pytest

from hw.errors import HardwareError
from hw.mock.host import MockHost
from hw.scanners import UNREADABLE, KeyboardSettings, SerialSettings
from tests.support.processes import eventually

KEY_0, KEY_7, KEY_MINUS, KEY_A, KEY_ENTER, KEY_LEFTSHIFT, KEY_F1 = 11, 8, 12, 30, 28, 42, 59


def presses(*codes):
    return [(1, code, value) for code in codes for value in (1, 0)]


@pytest.fixture
def keyboard():
    host = MockHost("alsa")
    with closing(KeyboardSettings(device=Path("/dev/input/event0")).open(host)) as scanner:
        yield host.evdev, scanner


def test_a_keyboard_scanner_is_grabbed_and_keeps_case_and_zeros(keyboard):
    device, scanner = keyboard
    device.send((1, KEY_LEFTSHIFT, 1), *presses(KEY_A), (1, KEY_LEFTSHIFT, 0))
    device.send(*presses(KEY_A, KEY_MINUS, KEY_0, KEY_0, KEY_7, KEY_ENTER))
    assert eventually(scanner.read) == ["Aa-007"]
    assert device.grabbed


@pytest.mark.parametrize(
    "events", [presses(KEY_7), presses(KEY_7, KEY_F1, KEY_ENTER), [(0, 3, 0), *presses(KEY_7, KEY_ENTER)]]
)
def test_a_code_that_is_cut_short_or_garbled_is_marked_and_does_not_leak(keyboard, events):
    device, scanner = keyboard
    device.send(*events)
    assert UNREADABLE in eventually(scanner.read)[0]
    device.send(*presses(KEY_0, KEY_ENTER))
    assert eventually(scanner.read) == ["0"]


def test_a_serial_reader_through_real_pyserial():
    reader, port = os.openpty()
    with closing(SerialSettings(device=Path(os.ttyname(port))).open(MockHost("alsa"))) as scanner:
        os.write(reader, b"\x02007\r\n\x03")
        assert eventually(scanner.read) == ["007"]
        os.close(reader)
        with pytest.raises(HardwareError, match="Scanner /dev/pts"):
            eventually(scanner.read)
    os.close(port)
