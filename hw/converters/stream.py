"""The contract of a converter: a stream of timed blocks of frames."""

from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

# A gap or a lag beyond this is no longer the jitter of a busy machine.
BREAK_NS = 50e6


class Frames(NamedTuple):
    """Evenly spaced frames. `codes` is shaped (frames, channels), and is zero at rest.

    `uncertainty_ns` is None where one clock paces all blocks, so that they join without a seam.
    Otherwise there are gaps between blocks, and it is how far off `first_ns` may be.
    """

    codes: NDArray[Any]
    full_scale: float
    first_ns: float
    period_ns: float
    uncertainty_ns: float | None = None
    follows_loss: bool = False

    @property
    def end_ns(self) -> float:
        return self.first_ns + len(self.codes) * self.period_ns


class Adc(Protocol):
    """Made open and running. Making one or reading from it raises HardwareError, and nothing else."""

    def read(self) -> Frames:
        """Wait for the next few milliseconds of signal."""

    def close(self) -> None: ...
