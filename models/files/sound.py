"""WAV and FLAC. Tapstone's own WAV files say in their comment how the hit was taken."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import soundfile

from models.errors import InputError
from models.impact.hit import Hit

MARK = "tapstone "


class _Provenance(msgspec.Struct):
    sample_rate_hz: float
    timing_error_s: float
    recorder_fault: str | None
    simulated: bool
    version: Literal[1] = 1


def write_hit(path: Path, hit: Hit) -> None:
    provenance = _Provenance(hit.sample_rate_hz, hit.timing_error_s, hit.recorder_fault, hit.simulated)
    with soundfile.SoundFile(path, "w", round(hit.sample_rate_hz), hit.channels, "FLOAT") as file:
        file.comment = MARK + msgspec.json.encode(provenance).decode()
        file.write(hit.samples.T)


def read_sound(path: Path) -> Hit:
    try:
        with soundfile.SoundFile(path) as file:
            samples = np.ascontiguousarray(file.read(dtype="float32", always_2d=True).T)
            rate_hz, comment = file.samplerate, file.comment
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read: {error.error_string} Record or copy it again.") from error
    if not comment.startswith(MARK):
        return Hit(samples, rate_hz)
    taken = msgspec.json.decode(comment.removeprefix(MARK), type=_Provenance)
    return Hit(samples, taken.sample_rate_hz, None, taken.timing_error_s, taken.recorder_fault, taken.simulated)
