"""`tapstone inspect --modes`, on measured frequencies."""

import json

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from tests.support.processes import json_lines, tapstone
from tests.support.taps import decay
from tests.support.toy import outside_data


def measure(path, size, mass_kg, *options):
    (found,) = json_lines(
        tapstone("inspect", path, "--modes", "--size", size, "--mass-kg", mass_kg, "--json", *options)
    )
    return found


def test_a_real_steel_bar(tmp_path):
    found = measure(outside_data("steel-bar/bar.wav"), "114.36x25.44x3.12", 0.0713, "--plot", tmp_path / "bar.png")
    found_hz = np.array([mode["frequency_hz"] for mode in found["modes"]])
    listed_hz = [1279.4, 3522.9, 6839.0, 7020.4, 8908.6, 10946.6, 11306.4, 15349.9, 16719.9]
    assert np.abs(found_hz[:, None] / listed_hz - 1).min(axis=0).max() < 0.001
    assert 200 < found["young_gpa"] < 220
    assert (tmp_path / "bar.png").stat().st_size
    samples, rate_hz = soundfile.read(outside_data("steel-bar/bar.wav"))
    soundfile.write(tmp_path / "slow.wav", resample_poly(samples, 48_000, rate_hz), 48_000)
    slow = measure(tmp_path / "slow.wav", "114.36x25.44x3.12", 0.0713)
    assert slow["young_gpa"] == pytest.approx(found["young_gpa"], rel=0.01)


def test_a_faint_later_thump_adds_no_modes():
    (found,) = json_lines(tapstone("inspect", outside_data("cases/three-low-modes.wav"), "--modes", "--json"))
    assert [mode["frequency_hz"] for mode in found["modes"]] == pytest.approx([41, 74, 131], rel=0.005)


def test_the_published_modes_of_an_aluminium_block(tmp_path):
    block = json.loads(outside_data("resonances.json").read_text())
    modes_hz = [1000 * khz for khz in block["measured_kHz"] if khz]
    soundfile.write(tmp_path / "tap.wav", decay(modes_hz, 2000, 10**6, 30_000), 10**6)
    mass_kg = block["density_kg_m3"] * np.prod(block["dims_mm"]) / 1e9
    found = measure(tmp_path / "tap.wav", "x".join(map(str, block["dims_mm"])), mass_kg)
    c11, shear = block["c11_GPa"], block["c44_GPa"]
    young = shear * (3 * c11 - 4 * shear) / (c11 - shear)
    assert abs(found["young_gpa"] - young) < found["young_uncertainty_gpa"] < 0.01 * young
    assert abs(found["shear_gpa"] - shear) < found["shear_uncertainty_gpa"] < 0.01 * shear


def test_two_modes_are_listed_but_give_no_modulus(tmp_path):
    soundfile.write(tmp_path / "tap.wav", decay([900, 2400], 100, 48_000, 20_000), 48_000)
    found = measure(tmp_path / "tap.wav", "200x100x10", 0.54)
    assert len(found["modes"]) == 2
    assert found["young_gpa"] is None
    assert "needs 4 modes" in found["fit_refusal"]


@pytest.mark.parametrize(("options", "remedy"), [([], "--mass-kg"), (["--mass-kg", 540], "mass in kg")])
def test_a_missing_or_impossible_mass_is_refused(options, remedy):
    assert remedy in tapstone("inspect", "tap.wav", "--size", "200x100x10", *options, succeeds=False).stderr
