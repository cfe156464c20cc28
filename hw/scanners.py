"""Barcode and RFID readers, as USB keyboards or on serial ports, and USB number pads."""

import re
import select
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from hw.errors import reported
from hw.host import Host
from hw.settings import Settings

UNREADABLE = "\N{REPLACEMENT CHARACTER}"
WAIT_S = 0.1  # short, so that the reading thread stops promptly
# A reader sends a whole code in a burst. What is left hanging must never start the next one.
MAX_PAUSE_S = 0.5
MAX_CHARACTERS = 1024  # far over any ID, so it only stops a reader that never ends its code
REMEDY = "Check its cable and path, and that the user is in the input or dialout group."
# Linux key codes on a US layout: the first code of each run of keys, plain and shifted.
_KEY_ROWS = {
    2: ("1234567890-=", "!@#$%^&*()_+"),
    15: ("\tqwertyuiop[]\n", "\tQWERTYUIOP{}\n"),
    30: ("asdfghjkl;'`", 'ASDFGHJKL:"~'),
    43: ("\\zxcvbnm,./", "|ZXCVBNM<>?"),
    57: (" ", " "),
    71: ("789-456+1230.", "789-456+1230."),
    96: ("\n", "\n"),
}
KEYS = {first + i: pair for first, row in _KEY_ROWS.items() for i, pair in enumerate(zip(*row, strict=True))}
SHIFT_KEYS, CAPS_LOCK, NUM_LOCK = (42, 54), 58, 69  # as in linux/input-event-codes.h, like the next line
EV_SYN, EV_KEY, SYN_DROPPED = 0, 1, 3
BACKSPACE = "\b"
# A number pad's own keys. Its digits have other codes than those of the top row, which scanners send.
PAD_KEYS = {14: BACKSPACE, 55: "*", 98: "/"} | {code: KEYS[code][0] for code in (*range(71, 84), 96)}


@dataclass(frozen=True)
class Keyed:
    """A key that a person pressed on the number pad. It is UNREADABLE if keys may have been missed."""

    key: str


class KeyboardSettings(Settings, frozen=True, kw_only=True, tag_field="kind", tag="keyboard"):
    device: Path

    def open(self, host: Host) -> "Scanner":
        return _Keyboard(host, self.device, scans=True, has_pad=False)


class KeypadSettings(Settings, frozen=True, kw_only=True):
    device: Path

    def open(self, host: Host, scans: bool = False) -> "Scanner":
        """Open the pad. If the same device `scans`, only the pad's own keys are taken to be a person's."""
        return _Keyboard(host, self.device, scans, has_pad=True)


class SerialSettings(Settings, frozen=True, kw_only=True, tag_field="kind", tag="serial"):
    device: Path
    baud: Annotated[int, msgspec.Meta(ge=300, le=4_000_000)] = 9600

    def open(self, host: Host) -> "Scanner":
        return _Serial(host, self)


class Scanner(ABC):
    def __init__(self, name: str) -> None:
        self._name = name
        self._keyed: list[Keyed] = []
        self._partial, self._heard_s = "", 0.0

    def read(self) -> list[str | Keyed]:
        """The keys pressed and codes ended in a short wait. A code that was garbled or cut short holds UNREADABLE."""
        with reported(self._name, REMEDY):
            text = self._receive()
        if text:
            self._heard_s = time.monotonic()
        *codes, self._partial = re.split("[\r\n\t\x02\x03]", self._partial + text)  # RFID readers frame with STX, ETX
        if self._partial and (time.monotonic() - self._heard_s > MAX_PAUSE_S or len(self._partial) > MAX_CHARACTERS):
            codes.append(self._partial + UNREADABLE)
            self._partial = ""
        # Keys go first, so that none that was pressed before a scan can count for the new block.
        keyed, self._keyed = self._keyed, []
        return [*keyed, *(code.strip() for code in codes if code.strip())]

    @abstractmethod
    def _receive(self) -> str: ...

    @abstractmethod
    def close(self) -> None: ...


class _Keyboard(Scanner):
    def __init__(self, host: Host, device: Path, scans: bool, has_pad: bool) -> None:
        super().__init__(f"{'Scanner' if scans else 'Number pad'} {device}")
        self._scans, self._has_pad = scans, has_pad
        self._shifts: set[int] = set()
        self._caps_lock = False
        with reported(self._name, REMEDY):
            self._device = host.library("evdev").InputDevice(str(device))
            self._device.grab()  # or each code would also be typed at the login prompt

    def _receive(self) -> str:
        ready = select.select([self._device], [], [], WAIT_S)[0]
        scanned = ""
        for event in ready and self._device.read():
            if not (character := self._typed(event.type, event.code, event.value)):
                continue
            on_pad = self._has_pad and event.type == EV_KEY and event.code in PAD_KEYS
            if on_pad or not self._scans or (self._has_pad and event.type == EV_SYN):
                self._keyed.append(Keyed(PAD_KEYS[event.code] if on_pad else character))
            if self._scans and not on_pad:
                scanned += character
        return scanned

    def _typed(self, kind: int, code: int, value: int) -> str:
        if (kind, code) == (EV_SYN, SYN_DROPPED):
            return UNREADABLE
        if kind == EV_KEY and code in SHIFT_KEYS:
            self._shifts = self._shifts | {code} if value else self._shifts - {code}
        elif (kind, code, value) == (EV_KEY, CAPS_LOCK, 1):
            self._caps_lock = not self._caps_lock
        elif (kind, value) == (EV_KEY, 1) and code != NUM_LOCK:
            character = KEYS[code][bool(self._shifts)] if code in KEYS else UNREADABLE
            return character.swapcase() if self._caps_lock else character
        return ""

    def close(self) -> None:
        self._device.close()


class _Serial(Scanner):
    def __init__(self, host: Host, settings: SerialSettings) -> None:
        super().__init__(f"Scanner {settings.device}")
        with reported(self._name, REMEDY):
            self._port = host.library("serial").Serial(str(settings.device), settings.baud, timeout=WAIT_S)

    def _receive(self) -> str:
        return self._port.read(max(1, self._port.in_waiting)).decode("ascii", "replace")

    def close(self) -> None:
        self._port.close()
