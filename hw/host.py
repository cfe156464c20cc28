"""The one seam between the drivers and the machine. `hw.mock.host` stands in for it."""

import ctypes
import fcntl
import glob
import importlib
import os
import time
from pathlib import Path
from typing import Any

from hw.errors import HardwareError

_LIBC = ctypes.CDLL(None)
TIMEX_BYTES, TIME_ERROR = 512, 5  # room for a struct timex, which changes nothing if it is all zeros


class Host:
    simulated = False

    def now_ns(self) -> int:
        """The monotonic time, which is also what the kernel stamps GPIO edges and sound frames with."""
        return time.monotonic_ns()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def library(self, name: str) -> Any:
        try:
            return importlib.import_module(name)
        except (ImportError, RuntimeError) as error:  # RPi.GPIO raises RuntimeError off a Pi
            raise HardwareError(
                f"The {name} library cannot be loaded: {error}. Install Tapstone with its `pi` extra."
            ) from error

    def ioctl(self, descriptor: int, request: int, argument: bytearray) -> None:
        fcntl.ioctl(descriptor, request, argument)

    def serial_number(self) -> str:
        """The Pi's serial number, which a cloned SD card does not copy. It is empty off a Pi."""
        path = Path("/proc/device-tree/serial-number")
        return path.read_text().rstrip("\0") if path.exists() else ""

    def clock_is_synchronised(self) -> bool:
        """Whether the kernel counts its clock as synchronised, whichever time service is running."""
        return 0 <= _LIBC.adjtimex(ctypes.create_string_buffer(TIMEX_BYTES)) < TIME_ERROR

    def unwritable_files(self, pattern: str) -> list[str]:
        """The matching files that cannot be opened with O_CREAT, as even root cannot another user's in /tmp."""
        refused = []
        for path in sorted(glob.glob(pattern)):  # noqa: PTH207
            try:
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666))
            except OSError:
                refused.append(path)
        return refused

    def spi_buffer_bytes(self) -> int:
        return int(Path("/sys/module/spidev/parameters/bufsiz").read_text())

    def gpio_chips(self) -> list[str]:
        return sorted(map(str, Path("/dev").glob("gpiochip*")))
