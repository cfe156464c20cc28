"""What goes wrong with devices."""

from collections.abc import Iterator
from contextlib import contextmanager


class HardwareError(Exception):
    """A device is missing, set up wrongly or lost. The text names it and the remedy."""


@contextmanager
def reported(device: str, remedy: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn the system's errors, and a library's own `kinds`, into a HardwareError."""
    caught: tuple[type[Exception], ...] = (OSError, *kinds)
    try:
        yield
    except caught as error:
        raise HardwareError(f"{device}: {error}. {remedy}") from error
