"""Tells systemd that a service is ready, alive or stopping. Outside systemd it does nothing."""

import os
import socket
import time
from contextlib import suppress


class Notifier:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 4e6
        self._fed_s = 0.0

    def send(self, state: str) -> None:
        if not self._address:
            return
        abstract = self._address.startswith("@")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + self._address[1:] if abstract else self._address)

    def feed_watchdog(self) -> None:
        if self._interval_s and time.monotonic() - self._fed_s > self._interval_s:
            self._fed_s = time.monotonic()
            self.send("WATCHDOG=1")
