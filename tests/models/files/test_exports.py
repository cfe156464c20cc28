"""Instruments' layouts, rates that disagree, a record for each blow, and picking channels."""

import nptdms
import numpy as np
import pytest
import pyuff
import scipy.io
import soundfile

from models.errors import InputError
from models.files.manifest import read_manifest
from models.files.recordings import Hints, parse_channels, read_recording
from tests.models.files.test_recordings import WRITERS
from tests.support import toy
from tests.support.processes import json_lines, tapstone

RATE_HZ, FRAMES = 50_000, 200
A, B = PAIR = np.random.default_rng(0).normal(size=(2, FRAMES)).round(4)


def text(header, line):
    fields = ({"n": n, "s": n / RATE_HZ, "ms": 1000 * n / RATE_HZ, "a": A[n], "b": B[n]} for n in range(FRAMES))
    return header + "\n" + "".join(line.format(**each) + "\n" for each in fields)


def lvm(step, line):
    header = "LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tOne\n***End_of_Header***\t\n\t\nChannels\t3\n"
    return text(f"{header}Delta_X\t{step}\t1.0\t{step}\n***End_of_Header***\nX_Value\ta\tspare\tb\tComment", line)


def read(path, content, **hints):
    path.write_text(content, "utf-8")
    return read_recording(path, Hints(**hints))


def analyser(unit="s", frames=FRAMES, overload=False):
    header = f"X-Axis size:\t{frames}\t\nX-Axis unit:\t{unit}\t\nX-Axis delta:\t2e-5\t\nTime:\t \t15:40:50:041"
    return text(header, "{n}\t {s:e}\t {a}\t {b}") + f"TagsBegin:\t\nOverLoad:\t \t{overload}\nOverrun:\t \t0.0\n"


