"""Single blows that look like faults, and the faults that must still be told from them."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from models.documents import encode_document
from models.errors import InputError
from models.files.blows import split_into_hits
from models.files.manifest import read_manifest
from models.impact.checks.hit_limits import HitLimits
from models.impact.checks.refusals import Checks, refusal_of
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import faults, toy

RATE_HZ = 44_100


def bell(rng, decay_s=0.007, frames=3000, lead=100, pitch=1):
    time_s = (np.arange(frames) - lead).clip(0) / RATE_HZ
    tones_hz = np.array([2300, 4700, 7900, 11_000]) * pitch * rng.normal(1, 0.003)
    return rng.uniform(0.4, 1, 4) @ np.sin(2 * np.pi * np.outer(tones_hz, time_s)) * np.exp(-time_s / decay_s)


def delayed(signal, frames):
    return np.r_[np.zeros(frames), signal[:-frames]]


def walls(rng):
    direct = bell(rng)
    return direct + 0.3 * delayed(direct, rng.integers(400, 410)) + 0.2 * delayed(direct, rng.integers(900, 920))


def hum(rng, share=0.12, **options):
    direct = bell(rng, **options)
    phases = 2 * np.pi * (60 * np.arange(len(direct)) / RATE_HZ + rng.random())
    return direct + share * np.abs(direct).max() * np.sin(phases)


def long_ring(rng):
    return bell(rng, decay_s=0.2, lead=0)


def plate(rng):
    widths = (np.arange(3000) - 150) / 6
    pulse, period = widths * np.exp(-(widths**2)), rng.integers(200, 500)
    return pulse + sum(0.6**k * delayed(pulse, k * period) for k in range(1, 3000 // period + 1) if k * period < 3000)


def glass(rng):
    """43 ms from the blow on, with close modes that beat, and an envelope that may peak late."""
    time_s, tones_hz = np.arange(1900) / RATE_HZ, rng.uniform(1500, 9000, 3)
    pairs = np.sin(2 * np.pi * np.outer(tones_hz, time_s)) - np.sin(2 * np.pi * np.outer(tones_hz + 45, time_s))
    click = rng.normal(0, 0.5, len(time_s)) * np.exp(-time_s / 0.001)
    return rng.uniform(0.2, 1, 3) @ pairs * np.exp(-time_s / rng.uniform(0.04, 0.2)) + click


def deck(rng):
    """One slow swing with a blunt top, and a weak ring."""
    return np.tanh(rng.uniform(2, 5) * np.exp(-(((np.arange(3000) - 400) / 100) ** 2))) + 0.01 * bell(rng, lead=300)


def recorded(signal, rng):
    samples = np.atleast_2d(0.5 * signal / np.abs(signal).max())
    return Hit((samples + rng.normal(0, 5e-4, samples.shape)).astype(np.float32), RATE_HZ)


def surveyed(folder, signals, rng):
    rows = [["file", "specimen", "label"]]
    for place, signal in enumerate(signals):
        soundfile.write(folder / f"{place}.wav", recorded(signal, rng).samples.T, RATE_HZ)
        rows.append([f"{place}.wav", place, "sound"])
    return survey(read_manifest(toy.write_table(folder / "manifest.csv", rows)))


def share_refused(hits, check):
    return np.mean([bool(check(hit)) for hit in hits])


@pytest.mark.parametrize("kind", [walls, hum, long_ring, plate, glass])
def test_a_model_accepts_what_its_rig_always_does_and_still_refuses_faults(kind, tmp_path):
    rng = np.random.default_rng(0)
    dataset = surveyed(tmp_path, [kind(rng) for _ in range(40)], rng)
    assert len(dataset.left_out) <= 2
    grader = Grader(encode_document(train(dataset)))
    hits = [recorded(kind(rng), rng) for _ in range(40)]
    assert share_refused(hits, grader.check) <= 0.1
    # A second blow can hide among echoes that are larger than it.
    for fault in set(faults.FAULTS) - {faults.mains_hum, *[faults.double_hit] * (kind in (walls, plate))}:
        rng = np.random.default_rng(1)
        assert share_refused([faults.inject(fault, hit, rng)[0] for hit in hits], grader.check) >= 0.9, fault


def test_a_second_blow_is_told_from_the_rigs_usual_echoes_by_its_delay(tmp_path):
    rng = np.random.default_rng(0)
    limits = surveyed(tmp_path, [walls(rng) for _ in range(24)], rng).hit_limits
    for delay in (250, 650, 1500, 2200):
        ring = walls(rng)
        assert refusal_of(recorded(ring + 0.2 * delayed(ring, delay), rng), limits).code == "double_hit"


def test_the_limits_together_refuse_at_most_a_twentieth_of_their_own_set(tmp_path):
    rng = np.random.default_rng(0)
    signals = [kind(rng) for kind in (walls, hum, glass, deck, bell) for _ in range(20)]
    assert share_refused([recorded(signal, rng) for signal in signals], refusal_of) > 0.5
    assert len(surveyed(tmp_path, signals, rng).left_out) <= 5


def test_a_few_spoilt_hits_are_left_out_and_lift_no_limit(tmp_path):
    rng = np.random.default_rng(0)
    dataset = surveyed(tmp_path, [walls(rng), hum(rng), *(bell(rng) for _ in range(48))], rng)
    assert len(dataset.left_out) == 2 and dataset.hit_limits == HitLimits(second_blow=1)


def test_a_doubt_is_no_fault_and_a_short_record_shows_no_hum():
    rng = np.random.default_rng(0)
    assert not any(Checks(recorded(kind(rng), rng)).fault() for kind in (walls, hum, glass, deck) for _ in range(20))
    assert not refusal_of(recorded(hum(rng, frames=1900), rng)) and not refusal_of(recorded(long_ring(rng), rng))


@pytest.mark.parametrize("size", [0.3, 0.5, 0.9])
def test_a_bounce_is_a_double_hit(size):
    rng = np.random.default_rng(0)
    for delay in range(300, 1000, 50):
        ring = bell(rng)
        bounced = ring + size * delayed(ring, delay) + size**2 * delayed(ring, round(1.7 * delay))
        assert refusal_of(recorded(bounced, rng)).code == "double_hit"


def test_steady_interference_is_no_blow():
    rng = np.random.default_rng(0)
    for _ in range(20):
        assert refusal_of(recorded(np.sin(rng.uniform(0.1, 3) * np.arange(3000)), rng)).code == "no_blow"


def test_more_hum_than_usual_is_refused(tmp_path):
    rng = np.random.default_rng(0)
    limits = surveyed(tmp_path, [hum(rng, 0.04) for _ in range(12)], rng).hit_limits
    assert refusal_of(recorded(hum(rng, 0.1), rng), limits).code == "mains_hum"


@pytest.mark.parametrize(("other", "message"), [(3, "clipped"), (0, "dead sensor: channel 1.*--channels")])
def test_full_scale_and_a_dead_channel_never_become_normal(other, message, tmp_path):
    rng, rows = np.random.default_rng(0), [["file", "specimen", "label"]]
    for place in range(12):
        ring = recorded(bell(rng), rng).samples[0]
        soundfile.write(tmp_path / f"{place}.wav", np.c_[ring, (other * ring).clip(-1, 1)], RATE_HZ)
        rows.append([f"{place}.wav", place, "sound"])
    with pytest.raises(InputError, match=message):
        survey(read_manifest(toy.write_table(tmp_path / "manifest.csv", rows)))


def test_two_peaks_that_tie_by_chance_are_not_clipping():
    hit = toy.hit()
    samples = np.rint(hit.samples / hit.peaks[:, None] * 5000) / 2**15
    second, first = samples[1].argsort()[-2:]
    samples[1, second] = samples[1, first]
    assert not refusal_of(replace(hit, samples=samples.astype(np.float32)))


def test_a_long_recording_is_cut_at_blows_and_not_at_an_echo_or_its_noisy_start():
    rng = np.random.default_rng(0)
    ring = bell(rng, frames=RATE_HZ, lead=10_000)
    echoing = ring + 0.35 * delayed(ring, 3000)
    noisy = ring + rng.normal(0, 0.04 * np.abs(ring).max(), RATE_HZ)
    counts = [len(split_into_hits(recorded(each, rng))) for each in (echoing, noisy, np.tile(echoing, 3))]
    assert counts == [1, 1, 3]


def test_crests_of_a_few_cycles_that_are_level_by_chance_are_not_clipping():
    time_s = (np.arange(3000) - 100).clip(0) / RATE_HZ
    ring = 0.7 * np.sin(2 * np.pi * 7900 * time_s) * np.exp(-time_s / 0.007)
    ring[[149, 154, 183, 184, 220, 221, 265]] = 0.988, 0.9, 0.975, 0.987, 1, 0.998, 0.76  # from a simulated block
    assert not refusal_of(recorded(ring, np.random.default_rng(0)))
