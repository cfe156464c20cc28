"""python-evdev over a scanner that acts as a USB keyboard."""

import errno
import os
import socket
from types import SimpleNamespace


class Evdev:
    """Stands for both the evdev module and its one device. Any further device goes in `others`, by its path."""

    def __init__(self) -> None:
        self.present, self.grabbed = True, False
        self.others: dict[str, Evdev] = {}
        self._pipe: tuple[socket.socket, socket.socket] | None = None

    def InputDevice(self, path: str) -> "Evdev":
        if path in self.others:
            return self.others[path].InputDevice(path)
        if not self.present:
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        self._pipe = socket.socketpair()
        return self

    def send(self, *events: tuple[int, int, int]) -> None:
        """Deliver events, each a type, a code and a value, as the kernel reports them."""
        assert self._pipe, "the device is not open"
        self._pipe[1].send(b"".join(map(bytes, events)))

    def unplug(self) -> None:
        self.present = False
        self.send((0, 0, 0))

    def grab(self) -> None:
        self.grabbed = True

    def fileno(self) -> int:
        return self._pipe[0].fileno() if self._pipe else -1

    def read(self) -> list[SimpleNamespace]:
        if not self.present:
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))
        raw = os.read(self.fileno(), 3 * 64)
        return [SimpleNamespace(type=raw[at], code=raw[at + 1], value=raw[at + 2]) for at in range(0, len(raw), 3)]

    def close(self) -> None:
        self.grabbed = False
        for end in self._pipe or ():
            end.close()
