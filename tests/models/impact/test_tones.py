"""Both ways of measuring modes, on decays whose poles are known."""

import numpy as np
import pytest

from models.impact.hit import Hit
from models.impact.pole_fit import fit_poles
from models.impact.tones import find_tones
from tests.support.rough_taps import rough_taps, tally
from tests.support.taps import decay

RATE_HZ = 48_000
FREQUENCIES_HZ = np.array([811.0, 1370, 1455, 2960, 4410, 7777])


def noise(*shape):
    return np.random.default_rng(0).normal(0, 1e-3, shape)


@pytest.mark.parametrize("quality", [40, 200, 5000])
def test_one_microphone_gives_each_pole_over_hum_and_several_blows(quality):
    blow = decay(FREQUENCIES_HZ, quality, RATE_HZ, 48_000)
    signal = np.r_[np.zeros(9600), blow, 0.5 * blow]
    room = 0.01 * np.sin(2 * np.pi * np.outer([100, 3333], np.arange(len(signal))) / RATE_HZ).sum(axis=0)
    tones = find_tones(Hit((signal + room + noise(len(signal)))[None], RATE_HZ), [9600, 57_600])
    assert [tone.frequency_hz for tone in tones] == pytest.approx(FREQUENCIES_HZ, rel=1e-3)
    assert [tone.damping_ratio for tone in tones] == pytest.approx([0.5 / quality] * 6, rel=0.15)


@pytest.mark.parametrize("trouble", ["thump", "bounce", "support", "weak low mode"])
def test_later_sounds_add_no_modes_and_hide_none(trouble):
    for seed in range(2):
        hit, blows, modes_hz = rough_taps(seed, trouble, taps=3)
        assert tally(find_tones(hit, blows), modes_hz) == (0, 0)


def tones_of(*taps):
    signal = np.concatenate(taps)
    return find_tones(Hit(signal + noise(1, len(signal)), RATE_HZ), range(0, len(signal), len(taps[0])))


def test_a_tone_in_only_one_tap_is_left_out():
    tap = decay(FREQUENCIES_HZ, 200, RATE_HZ, 12_000)
    tones = tones_of(tap, tap + 0.2 * decay([2100], 200, RATE_HZ, 12_000), 0.5 * tap)
    assert [tone.frequency_hz for tone in tones] == pytest.approx(FREQUENCIES_HZ, rel=1e-3)
    assert {tone.taps for tone in tones} == {3}


def test_a_knock_on_something_else_takes_no_modes_away():
    tones = tones_of(decay(FREQUENCIES_HZ, 200, RATE_HZ, 12_000), decay([300], 30, RATE_HZ, 12_000))
    assert [tone.frequency_hz for tone in tones] == pytest.approx(FREQUENCIES_HZ, rel=1e-3)


def test_strength_is_the_amplitude_at_the_blow_whatever_the_damping():
    modes = [(0.1, 500, 2000), (1, 1300, 50), (0.01, 4000, 500)]
    tones = tones_of(sum(size * decay([hz], quality, RATE_HZ, 24_000) for size, hz, quality in modes))
    assert [tone.strength_db for tone in tones] == pytest.approx([-20, 0, -40], abs=1)


@pytest.mark.parametrize(
    "samples", [noise(1, 50_000), noise(2, 20), np.zeros((1, 5000)), np.full((1, 5000), np.nan), np.eye(1, 999)]
)
def test_what_does_not_ring_has_no_tones(samples):
    assert find_tones(Hit(samples, RATE_HZ), [0]) == []


def test_several_sensors_give_each_pole_and_its_shape():
    shapes = np.random.default_rng(1).normal(size=(6, 4))
    signals = shapes.T @ [decay([hz], 150, RATE_HZ, 16_000) for hz in FREQUENCIES_HZ]
    hits = [Hit(gain * signals + extra, RATE_HZ) for gain, extra in zip((1, 0.6), noise(2, 4, 16_000), strict=True)]
    ringing = fit_poles(hits, 500, 10_000, 0.003)
    assert ringing.frequencies_hz == pytest.approx(FREQUENCIES_HZ, rel=1e-4)
    assert ringing.damping_ratios == pytest.approx(1 / 300, rel=0.02)
    assert np.abs(np.vecdot(ringing.shapes, shapes)) == pytest.approx(np.linalg.norm(shapes, axis=1), rel=1e-3)
