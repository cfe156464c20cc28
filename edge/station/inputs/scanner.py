"""Reads the scanner on a thread of its own, and opens it again when it fails."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from edge.runtime.threads import Thread
from hw.errors import HardwareError
from hw.host import Host
from hw.scanners import KeyboardSettings, Scanner, SerialSettings
from models.impact.reasons import Reason

log = logging.getLogger(__name__)
REOPEN_AFTER_S = 1.0


@dataclass(frozen=True)
class Scanned:
    """A code that was read, or None when the scanner has been lost."""

    code: str | None


class ScannerReader:
    def __init__(
        self, host: Host, settings: KeyboardSettings | SerialSettings, deliver: Callable[[Scanned], None]
    ) -> None:
        self._host, self._settings, self._deliver = host, settings, deliver
        self.fault: Reason | None = None
        scanner = settings.open(host)  # here, so that a missing scanner stops the start
        self.thread = Thread("scanner", lambda stopping: self._scan(scanner, stopping))
        self.close = self.thread.close

    def _scan(self, scanner: Scanner | None, stopping: threading.Event) -> None:
        while scanner or not stopping.is_set():
            try:
                with closing(scanner := scanner or self._settings.open(self._host)):
                    while not stopping.is_set():
                        codes = scanner.read()
                        self.fault = None
                        for code in codes:
                            self._deliver(Scanned(code))
            except HardwareError as error:
                self.fault = Reason("scanner", str(error))
            except Exception as error:  # whatever a driver raises, the thread must outlive it
                log.exception("The scanner failed.")
                text = f"The scanner failed on an unexpected {type(error).__name__}: {error}. Please report it."
                self.fault = Reason("scanner", text)
            if scanner and not stopping.is_set():
                self._deliver(Scanned(None))
            scanner = None
            stopping.wait(REOPEN_AFTER_S)
