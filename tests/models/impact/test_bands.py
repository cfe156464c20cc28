import numpy as np
import pytest

from models.spectral.bands import Bands


@pytest.mark.parametrize("step", [0.002, 0.03, 0.2])
def test_a_band_mean_is_the_area_under_the_bins_over_its_width(step):
    power = np.random.default_rng(0).uniform(1, 9, (3, 900)).astype(np.float32)
    centres = 5 * np.exp(np.arange(0, np.log(899.4 / 5), step))
    widths = np.maximum(1, centres * step)
    lows, highs, edges = centres - widths / 2, np.minimum(centres + widths / 2, 899.5), np.arange(901) - 0.5
    areas = [np.diff(np.interp([lows, highs], edges, np.r_[0, row.cumsum(dtype=float)]), axis=0)[0] for row in power]
    assert Bands(centres, widths, *power.shape).means(power) == pytest.approx(areas / (highs - lows), rel=1e-5)
