import numpy as np

from models.impact.hit import Hit
from models.impact.tones import find_tones


def test_a_square_wave_at_the_nyquist_frequency_has_no_tones():
    assert find_tones(Hit(np.tile([[0.5, -0.5]], 2400), 48_000), [0]) == []
