import numpy as np
import pytest

from models.errors import InputError
from models.physics.box import Box
from models.physics.elastic_fit import fit_elastic
from models.physics.stiffness import isotropic

DENSITY, SPEED_M_S = 2700, 4500
YOUNG_PA = DENSITY * SPEED_M_S**2


def test_a_thin_bar_agrees_with_beam_theory_and_its_bending_gives_no_poissons_ratio():
    size_m = np.array([0.5, 0.02, 0.002])
    roots = np.array([4.7300, 7.8532, 10.9956, 14.1372, 17.2788])
    frequencies_hz = roots**2 / (2 * np.pi * size_m[0] ** 2) * SPEED_M_S * size_m[2] / 12**0.5
    fit = fit_elastic(frequencies_hz, size_m, DENSITY * size_m.prod())
    assert fit.young_pa.value == pytest.approx(YOUNG_PA, rel=0.02)
    # By beam theory, E goes with m L³ / (b t³), and each side is known to 0.01 mm and 0.1 %.
    errors = np.hypot(1e-5 / size_m, 0.001) * [3, 1, 3]
    assert fit.young_pa.uncertainty / YOUNG_PA == pytest.approx(2 * np.linalg.norm(errors), rel=0.1)
    assert (fit.poisson, fit.shear_pa) == (None, None)


@pytest.mark.parametrize("size_mm", [(150, 25, 6), (300, 300, 20), (200, 100, 10), (100, 98, 95)])
def test_modes_may_be_missing_and_tones_may_be_stray(size_mm):
    size_m, rng = np.array(size_mm) / 1000, np.random.default_rng(0)
    modes_hz = SPEED_M_S * Box(size_m, isotropic(0.21), 20, 18).frequencies
    heard_hz = rng.choice(modes_hz, 10, replace=False) * rng.normal(1, 0.002, 10)
    fit = fit_elastic(np.sort([0.4 * modes_hz[0], *heard_hz]), size_m, DENSITY * size_m.prod())
    assert abs(fit.young_pa.value - YOUNG_PA) < fit.young_pa.uncertainty < 0.025 * YOUNG_PA
    assert abs(fit.poisson.value - 0.21) < fit.poisson.uncertainty < 0.04
    assert fit.numbers[0] == 0


@pytest.mark.parametrize("count", [0, 3, 6, 12])
def test_chance_tones_give_no_modulus(count):
    tones_hz = np.sort(1000 * np.exp(np.random.default_rng(count).uniform(0, 2, count)))
    with pytest.raises(InputError, match="modes"):
        fit_elastic(tones_hz, [0.2, 0.1, 0.01], 0.54)