LAYOUTS = {
    "analyser.txt": analyser(),
    "rate-in-footer.csv": text("A,B", "{a},{b}") + "-----\nMax,1.5,2.5\nSample rate,50000\n",
    "unit-beside.csv": text("", ",,,{ms},{a},{b},").replace(",,,", "Horizontal Units,ms,,", 1),
    "unit-above.csv": text("X Unit: ms\nX,A,B", "{ms},{a},{b}"),
    "two-words.csv": text("Elapsed Time (ms),Probe A,Probe B", "{ms},{a},{b}"),
    "slash.csv": text("t / ms;U / V;F / N", "{ms};{a};{b}").replace(".", ","),
    "spaces.txt": text("Elapsed time [ms]   Probe A   Probe B", "{ms} {a} {b}"),
    "units-below.csv": text("Sample No,Time,Probe A,Probe B\n,(ms),(V),(V)", "{n},{ms},{a},{b}"),
    "time-base.csv": text("Time base: 5 ms\nX,A,B", "{s},{a},{b}"),
    "stacked.csv": text("X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-3,2e-5", "{n},{a},{b},"),
    "in-the-titles.csv": text("CH1V,CH2V,t0 = -1e-3, tInc = 2e-05,", "{a},{b},,"),
    "each-channel.csv": text("Sample Interval,CH1:0.00002 CH2:0.00002\nY Increment,0.004\nVolt,Volt", "{a},{b}"),
    "prefix.txt": text("Sampling rate: 50 kSa/s\nFS: 10 V", "{a}\t{b}"),
    "step-as-rate.txt": text("Sample rate = 20 us", "{a} {b}"),
    "beside.csv": text("", ",,,{s},{a},{b},").replace(",,,", '"Sample Interval",2e-5,s,', 1),
    "blank-ends.csv": text("x-axis,1,2\nsecond,Volt,Volt\n-2e-5,,", "{s},{a},{b}") + "0.004,,\n",
    "minus-sign.csv": text("Time,A,B", "{s:.5f},{a},{b}").replace("-", "−"),
    "unused.csv": text("Time,A,Spare,B", "{s},{a},,{b}"),
    "clock.csv": text("Date,Time,A,B", "2025-03-04,09:15:0{s:.5f},{a},{b}"),
    "slow-clock.csv": text('"Scan Rate: 50000"\n"Date/Time","A","B"', '"3/4/2025 9:15:0{s:.3f} AM","{a}","{b}"'),
    "few-digits.csv": text("Time,A,B", "{s:.4f},{a},{b}"),
    "placeholder.lvm": lvm("1.000000", "{s}\t{a}\t\t{b}"),
    "no-times.lvm": lvm("2.0E-5", "\t{a}\t\t{b}"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_its_samples_and_rate_and_takes_no_other_rate(tmp_path, name):
    whole = read(tmp_path / name, LAYOUTS[name]).whole
    assert whole.sample_rate_hz == RATE_HZ
    np.testing.assert_allclose(whole.samples, PAIR, atol=1e-6)
    with pytest.raises(InputError, match="rates that disagree"):
        read_recording(tmp_path / name, Hints(sample_rate_hz=48_000))


@pytest.mark.parametrize("name", WRITERS)
def test_a_given_rate_must_agree_in_every_format(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert read_recording(path, Hints(sample_rate_hz=toy.RATE_HZ)).whole.sample_rate_hz == toy.RATE_HZ
    with pytest.raises(InputError, match=r"disagree.*the manifest gives"):
        read_recording(path, Hints(manifest_rate_hz=1.01 * toy.RATE_HZ))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", text("Sample Rate,40000\nTime,A", "{s},{a}"), "disagree"),
        ("a.lvm", lvm("0.001", "{s}\t{a}\t\t{b}"), "disagree"),
        ("a.csv", text("Time,A", "{ms},{a}"), "in a known unit"),
        ("a.csv", text("Time,A", "{n}e-3,{a}"), "in a known unit"),
        ("a.csv", text("Time,A", "{n}e-4,{a}"), "in a known unit"),
        ("a.csv", text("dt = 0.0005", "{a}\t{b}"), "in a known unit"),
        ("a.csv", text("Sample Rate: 50,000 Hz", "{a},{b}"), "in a known unit"),
        ("a.csv", text("Volts,Frequency (Hz),Level (dB)", "{a},{ms},{b}"), "spectrum"),
        ("a.lvm", lvm("200", "\t{a}\t\t{b}").replace("\ta\t", "\ta (FFT - (RMS))\t"), "spectrum"),
        ("a.txt", text("Sample Rate: 50000 Hz. Values on dB scale.", "{a}"), "linear values"),
        ("a.csv", text("Time,A", "{s},{a}") + "0.004,1,2\n", "not like the others"),
        ("a.csv", text("Time,A", "{s},{a}") + "Paused\n0.004,1\n", "not like the others"),
        ("a.csv", text("Time,A", "{s},{a}") + "4e", "cut short"),
        ("a.txt", analyser(frames=FRAMES + 1), "cut short"),
        ("a.txt", analyser(unit="Hz"), "spectrum"),
        ("a.lvm", lvm("200", "\t{a}\t\t{b}"), "spectrum"),
    ],
    ids=range(16),
)
def test_what_is_in_doubt_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)


def test_a_given_rate_settles_a_unit_or_a_rounded_step(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"x": A, "t": np.arange(FRAMES) / 50})
    assert read_recording(path, Hints(sample_rate_hz=RATE_HZ)).whole.sample_rate_hz == RATE_HZ
    with pytest.raises(InputError, match="disagree"):
        read_recording(path, Hints(sample_rate_hz=48_000))
    assert (
        read(tmp_path / "a.lvm", lvm("0.000020", "\t{a}\t\t{b}"), sample_rate_hz=51_200).whole.sample_rate_hz == 51_200
    )


