"""The scanner's thread."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from hw.errors import HardwareError
from hw.host import Host
from hw.scanners import KeyboardSettings, Scanner, SerialSettings

log = logging.getLogger(__name__)
REOPEN_AFTER_S = 1.0


@dataclass(frozen=True)
class Scanned:
    """With no code, the scanner has been lost."""

    code: str | None


class ScannerReader:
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
        while scanner or not self._closing.is_set():
            try:
                with closing(scanner := scanner or self._settings.open(self._host)):
                    while not self._closing.is_set():
                        codes = scanner.read()
                        self.fault = None
                        for code in codes:
                            self._deliver(Scanned(code))
            except HardwareError as error:
                self.fault = str(error)
            except Exception as error:  # whatever a driver raises, the thread must outlive it
                log.exception("The scanner failed.")
                self.fault = f"The scanner failed on an unexpected {type(error).__name__}: {error}. Please report it."
            if scanner and not self._closing.is_set():
                self._deliver(Scanned(None))
            scanner = None
            self._closing.wait(REOPEN_AFTER_S)
