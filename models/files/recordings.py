"""Reads a recording of any kind that Tapstone knows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.errors import InputError
from models.files import arrays, audio, delimited, instruments
from models.files.blows import split_into_hits
from models.files.limits import MAX_FILE_BYTES, require_few_channels, require_small_enough
from models.files.signal_file import SignalFile, Unreadable
from models.impact.hit import Hit


@dataclass(frozen=True)
class Hints:
    """What the user says about a recording. A sample rate that the file itself states comes first."""

    hammer_channel: int | None = None
    sample_rate_hz: float | None = None
    variables: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise InputError(f"A sample rate of {self.sample_rate_hz} is not possible. Give it in hertz.")


@dataclass(frozen=True)
class Recording:
    """A file that has been read. `whole` has all of it, which may be several blows."""

    whole: Hit
    channel_names: list[str]
    states_its_rate: bool

    def hits(self) -> list[Hit]:
        return [hit for _, hit in split_into_hits(self.whole)]


READERS: dict[str, Callable[[Path, Hints], SignalFile]] = {
    **dict.fromkeys([".wav", ".flac"], lambda path, _: audio.read_audio(path)),
    **dict.fromkeys([".npy", ".npz"], lambda path, hints: arrays.read_numpy(path, hints.variables)),
    ".mat": lambda path, hints: arrays.read_mat(path, hints.variables),
    **dict.fromkeys(
        [".csv", ".tsv", ".txt", ".dat", ".asc"],
        lambda path, hints: delimited.read_delimited(path, hints.sample_rate_hz),
    ),
    ".lvm": lambda path, _: instruments.read_lvm(path),
    ".tdms": lambda path, _: instruments.read_tdms(path),
    **dict.fromkeys([".uff", ".unv", ".uff58"], lambda path, _: instruments.read_uff(path)),
}


def read_recording(path: Path, hints: Hints) -> Recording:
    try:
        return _checked(_read(path, hints), hints)
    except Unreadable as error:
        raise InputError(f"{path} {error}.") from error


def _read(path: Path, hints: Hints) -> SignalFile:
    size, reader = path.stat().st_size, READERS.get(path.suffix.lower())
    if not reader or not path.is_file():
        raise Unreadable(f"is not a kind of recording that Tapstone reads. The kinds are {' '.join(READERS)}")
    if size > MAX_FILE_BYTES:
        raise Unreadable(f"is over the limit of {MAX_FILE_BYTES >> 20} MiB. Export a shorter stretch")
    try:
        with np.errstate(over="ignore"):  # a scope's overflow mark becomes infinity, and the hit is refused
            return reader(path, hints)
    except (Unreadable, InputError, ModuleNotFoundError, PermissionError):
        raise
    except MemoryError as error:
        raise Unreadable("needs more memory than there is, or is damaged. Export a shorter stretch") from error
    except Exception as error:  # each library fails in its own way on a damaged file
        raise Unreadable(f"is damaged or cut short ({error}). Copy or export it again") from error


def _checked(file: SignalFile, hints: Hints) -> Recording:
    if not file.samples.size:
        raise Unreadable("holds no samples. Record or export it again")
    require_small_enough(file.samples.size)
    channels, hammer = len(file.samples), hints.hammer_channel
    require_few_channels(channels)
    if hammer is not None and (hammer >= channels or channels == 1):
        raise Unreadable(
            f"has {channels} channels, too few for a sensor and a hammer on channel {hammer}. Count from 0"
        )
    if not (rate_hz := file.sample_rate_hz or hints.sample_rate_hz) or not 0 < rate_hz < math.inf:
        raise Unreadable(
            "does not state its sample rate. Give it with --sample-rate, or in a manifest's sample_rate_hz column"
        )
    return Recording(Hit(file.samples, rate_hz, hammer, **file.details), file.names, bool(file.sample_rate_hz))
