import nptdms
import numpy as np
import pytest
import scipy.io
import soundfile

from models.errors import InputError
from models.files.limits import MAX_FILE_BYTES
from models.files.recordings import Hints, read_recording
from tests.support import toy
from tests.support.processes import json_lines, tapstone

SAMPLES = np.rint(toy.hit().samples * 2**15) / 2**15
TIMED = np.column_stack([np.arange(toy.FRAMES) / toy.RATE_HZ, SAMPLES.T])


def write_tdms(path):
    with nptdms.TdmsWriter(path) as writer:
        properties = {"wf_increment": 1 / toy.RATE_HZ}
        writer.write_segment([nptdms.ChannelObject("g", str(at), each, properties) for at, each in enumerate(SAMPLES)])


def write_decimal_commas(path):
    np.savetxt(
        path, TIMED * [1000, 1, 1, 1, 1], delimiter=";", header="Time;A;B;C;D\n(ms);(V);(V);(V);(V)\n", comments=""
    )
    path.write_text(path.read_text().replace(".", ","))


WRITERS = {
    "a.wav": lambda path: soundfile.write(path, SAMPLES.T, toy.RATE_HZ),
    "a.flac": lambda path: soundfile.write(path, SAMPLES.T, toy.RATE_HZ),
    "a.aiff": lambda path: soundfile.write(path, SAMPLES.T, toy.RATE_HZ),
    "a.npz": lambda path: np.savez(path, signals=SAMPLES, fs=toy.RATE_HZ),
    "timed.npy": lambda path: np.save(path, TIMED),
    "a.mat": lambda path: scipy.io.savemat(path, {"t": TIMED[:, 0], "x": SAMPLES.T, "gain": 3}),
    "a.tdms": write_tdms,
    "a.csv": lambda path: np.savetxt(path, TIMED, delimiter=",", header="Scope 1\nTime (s),A,B,C,D", comments=""),
    "a.txt": lambda path: np.savetxt(path, TIMED, delimiter="\t", newline="\r\n"),
    "time-last.csv": lambda path: np.savetxt(path, np.c_[range(toy.FRAMES), SAMPLES.T, TIMED[:, 0]], delimiter=","),
    "german.csv": write_decimal_commas,
}
WITHOUT_RATE = {
    "a.npy": lambda path: np.save(path, (SAMPLES.T * 2**15).astype(np.int16)),
    "bare.csv": lambda path: np.savetxt(path, SAMPLES.T, delimiter=","),
    "counted.csv": lambda path: np.savetxt(path, TIMED * [toy.RATE_HZ, 1, 1, 1, 1], delimiter=","),
}


@pytest.mark.parametrize("name", WRITERS | WITHOUT_RATE)
def test_every_format_gives_the_same_hit_and_no_rate_is_guessed(tmp_path, name):
    (WRITERS | WITHOUT_RATE)[name](tmp_path / name)
    if name in WITHOUT_RATE:
        with pytest.raises(InputError, match="--sample-rate"):
            read_recording(tmp_path / name, Hints())
    (hit,) = read_recording(tmp_path / name, Hints(sample_rate_hz=toy.RATE_HZ if name in WITHOUT_RATE else None)).hits()
    assert hit.sample_rate_hz == toy.RATE_HZ
    np.testing.assert_allclose(hit.samples, SAMPLES, atol=1e-9)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_refused_by_name(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    path.write_bytes(
        whole[: whole.find(b"\n", len(whole) * 3 // 4) + 30]
        if path.suffix in (".csv", ".txt")
        else whole[: len(whole) * 3 // 4]
    )
    with pytest.raises(InputError, match=f"{name} is .*cut short"):
        read_recording(path, Hints())


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        (
            "a.csv",
            lambda path: np.savetxt(path, TIMED, delimiter=",", header="Frequency (Hz),A,B,C,D"),
            "holds a spectrum",
        ),
        ("a.npy", lambda path: np.save(path, np.fft.rfft(SAMPLES)), "holds a spectrum"),
        ("a.txt", lambda path: np.savetxt(path, np.delete(TIMED, 700, axis=0)), "uneven times"),
        ("a.txt", lambda path: np.savetxt(path, TIMED * 2), "rates that disagree"),
        ("a.npz", lambda path: np.savez(path, a=SAMPLES[0], b=SAMPLES[1]), "--variable"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), "damaged"),
        ("a.wav", lambda path: path.open("wb").truncate(MAX_FILE_BYTES + 1), "over the limit"),
        ("a.mp4", lambda path: path.touch(), "not a kind of recording"),
    ],
)
def test_what_is_no_recording_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name} .*{message}"):
        read_recording(tmp_path / name, Hints(sample_rate_hz=toy.RATE_HZ))


@pytest.mark.parametrize(
    ("name", "channels", "frames", "rate_hz"),
    [
        ("scope-with-header.txt", 1, 3127, 625_000),
        ("scope-spaces.txt", 1, 5008, 1e6),
        ("scope-commas.txt", 1, 10_002, 2e6),
        ("hammer-two-blows.lvm", 3, 16_384, 1023.54),
        ("time-per-channel.lvm", 2, 3, 51_200),
        ("hammer-analyser.mat", 2, 4096, 1280),
        ("microphone-binary.uff", 1, 79_292, 65_536),
        ("seven-channels.tdms", 7, 2000, 50_000),
    ],
)
def test_real_instruments_files(name, channels, frames, rate_hz):
    whole = read_recording(toy.outside_data(f"recordings/{name}"), Hints()).whole
    assert (whole.channels, whole.frames, whole.sample_rate_hz) == (channels, frames, rate_hz)


def test_a_real_spectrum_is_refused_and_two_real_blows_are_found():
    with pytest.raises(InputError, match="holds a spectrum"):
        read_recording(toy.outside_data("recordings/spectrum.uff"), Hints())
    assert len(read_recording(toy.outside_data("recordings/hammer-two-blows.lvm"), Hints(0)).hits()) == 2


def test_a_long_recording_is_cut_into_hits_inspected_and_classified(tmp_path, toy_model):
    rng = np.random.default_rng(0)
    tones, path = toy.block("crack", rng), tmp_path / "007.wav"
    soundfile.write(
        path, np.hstack([toy.strike(tones, rng, seconds=s).samples for s in (0.3, 0.06, 0.5)]).T, toy.RATE_HZ
    )
    (found,) = json_lines(tapstone("inspect", path, "--json", "--hammer-channel", 0, "--plot", tmp_path / "plot.png"))
    assert [(round(hit["time_s"], 2), hit["refusal"]) for hit in found["hits"]] == [
        (0, None),
        (0.3, None),
        (0.36, None),
    ]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    (graded,) = json_lines(tapstone("classify", toy_model, path, "--json"))
    assert (graded["specimen"], graded["verdict"]) == ("007", "reject")
