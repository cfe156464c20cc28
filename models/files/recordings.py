"""Reads a recording of any kind that Tapstone knows."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.errors import InputError
from models.files import arrays, audio, decoded_audio, delimited, instruments
from models.files.blows import split_into_hits
from models.files.limits import MAX_FILE_BYTES, require_few_channels, require_small_enough
from models.files.rates import agreed_rate
from models.files.signal_file import Rate, SignalFile, Unreadable
from models.impact.checks.refusals import refusal_of
from models.impact.hit import Hit
from models.impact.pick import NO_PICK, Pick
from models.impact.reasons import refusal


@dataclass(frozen=True)
class Hints:
    """What the user says about a recording. `hammer_channel` counts among the `channels` picked, if any are.

    `usual` is what a model was trained on. It stands in where the user picks nothing.
    """

    hammer_channel: int | None = None
    sample_rate_hz: float | None = None
    variables: tuple[str, ...] = ()
    channels: tuple[int, ...] = ()
    manifest_rate_hz: float | None = None
    usual: Pick = NO_PICK

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise InputError(f"A sample rate of {self.sample_rate_hz} is not possible. Give it in hertz.")


def parse_channels(text: str) -> tuple[int, ...]:
    """Read a list of channels such as `0,2,3` or `0 2 3`."""
    words = re.findall(r"[^\s,;]+", text.removesuffix(".0"))  # a spreadsheet may write 1 as 1.0
    channels = tuple(int(word) for word in words if re.fullmatch("[0-9]{1,3}", word))
    if not words or len(set(channels)) < len(words):
        raise InputError(f"{text!r} is no list of channels. Give each once, counting from 0, such as `0 2 3`.")
    return channels


@dataclass(frozen=True)
class Recording:
    """A file that has been read. `whole` has the picked channels of all of it, which may be several blows."""

    whole: Hit
    channel_names: list[str]
    rate: Rate
    starts: list[int]
    over_range: NDArray[np.bool_] | None

    def blows(self) -> list[tuple[int, Hit]]:
        """Each hit, with its first frame in `whole`."""
        blows = []
        for start, end in pairwise([*self.starts, self.whole.frames]):
            record = replace(self.whole, samples=self.whole.samples[:, start:end])
            blows += [(start + at, self._marked(start + at, hit)) for at, hit in split_into_hits(record)]
        return blows

    def hits(self) -> list[Hit]:
        return [hit for _, hit in self.blows()]

    def dead_channel_advice(self) -> str | None:
        """How to leave out a channel that is dead in every hit, if there is one."""
        dead = {each.channel if each and each.code == "dead_sensor" else None for each in map(refusal_of, self.hits())}
        if len(dead) > 1 or None in dead:
            return None
        picked = self.whole.pick.channels or range(self.whole.channels)
        rest = ",".join(str(number) for place, number in enumerate(picked) if place not in dead)
        return f"If the dead channel is unused, pick the others with --channels {rest} or a channels column."

    def caution(self) -> str | None:
        """A warning, if a lossy codec has cut the band, or if the unit of the times had to be assumed."""
        if self.whole.codec_band_hz < math.inf:
            return (
                f"Lossy compression has removed the sound above about {self.whole.codec_band_hz / 1000:.0f} kHz, so "
                "only the band below that is used. To keep it all, record as WAV or set the recorder to lossless."
            )
        if self.rate.unit_is_known:
            return None
        return (
            f"The times have no unit. They are read as seconds, at {self.rate.hz:.7g} Hz, since in milliseconds the "
            f"rate would be {self.rate.hz / 1000:.4g} MHz. If it is, give it with --sample-rate."
        )

    def _marked(self, start: int, hit: Hit) -> Hit:
        if self.over_range is None or not (over := self.over_range[:, start : start + hit.frames].any(axis=1)).any():
            return hit
        fault = refusal("clipped", "went over its range; strike more gently or lower its gain", int(over.argmax()))
        return replace(hit, recorder_fault=fault)


READERS: dict[str, Callable[[Path, Hints], SignalFile]] = {
    **dict.fromkeys([".wav", ".flac", ".aiff", ".aif", ".aifc"], lambda path, _: audio.read_audio(path)),
    **dict.fromkeys([".m4a", ".aac", ".mp3", ".ogg", ".oga", ".opus"], lambda path, _: decoded_audio.read_memo(path)),
    **dict.fromkeys(
        [".npy", ".npz"], lambda path, hints: arrays.read_numpy(path, hints.variables, hints.usual.variables)
    ),
    ".mat": lambda path, hints: arrays.read_mat(path, hints.variables, hints.usual.variables),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat", ".asc"], lambda path, _: delimited.read_delimited(path)),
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
        with np.errstate(
            over="ignore", invalid="ignore"
        ):  # a scope's overflow mark becomes infinity, and the hit is refused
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
    require_few_channels(held := len(file.samples))
    chosen = hints.channels or hints.usual.channels_among(held)
    picked = list(chosen or range(held))
    if max(picked) >= held:
        raise Unreadable(f"has {held} channels, so there is no channel {max(picked)} to pick. Count from 0")
    channels, hammer = len(picked), hints.hammer_channel
    if hammer is not None and (hammer >= channels or channels == 1):
        raise Unreadable(
            f"has {channels} channels{' picked' * bool(chosen)}, too few for a sensor and a hammer on "
            f"channel {hammer}. Count from 0{', among those picked' * bool(chosen)}"
        )
    given = {"the manifest": hints.manifest_rate_hz, "--sample-rate": hints.sample_rate_hz}
    rate = agreed_rate([*file.rates, *(Rate(source, hz) for source, hz in given.items() if hz)])
    pick = Pick(hints.variables, () if picked == list(range(held)) else chosen, held)
    whole = Hit(file.samples[picked] if chosen else file.samples, rate.hz, hammer, pick=pick, **file.details)
    names = [file.names[place] for place in picked] if file.names else []
    over_range = None if file.over_range is None else file.over_range[picked]
    return Recording(whole, names, rate, file.starts, over_range)
