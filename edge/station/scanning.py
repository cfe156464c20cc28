"""The scanner's thread."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from hw.errors import HardwareError
from hw.host import Host
from hw.scanners import KeyboardSettings, Scanner, SerialSettings

REOPEN_AFTER_S = 1.0


@dataclass(frozen=True)
class Scanned:
    """With no code, the scanner has been lost."""

    code: str | None


class Scanning:
    def __init__(
        self, host: Host, settings: KeyboardSettings | SerialSettings, deliver: Callable[[Scanned], None]
    ) -> None:
        self._host, self._settings, self._deliver = host, settings, deliver
        self.fault: str | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._scan, args=(settings.open(host),), name="scanner", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _scan(self, scanner: Scanner | None) -> None:
        while not self._closing.is_set():
            try:
                scanner = scanner or self._settings.open(self._host)
                self.fault = None
                for code in scanner.read():
                    self._deliver(Scanned(code))
            except HardwareError as error:
                self.fault = str(error)
                if scanner:
                    self._deliver(Scanned(None))
                    scanner.close()
                scanner = None
                self._closing.wait(REOPEN_AFTER_S)
        if scanner:
            scanner.close()