@pytest.mark.parametrize(("step", "rate_hz"), [("e-3", 1e3), ("e-3", 1e6), ("e-5", 1e5), ("e-5", 1e8)])
def test_times_with_no_unit_are_in_the_unit_that_the_given_rate_implies(tmp_path, step, rate_hz):
    recording = read(tmp_path / "a.csv", text("Time,A", "{n}" + step + ",{a}"), sample_rate_hz=rate_hz)
    assert (recording.whole.sample_rate_hz, recording.caution()) == (rate_hz, None)


def test_commands_say_when_they_take_times_for_seconds(tmp_path, toy_model):
    WRITERS["a.txt"](bare := tmp_path / "a.txt")
    WRITERS["a.csv"](named := tmp_path / "a.csv")
    assert "read as seconds, at 48000 Hz" in tapstone("inspect", bare, "--json").stderr
    assert tapstone("classify", toy_model, named, bare, bare).stderr.count("read as seconds") == 1


@pytest.mark.parametrize(
    "stated", [{"dt": 2e-5}, {"Tinterval": 2e-5}, {"fs_kHz": 50}, {"t_ms": np.arange(FRAMES) / 50}]
)
def test_a_matlab_file_states_its_rate_in_many_ways(tmp_path, stated):
    scipy.io.savemat(tmp_path / "a.mat", {"x": A, **stated})
    assert read_recording(tmp_path / "a.mat", Hints()).whole.sample_rate_hz == RATE_HZ


SPECTRUM = np.fft.fft(A)
TWO_SIDED, ONE_SIDED = np.arange(FRAMES) * RATE_HZ / FRAMES, np.fft.rfftfreq(FRAMES, 1 / RATE_HZ)


@pytest.mark.parametrize(
    "spectra",
    [
        {"freq": TWO_SIDED},
        {"freq": TWO_SIDED, "Y": SPECTRUM, "level": np.log(abs(SPECTRUM) / 10)},
        {"f": np.fft.fftshift(np.fft.fftfreq(FRAMES, 1 / RATE_HZ)), "Y": np.fft.fftshift(abs(SPECTRUM))},
        {"freq": np.fft.fftfreq(FRAMES, 1 / RATE_HZ), "Y": SPECTRUM.real},
        {"psd": abs(np.fft.rfft(A)) ** 2, "level": np.log(abs(np.fft.rfft(A)) / 10)},
        {"f": ONE_SIDED, "phase": np.angle(np.fft.rfft(A))},
        {"f": TWO_SIDED, "Y": abs(SPECTRUM), "t": np.arange(FRAMES) / RATE_HZ},
    ],
)
def test_a_signal_is_found_beside_its_spectrum_which_is_refused_alone(tmp_path, spectra):
    scipy.io.savemat(path := tmp_path / "a.mat", {"y": A, "Fs": RATE_HZ, **spectra})
    np.testing.assert_allclose(read_recording(path, Hints()).whole.samples, [A], atol=1e-6)
    scipy.io.savemat(path, {"Fs": RATE_HZ, **spectra})
    with pytest.raises(InputError, match="holds a spectrum"):
        read_recording(path, Hints())


def test_an_analysers_overload_tag_is_clipping(tmp_path):
    assert read(tmp_path / "a.txt", analyser(overload=True)).hits()[0].recorder_fault.code == "clipped"
    assert not read(tmp_path / "a.txt", analyser()).hits()[0].recorder_fault


def test_a_struct_is_named(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"take": {"x": A, "fs": RATE_HZ}})
    with pytest.raises(InputError, match="struct 'take'"):
        read_recording(tmp_path / "a.mat", Hints())


def test_an_over_range_mark_is_clipping_only_on_a_picked_channel(tmp_path):
    content = text("Time,A,B", "{s},{a},{b}").replace(f",{B[50]}\n", ",-∞\n")
    fault = read(tmp_path / "a.csv", content).hits()[0].recorder_fault
    assert (fault.code, fault.channel) == ("clipped", 1)
    assert not read(tmp_path / "a.csv", content, channels=(0,)).hits()[0].recorder_fault


