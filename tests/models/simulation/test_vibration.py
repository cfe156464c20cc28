"""The yard's solver against answers that are known without it."""

import numpy as np
import pytest
from scipy.optimize import brentq

from models.physics.body import Body
from models.physics.shape import Shape
from models.physics.stiffness import as_tensor, isotropic
from models.simulation.cracks import Crack
from models.simulation.outside import FINISHES, draw_shape
from models.simulation.vibration import Fabric, Supports, Vibration

YOUNG_PA, DENSITY, POISSON, SIZE_MM = 55e9, 2700, 0.25, (2600, 1500, 1250)
MARBLE = Fabric(DENSITY, YOUNG_PA / DENSITY * isotropic(POISSON))


@pytest.mark.parametrize("normal", [(1, 0, 0), (0.6, 0.48, 0.64)])
def test_a_small_open_disc_lowers_the_modes_as_a_penny_crack_does(normal):
    shape, normal, radius_m = draw_shape(SIZE_MM, FINISHES["squared"], np.random.default_rng(0)), np.array(normal), 0.15
    place, modes = np.array([[0.1, 0.3, -0.25]]), slice(6, 14)
    body = Body(shape, MARBLE.stiffness, modes.stop, 9)
    cracked = Vibration(shape, MARBLE, [Crack(shape.points_m(place)[0], normal, radius_m)], None, 9)

    stresses = (as_tensor(MARBLE.stiffness) @ body.at(place)[1].reshape(9, -1)[:, modes]).reshape(3, 3, -1)
    pressing = normal @ (normal @ stresses)
    sliding_squared = ((normal @ stresses) ** 2).sum(axis=0) - pressing**2
    # Sneddon's and Segedin's openings, integrated over the disc.
    compliance = 16 * (1 - POISSON**2) * radius_m**3 / (3 * YOUNG_PA / DENSITY * body.volume_m3)
    expected = compliance * (pressing**2 + sliding_squared * 2 / (2 - POISSON)) / body.eigenvalues[modes]
    falls = 1 - cracked.squared_rad_s[modes] / body.eigenvalues[modes]
    assert falls == pytest.approx(expected, abs=0.15 * expected.max())


def test_a_hairline_across_a_bar_is_a_lossy_spring():
    length_m, spring, loss_factor = 2, 1e11, 0.1
    crack = Crack(np.array([1, 0.2, 0.15]), np.eye(3)[0], np.inf, spring, loss_factor)
    bar = Vibration(Shape((2000, 400, 300)), Fabric(DENSITY, YOUNG_PA / DENSITY * isotropic(0)), [crack], None, 8)

    def squared_rad_s(stiffness):
        half_phase = brentq(lambda x: x * np.tan(x) - stiffness * length_m / YOUNG_PA, 0, np.pi / 2 - 1e-9)
        return (2 * half_phase / length_m) ** 2 * YOUNG_PA / DENSITY

    stretching = 6 + np.abs(bar.along(np.array([[1.0, 0, 0]]), np.eye(3)[:1])[0, 6:14]).argmax()
    assert bar.squared_rad_s[stretching] == pytest.approx(squared_rad_s(spring), rel=2e-3)
    energy_share = np.log(squared_rad_s(1.001 * spring) / squared_rad_s(spring)) / np.log(1.001)
    assert bar.added_damping[stretching] == pytest.approx(loss_factor / 2 * energy_share, rel=0.02)


def test_a_block_bounces_on_its_supports():
    places = np.array([[x, y, -1] for x in (-0.5, 0.5) for y in (-0.7, 0.7)])
    block = Vibration(Shape(SIZE_MM), MARBLE, [], Supports(places, 30, 0.1), 8)
    bounce = np.abs(block.along(np.zeros((1, 3)), np.eye(3)[2:])[0, :6]).argmax()
    assert np.sqrt(block.squared_rad_s[bounce]) / (2 * np.pi) == pytest.approx(30, rel=0.03)
    assert block.added_damping[bounce] == pytest.approx(0.05, rel=0.05)


def test_a_cracks_extent_is_the_part_inside_the_block():
    shape, across = Shape(SIZE_MM), np.eye(3)[0]
    half_disc = Crack(np.array([1, 0.75, 0]), across, 0.5).extent(shape)
    assert half_disc.area_m2 == pytest.approx(np.pi * 0.5**2 / 2, rel=0.01)
    assert half_disc.middle_mm == pytest.approx([1000, 750, 4 * 500 / (3 * np.pi)], abs=3)
    plane = Crack(np.array([1, 0.5, 0.5]), across, np.inf, 1e11).extent(shape)
    assert plane.area_m2 == pytest.approx(1.5 * 1.25, rel=0.05)
    assert plane.middle_mm == pytest.approx([1000, 750, 625], abs=25)
