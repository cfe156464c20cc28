"""WAV, AIFF and FLAC. Tapstone's own WAV files say in their comment how the hit was taken."""

import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import soundfile

from models.files.decoded_audio import decode_audio, read_memo
from models.files.limits import require_small_enough
from models.files.signal_file import Rate, SignalFile, cut_short
from models.impact.hit import Hit
from models.impact.reasons import recorded_fault, text_of

MARK = 'tapstone {"'
# A recorder that writes to a pipe cannot go back, and leaves a length of about this or more.
UNKNOWN_LENGTH = 0x7FFF0000
UNKNOWN_FRAMES = (0, 2**63 - 1)  # what libsndfile reports for a WAV and a FLAC file whose length was left at zero


class _Provenance(msgspec.Struct):
    sample_rate_hz: float
    timing_error_s: float
    recorder_fault: str | None
    simulated: bool
    version: Literal[1] = 1


def write_hit(path: Path, hit: Hit) -> None:
    provenance = _Provenance(hit.sample_rate_hz, hit.timing_error_s, text_of(hit.recorder_fault), hit.simulated)
    with soundfile.SoundFile(path, "w", round(hit.sample_rate_hz), hit.channels, "FLOAT") as file:
        file.comment = "tapstone " + msgspec.json.encode(provenance).decode()
        file.write(hit.samples.T)


def read_audio(path: Path) -> SignalFile:
    with soundfile.SoundFile(path) as file:
        if file.format in ("MP3", "OGG"):  # a memo that was only renamed
            return read_memo(path)
        if file.frames in UNKNOWN_FRAMES:
            return decode_audio(path)
        require_small_enough(file.frames * file.channels)
        # libsndfile reads what there is of a short file, and only its log says so.
        short = re.search(r"^ ?(?:data|SSND) : (\d+) \(should be (\d+)\)", file.extra_info, re.MULTILINE)
        if short and int(short[2]) < int(short[1]) < UNKNOWN_LENGTH:
            raise cut_short(f"it has {short[2]} of {short[1]} bytes")
        samples = np.ascontiguousarray(file.read(dtype="float32", always_2d=True).T)
        if samples.shape[1] < file.frames:
            raise cut_short(f"it has {samples.shape[1]} of {file.frames} frames")
        header = Rate("its header", file.samplerate)
        if not file.comment.startswith(MARK):
            return SignalFile(samples, [header])
        details = msgspec.structs.asdict(msgspec.json.decode(file.comment.removeprefix("tapstone "), type=_Provenance))
    del details["version"]
    details["recorder_fault"] = recorded_fault(details["recorder_fault"])
    return SignalFile(samples, [Rate("its comment", details.pop("sample_rate_hz")), header], details=details)