BLOWS = np.array([PAIR, 2 * PAIR, 3 * PAIR])


def write_groups(path):
    objects = [
        nptdms.ChannelObject(f"blow {number}", name, values, {"wf_increment": 1 / RATE_HZ})
        for number, blow in enumerate(BLOWS)
        for name, values in zip("ab", blow, strict=True)
    ]
    preview = nptdms.ChannelObject("preview", "a", A[::10], {"wf_increment": 10 / RATE_HZ})
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([*objects, preview, nptdms.ChannelObject("setup", "gain", np.ones(1))])


def write_roving_hammer(path):
    fixed = {"type": 58, "func_type": 1, "rsp_dir": 3, "ref_dir": 3, "ref_node": 1, "x": np.arange(FRAMES) / RATE_HZ}
    fixed |= {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    for number, blow in enumerate(BLOWS):
        for node, values in zip((number + 1, 9), blow, strict=True):
            pyuff.UFF(str(path)).write_sets(fixed | {"rsp_node": node, "data": values, "ordinate_spec_data_type": 0})


RECORDS = {
    "a.tdms": write_groups,
    "a.uff": write_roving_hammer,
    "a.npz": lambda path: np.savez(path, blows=BLOWS, fs=RATE_HZ),
    "a.txt": lambda path: np.savetxt(
        path, np.c_[np.tile(np.arange(FRAMES) / RATE_HZ, 3), np.hstack(BLOWS).T], header="Time A B"
    ),
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_record_for_each_blow_gives_a_hit_for_each(tmp_path, name):
    RECORDS[name](tmp_path / name)
    hits = read_recording(tmp_path / name, Hints()).hits()
    assert [hit.sample_rate_hz for hit in hits] == [RATE_HZ] * 3
    np.testing.assert_allclose([hit.samples for hit in hits], BLOWS, atol=1e-5)


def test_a_manifest_picks_channels_and_the_hammer_counts_among_them(tmp_path):
    soundfile.write(tmp_path / "a.wav", toy.hit().samples.T, toy.RATE_HZ, "FLOAT")
    (path := tmp_path / "m.csv").write_text(
        f"file,specimen,channels,hammer_channel,sample_rate_hz\na.wav,1,2 0,1,{toy.RATE_HZ}"
    )
    (hit,) = read_manifest(path)[0].hits()
    np.testing.assert_array_equal(hit.samples, soundfile.read(tmp_path / "a.wav")[0].T[[2, 0]])
    assert hit.hammer_channel == 1
    with pytest.raises(InputError, match="line 2: channels is"):
        read_manifest(path, Hints(channels=(0, 1)))
    with pytest.raises(InputError, match="--sample-rate gives 123 Hz"):
        list(read_manifest(path, Hints(sample_rate_hz=123))[0].hits())
    with pytest.raises(InputError, match="no channel 4"):
        read_recording(tmp_path / "a.wav", Hints(channels=(4,)))


@pytest.mark.parametrize("written", ["", "0,0", "-1", "0.2", "left"])
def test_what_is_no_list_of_channels_is_refused(written):
    with pytest.raises(InputError, match="no list of channels"):
        parse_channels(written)


def test_a_silent_side_points_to_picking_the_other(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.c_[np.zeros(toy.FRAMES), toy.hit().samples[1]], toy.RATE_HZ)
    (tmp_path / "m.csv").write_text("file,specimen,label\na.wav,1,sound")
    assert "--channels 1 " in tapstone("inspect", path).stderr
    assert (
        "--channels 1 " in tapstone("train", tmp_path / "m.csv", "-o", tmp_path / "model.json", succeeds=False).stderr
    )
    (found,) = json_lines(tapstone("inspect", path, "--channels", 1, "--json"))
    assert (found["channels"], found["hits"][0]["refusal"]) == (1, None)
