import json

import numpy as np
import pytest

from models.physics.box import Box
from models.physics.stiffness import isotropic
from tests.support.toy import outside_data

STONE = isotropic(0.27)


def test_a_slender_bar_bends_as_beam_theory_says():
    lowest = Box((0.01, 0.012, 0.5), isotropic(0), 12).frequencies[0]
    assert lowest == pytest.approx(22.373 / (2 * np.pi * 0.5**2) * 0.01 / 12**0.5, rel=0.005)


def test_a_cube_has_lames_exact_mode():
    shear_speed = (1 / (2 * 1.27)) ** 0.5
    assert np.abs(Box((2, 2, 2), STONE, 40).frequencies / (shear_speed / 2 / 2**0.5) - 1).min() < 1e-6


def test_the_modes_match_a_measured_block():
    block = json.loads(outside_data("resonances.json").read_text())
    stiffness = 2 * block["c44_GPa"] * np.eye(6)
    stiffness[:3, :3] += block["c11_GPa"] - 2 * block["c44_GPa"]
    measured_hz = 1000 * np.array(block["measured_kHz"], dtype=float)
    box = Box(np.array(block["dims_mm"]) / 1000, stiffness * 1e9 / block["density_kg_m3"], 60)
    assert np.sqrt(np.nanmean((box.frequencies[: len(measured_hz)] / measured_hz - 1) ** 2)) < 0.003
