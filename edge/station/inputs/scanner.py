"""Reads a scanner or a number pad on a thread of its own, and opens it again when it fails."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge.runtime.threads import Thread
from edge.station.config import IdSettings
from hw.errors import HardwareError
from hw.host import Host
from hw.scanners import UNREADABLE, Keyed, Scanner
from models.impact.reasons import Reason

log = logging.getLogger(__name__)
REOPEN_AFTER_S = 1.0


@dataclass(frozen=True)
class Scanned:
    """A code that was read, or None when the scanner has been lost."""

    code: str | None


@dataclass(frozen=True)
class Device:
    """A scanner, a number pad or both in one. `on_loss` is what the station must hear when it fails."""

    path: Path
    open: Callable[[], Scanner]
    on_loss: tuple[Scanned | Keyed, ...]


def devices_of(host: Host, ids: IdSettings) -> list[Device]:
    scanner, pad = ids.scanner, ids.keypad
    if scanner and pad and scanner.device.resolve() == pad.device.resolve():  # it can be grabbed only once
        return [Device(pad.device, partial(pad.open, host, scans=True), (Keyed(UNREADABLE), Scanned(None)))]
    parts = (scanner, Scanned(None)), (pad, Keyed(UNREADABLE))
    return [Device(part.device, partial(part.open, host), (loss,)) for part, loss in parts if part]


class ScannerReader:
    def __init__(self, device: Device, deliver: Callable[[Scanned | Keyed], None]) -> None:
        self._device, self._deliver = device, deliver
        self.fault: Reason | None = None
        scanner = device.open()  # here, so that a missing scanner stops the start
        self.thread = Thread("scanner", lambda stopping: self._scan(scanner, stopping))
        self.close = self.thread.close

    def _scan(self, scanner: Scanner | None, stopping: threading.Event) -> None:
        while scanner or not stopping.is_set():
            try:
                with closing(scanner := scanner or self._device.open()):
                    while not stopping.is_set():
                        codes = scanner.read()
                        self.fault = None
                        for code in codes:
                            self._deliver(code if isinstance(code, Keyed) else Scanned(code))
            except HardwareError as error:
                self.fault = Reason("scanner", str(error))
            except Exception as error:  # whatever a driver raises, the thread must outlive it
                log.exception("The scanner failed.")
                text = f"The scanner failed on an unexpected {type(error).__name__}: {error}. Please report it."
                self.fault = Reason("scanner", text)
            if scanner and not stopping.is_set():
                for loss in self._device.on_loss:
                    self._deliver(loss)
            scanner = None
            stopping.wait(REOPEN_AFTER_S)
