"""Audio that FFmpeg decodes, through PyAV: phones' voice memos, and WAV or FLAC files that state no length."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from models.files.codec_band import codec_band_hz
from models.files.limits import require_small_enough
from models.files.signal_file import Rate, SignalFile, Unreadable, cut_short

# FFmpeg goes by a file's content, and some of its other formats are playlists that name files or addresses to open.
FORMATS = "mov,aac,mp3,ogg,wav,flac"
CODECS = ("aac", "alac", "flac", "mp3", "opus", "pcm_", "vorbis")
# A stated length may count the encoder's delay and padding. An MP3's counts one packet more at most.
SPARE_FRAMES, SPARE_MP3_FRAMES = 8192, 1152
TWIN_DIFFERENCE = 0.03  # rms, as a share of a channel: a lossy codec adds its own noise to each
LONGEST_OGG_PAGE_BYTES = 65_307


def read_memo(path: Path) -> SignalFile:
    """Read a voice memo. Phones often save one microphone as two equal channels, which are read as one."""
    file = decode_audio(path)
    first, *others = file.samples
    if len(others) != 1 or np.linalg.norm(first - others[0]) > TWIN_DIFFERENCE * np.linalg.norm(first):
        return file
    return replace(file, samples=file.samples[:1], over_range=None if file.over_range is None else file.over_range[:1])


def decode_audio(path: Path) -> SignalFile:
    """Decode a file's first audio track. FFmpeg drops the encoder's delay, where the file states it."""
    import av

    codecs = ",".join(name for name in av.codecs_available if name.startswith(CODECS))
    allowed = {"format_whitelist": FORMATS, "codec_whitelist": codecs, "protocol_whitelist": "none"}
    try:
        container = av.open(io.BytesIO(content := path.read_bytes()), "r", options=allowed, metadata_errors="ignore")
    except (av.FFmpegError, EOFError) as error:
        raise Unreadable("is damaged or cut short, or is not the audio that its name says. Copy it again") from error
    with container:
        if not container.streams.audio:
            raise Unreadable("has no sound track, or is cut short. Copy or export it again")
        if container.format.name == "ogg" and not _ends_with_whole_page(content):
            raise cut_short("its last page is not whole")
        stream = container.streams.audio[0]
        stream.codec_context.options = {"codec_whitelist": codecs, "err_detect": "crccheck+explode"}
        as_floats, packets, count, forms = av.AudioResampler("flt"), [], 0, set()
        for frame in container.decode(stream):
            require_small_enough(count := count + frame.samples * frame.layout.nb_channels)
            forms.add((frame.sample_rate, frame.layout.nb_channels))
            if len(forms) > 1:
                raise Unreadable("changes its sample rate or channels part way. Save each recording to its own file")
            packets += [each.to_ndarray().ravel() for each in as_floats.resample(frame)]
        if not count:
            raise Unreadable("holds no samples. Record or export it again")
        ((rate_hz, channels),) = forms
        stated, is_lossy = round(_stated_length_s(stream) * rate_hz), not stream.codec.lossless
        spare = SPARE_MP3_FRAMES if container.format.name == "mp3" else SPARE_FRAMES
    if count // channels + spare < stated:
        raise cut_short(f"it has {count // channels} of {stated} frames")
    samples = np.ascontiguousarray(np.concatenate(packets).reshape(-1, channels)[: stated or None].T)
    file = SignalFile(samples, [Rate("its header", rate_hz)])
    if not is_lossy:
        return file
    # A lossy codec turns flat tops into ripples about full scale. One sample alone may be a peak that was normalised.
    over = np.abs(samples) >= 1
    details = {"codec_band_hz": codec_band_hz(samples, rate_hz)}
    return replace(file, over_range=over & np.roll(over, 1, axis=1), details=details)


def _stated_length_s(stream: Any) -> float:
    """The track's length, or 0 if the file states none and FFmpeg has estimated it from the file's size."""
    kind = stream.container.format.name
    # The MP3 header that states the length also states the encoder's delay, which is the start time.
    is_estimate = kind in ("aac", "wav") or (kind == "mp3" and not stream.start_time)
    return 0 if is_estimate else float((stream.duration or 0) * stream.time_base)


def _ends_with_whole_page(ogg: bytes) -> bool:
    """Ogg states no overall length, but each page's 27-byte header is followed by the sizes of its segments."""
    page = ogg[ogg.rfind(b"OggS\0", -LONGEST_OGG_PAGE_BYTES) :]
    return len(page) > 27 and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
