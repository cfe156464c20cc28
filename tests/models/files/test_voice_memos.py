"""Phones' compressed audio, and WAV and FLAC files that state no length."""

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter

from edge.cli.model import load_grader
from models.errors import InputError
from models.files import limits
from models.files.codec_band import codec_band_hz
from models.files.recordings import Hints, read_recording
from models.impact.checks.refusals import refusal_of

RATE_HZ, LEAD_FRAMES = 48_000, 9600
CODECS = {".m4a": "aac", ".aac": "aac", ".mp3": "libmp3lame", ".opus": "libopus"}
MEMOS = ["a.m4a", "a.mp3", "a.opus", "a.ogg"]


def tap(seed=0):
    rng, times = np.random.default_rng(seed), np.arange(RATE_HZ) / RATE_HZ
    ring = sum(0.15 * np.sin(2 * np.pi * hz * times) * np.exp(-times * hz / 100) for hz in (900, 2300, 5100))
    click = 0.1 * rng.normal(size=RATE_HZ) * np.exp(-900 * times)
    return np.r_[np.zeros(LEAD_FRAMES), ring + click] + 3e-4 * rng.normal(size=LEAD_FRAMES + RATE_HZ)


TAP = tap()


def save(path, *channels, codec=None, **options):
    if path.suffix not in CODECS:
        soundfile.write(path, np.transpose(channels), RATE_HZ)
        return path
    layout = "mono" if len(channels) == 1 else "stereo"
    with av.open(path, "w", options={"movflags": "faststart"} if path.suffix == ".m4a" else {}) as file:
        stream = file.add_stream(codec or CODECS[path.suffix], RATE_HZ, options, layout=layout)
        stream.bit_rate = 96_000 * len(channels)
        frame = av.AudioFrame.from_ndarray(np.array(channels, np.float32), "fltp", layout)
        frame.sample_rate, frame.pts = RATE_HZ, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def read(path):
    return read_recording(path, Hints())


@pytest.mark.parametrize("name", MEMOS)
def test_a_memo_gives_a_good_hit_with_no_delay(tmp_path, name):
    (hit,) = read(save(tmp_path / name, TAP)).hits()
    assert (hit.sample_rate_hz, hit.channels, refusal_of(hit)) == (RATE_HZ, 1, None)
    assert np.linalg.norm(hit.samples[0] - TAP) < 0.25 * np.linalg.norm(TAP)


@pytest.mark.parametrize("name", MEMOS)
def test_only_equal_stereo_channels_are_read_as_one(tmp_path, name):
    assert read(save(tmp_path / name, TAP, TAP)).whole.channels == 1
    assert read(save(tmp_path / name, TAP, np.roll(TAP, 9))).whole.channels == 2


@pytest.mark.parametrize(("name", "cutoff_hz"), [("a.mp3", 16_000), ("a.mp3", 11_000), ("a.opus", 12_000)])
def test_the_usable_band_ends_where_the_encoder_cut_it(tmp_path, name, cutoff_hz):
    recording = read(save(tmp_path / name, TAP, cutoff=str(cutoff_hz)))
    assert 0.9 * cutoff_hz < recording.hits()[0].usable_band_hz < 1.04 * cutoff_hz
    assert "Lossy compression" in recording.caution()


@pytest.mark.parametrize("name", ["a.m4a", "a.aac"])
def test_a_model_that_needs_more_band_refuses_the_memo(tmp_path, name, toy_model):
    grader = load_grader(toy_model)
    needed_hz = grader.model.recipe.window.high_hz
    cut = read(save(tmp_path / name, TAP, cutoff="3500")).whole
    assert 3500 <= cut.usable_band_hz < min(4500, needed_hz)
    assert grader.band_misfit(cut.usable_band_hz).code == "narrow_band"


def test_the_fall_of_a_low_ring_is_no_cut():
    times = np.arange(RATE_HZ) / RATE_HZ
    low = lfilter([1], np.poly([0.97] * 3), np.random.default_rng(0).normal(size=RATE_HZ)) * np.exp(-5 * times)
    floor = 1e-4 * low.max() * np.random.default_rng(1).normal(size=RATE_HZ)
    assert codec_band_hz((low + floor)[None], RATE_HZ) == np.inf


def test_a_lossless_memo_keeps_its_whole_band(tmp_path):
    recording = read(save(tmp_path / "a.m4a", np.convolve(TAP, np.hanning(9) / 4, "same"), codec="alac"))
    assert (recording.whole.usable_band_hz, recording.caution()) == (RATE_HZ / 2, None)


@pytest.mark.parametrize("name", MEMOS)
def test_clipping_shows_through_compression(tmp_path, name):
    assert refusal_of(read(save(tmp_path / name, np.clip(5 * TAP, -1, 1))).hits()[0]).code == "clipped"


def without_length(path):
    content = bytearray(path.read_bytes())
    if path.suffix == ".wav":
        content[4:8] = content[40:44] = bytes(4)
    else:
        content[22:42] = bytes(20)  # the count of frames, and the checksum
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_file_with_no_length_reads_like_one_that_has_it(tmp_path, name):
    whole = read(path := save(tmp_path / name, TAP, TAP, -TAP)).whole
    streamed = read(without_length(path)).whole
    np.testing.assert_array_equal(streamed.samples, whole.samples)
    assert (streamed.sample_rate_hz, streamed.usable_band_hz) == (RATE_HZ, RATE_HZ / 2)


@pytest.mark.parametrize("name", [*MEMOS, "a.flac"])
def test_a_compressed_file_that_is_cut_short_is_refused(tmp_path, name):
    path = save(tmp_path / name, TAP)
    whole = (without_length(path) if name == "a.flac" else path).read_bytes()
    for share in (0, 0.01, 0.3, 0.6, 0.9):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="cut short"):
            read(path)


def test_decoding_stops_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAMPLES", 10_000)
    path = save(tmp_path / "a.m4a", TAP)
    path.write_bytes(path.read_bytes()[:-100])  # decoding to the end would report this instead
    with pytest.raises(InputError, match="over 10,000 samples"):
        read(path)


def test_a_playlist_does_not_open_the_file_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "other.mp3", TAP)
    (path := tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.mp3\n")
    with pytest.raises(InputError, match="not the audio that its name says"):
        read(path)
