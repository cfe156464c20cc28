from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.files.manifest import read_manifest
from models.impact.checks.refusals import refusal_of
from models.training.dataset import survey
from tests.support import faults, toy

REASONS = {
    faults.clipped: "clipped",
    faults.flat_tops: "clipped",
    faults.too_weak: "too weak",
    faults.double_hit: "double hit",
    faults.dead_sensor: "dead sensor",
    faults.unplugged_sensor: "dead sensor",
    faults.mains_hum: "mains hum",
    faults.no_blow: "no blow",
}


@pytest.mark.parametrize("fault", REASONS)
def test_each_fault_is_refused_with_its_reason_and_channel(fault):
    rng = np.random.default_rng(0)
    for seed in range(25):
        hit, channel = faults.inject(fault, toy.hit(seed=seed), rng)
        assert refusal_of(hit).text.startswith(f"{REASONS[fault]}: channel {channel or 0}")
        assert refusal_of(hit).code == REASONS[fault].replace(" ", "_")


@given(st.integers(0, 300), st.sampled_from([1e-6, -1, 3000]), st.floats(-0.2, 0.2), st.booleans())
def test_a_good_hit_is_accepted_in_any_unit_polarity_and_offset(seed, gain, offset, has_hammer):
    hit = toy.hit(seed=seed)
    samples = (hit.samples + np.float32(offset)) * np.float32(gain)
    assert not refusal_of(
        replace(hit, samples=samples) if has_hammer else replace(hit, samples=samples[1:], hammer_channel=None)
    )


def test_a_second_blow_is_found_without_a_hammer():
    hit = toy.hit()
    hit, _ = faults.inject(
        faults.double_hit, replace(hit, samples=hit.samples[1:], hammer_channel=None), np.random.default_rng(0)
    )
    assert refusal_of(hit).text.startswith("double hit")


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_sample_that_is_not_a_number_refuses_the_hit(value):
    hit = toy.hit()
    hit.samples[2, 500] = value
    assert refusal_of(hit).text.startswith("not a number: channel 2")


def test_real_taps_are_accepted():
    assert len(survey(read_manifest(toy.outside_data("concrete-slabs/manifest.csv"))).left_out) <= 0.05 * 1310
