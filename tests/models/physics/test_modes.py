import json

import numpy as np
import pytest

from models.physics.modes import Material, Modes, Void
from models.physics.rig import Rig
from models.simulation.block import Block
from models.simulation.defects import LABELS, draw_voids
from tests.support.toy import outside_data

ALUMINIUM, SIZE_M = Material(73, 0.33, 2780), (0.07, 0.05, 0.22)


def test_a_slender_bar_bends_as_beam_theory_says():
    lowest_hz = Modes((0.01, 0.012, 0.5), Material(73, 0, 2780), [], 10).frequencies_hz[0]
    assert lowest_hz == pytest.approx(22.373 / (2 * np.pi * 0.5**2) * np.sqrt(73e9 * 0.01**2 / 12 / 2780), rel=0.005)


def test_the_modes_match_a_measured_block():
    block = json.loads(outside_data("resonances.json").read_text())
    shear = block["c44_GPa"]
    lame = block["c11_GPa"] - 2 * shear
    poisson = lame / (2 * (lame + shear))
    material = Material(2 * shear * (1 + poisson), poisson, block["density_kg_m3"])
    measured_hz = 1000 * np.array(block["measured_kHz"], dtype=float)
    modes = Modes(tuple(np.array(block["dims_mm"]) / 1000), material, [], 8)
    errors = modes.frequencies_hz[: len(measured_hz)] / measured_hz - 1
    assert np.sqrt(np.nanmean(errors**2)) < 0.005


def test_voids_lower_the_modes_as_an_independent_solver_finds():
    stored = np.load(outside_data("blocks/modes_seed1.npz"))
    theirs = np.array([[stored[f"f1_{k}_{piece}"][6:18] for piece in range(25)] for k in (0, 1, 3, 5, 6, 9)])
    rng = np.random.default_rng(0)
    ours = np.array([
        [Modes(SIZE_M, ALUMINIUM, draw_voids(LABELS[k], SIZE_M, rng), 8).frequencies_hz[:12] for _ in range(8)]
        for k in (0, 1, 3, 5, 6, 9)
    ])  # fmt: skip
    our_shifts, their_shifts = (hz[1:].mean(axis=1) / hz[0].mean(axis=0) - 1 for hz in (ours, theirs))
    # The voids lie in different places in the two sets, so only their averages can agree.
    assert np.corrcoef(our_shifts.ravel(), their_shifts.ravel())[0, 1] > 0.75
    assert 0.7 < our_shifts.mean() / their_shifts.mean() < 1.2


def test_a_drilled_void_has_the_volume_of_its_cylinder():
    boxes = Void((0, 0, 0), (2, 5, 2), drill_axis=1).boxes()
    assert sum(np.prod(high - low) for low, high in boxes) == pytest.approx(5 * np.pi)


def test_a_struck_block_rings_at_its_lowest_mode():
    rig = Rig(degree=8, wave_speed_spread=0, window_ms=200, sample_rate_hz=20_000)
    samples = Block(rig, "sound", np.random.default_rng(0)).strike()
    material = Material(rig.young_gpa, rig.poisson, rig.density_kg_m3)
    expected_hz = Modes(tuple(np.array(rig.size_mm) / 1000), material, [], 8).frequencies_hz[0]
    assert 5 * np.abs(np.fft.rfft(samples[4]))[:240].argmax() == pytest.approx(expected_hz, rel=0.01)
    assert np.abs(samples).max() < 1
