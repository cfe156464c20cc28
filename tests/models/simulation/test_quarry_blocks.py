import msgspec
import numpy as np
import pytest

from edge.pretend.blocks import QUARRY_RIG
from models.errors import InputError
from models.files.manifest import read_manifest
from models.impact.checks.refusals import refusal_of
from models.impact.hit import Hit
from models.physics.box import Box
from models.physics.modes import Material, Modes, Void
from models.physics.rig import Rig
from models.physics.stiffness import isotropic
from models.settings import read_settings
from models.simulation.block import Block, check_timing
from models.simulation.defects import LABELS, draw_voids
from models.simulation.recordings import simulate
from tests.support import quarry

MARBLE, SIZE_M = Material(55, 0.28, 2700), (2.6, 1.5, 1.25)


@pytest.mark.parametrize("size_m", [SIZE_M, (0.07, 0.05, 0.22)])
def test_a_solid_block_has_the_modes_of_a_far_finer_solution(size_m):
    exact_hz = Box(size_m, 55e9 / 2700 * isotropic(0.28), 31, 18).frequencies
    assert Modes(size_m, MARBLE, [], Rig().degree).frequencies_hz[:25] == pytest.approx(exact_hz, rel=5e-4)


def test_a_tiny_void_changes_nearly_nothing():
    solid, voided = (Modes(SIZE_M, MARBLE, voids, 8) for voids in ([], [Void((1, 0.5, 0.4), (1.02, 0.52, 0.42))]))
    assert voided.frequencies_hz[:25] == pytest.approx(solid.frequencies_hz[:25], rel=1e-4)
    corner = np.array([0, 0.1, 0.1])
    assert np.abs(voided.shapes(corner, 0)[:5]) == pytest.approx(np.abs(solid.shapes(corner, 0)[:5]), rel=0.01)


def test_a_crack_in_a_beam_lowers_its_first_mode_by_most_of_what_fracture_mechanics_says():
    size_m, crack = (2, 0.15, 0.1), Void((0.9995, 0, 0), (1.0005, 0.15, 0.03))
    solid_hz, cracked_hz = (Modes(size_m, Material(55, 0, 2700), v, 8).frequencies_hz[0] for v in ([], [crack]))
    # An edge crack of 0.3 of the depth bends like 0.92 depths more beam, where the squared curvature is 2.52 its mean.
    # A coarse mesh is too stiff at the crack's tip, so it can only fall short.
    assert 0.6 < ((solid_hz / cracked_hz) ** 2 - 1) / (0.92 * 0.1 / 2 * 2.52) < 1


def test_cracks_lie_inside_the_block_across_any_edge():
    rng = np.random.default_rng(0)
    voids = [draw_voids("crack", SIZE_M, rng)[0] for _ in range(200)]
    low, high = np.array([(void.low_m, void.high_m) for void in voids]).swapaxes(0, 1) / SIZE_M
    shares = np.sort(high - low)[:, 1:].prod(axis=1)
    assert low.min() >= 0
    assert high.max() <= 1 + 1e-12
    assert set((high - low).argmin(axis=1)) == {0, 1, 2}
    assert (shares.min(), shares.max()) == pytest.approx((0.1, 0.5), abs=0.02)


@pytest.mark.parametrize("label", LABELS[1:])
def test_the_published_voids_turn_with_the_long_edge(label):
    upright, lying = (draw_voids(label, size, np.random.default_rng(0))[0] for size in (SIZE_M[::-1], SIZE_M))
    assert (lying.low_m, lying.high_m) == (upright.low_m[::-1], upright.high_m[::-1])
    assert lying.drill_axis == {0: 2, 1: 1, None: None}[upright.drill_axis]


def test_the_manifest_holds_each_blocks_own_size(tmp_path):
    rig = msgspec.structs.replace(quarry.RIG, wave_speed_spread=0)
    manifest = simulate(tmp_path, rig, ["sound"] * 4, 1, 0, lambda items, _: items)
    specimens = read_manifest(manifest)
    assert len({each.size_mm for each in specimens}) == 4
    for each in specimens:
        assert each.size_mm == pytest.approx(quarry.RIG.size_mm, rel=quarry.RIG.size_spread + 0.005)
        (hit,) = each.hits()
        lowest_hz = Modes(tuple(np.divide(each.size_mm, 1000)), MARBLE, [], 8).frequencies_hz[0]
        spectrum = np.abs(np.fft.rfft(hit.samples[1:])).max(axis=0)
        step_hz = hit.sample_rate_hz / hit.frames
        assert step_hz * spectrum[: int(1.02 * lowest_hz / step_hz)].argmax() == pytest.approx(lowest_hz, rel=0.01)


def test_the_demo_uses_the_manuals_rig():
    assert read_settings(quarry.YARD_RIG_FILE, Rig) == QUARRY_RIG


def test_a_size_alone_gives_hits_that_are_worth_grading():
    rig = Rig(size_mm=quarry.RIG.size_mm)
    check_timing(rig)
    block = Block(rig, "sound", np.random.default_rng(0))
    assert refusal_of(Hit(block.strike().astype(np.float32), block.sample_rate_hz, 0)) is None


@pytest.mark.parametrize("unfit", [{"sample_rate_hz": 1000}, {"contact_us": 5000}, {"window_ms": 5}])
def test_timing_that_does_not_suit_the_size_is_refused(unfit):
    with pytest.raises(InputError, match=next(iter(unfit))):
        check_timing(msgspec.structs.replace(quarry.RIG, **unfit))


def test_no_blow_clips():
    hits = [hit for seed in range(20) for hit in quarry.block("sound", seed)[1]]
    assert max(np.abs(hit.samples).max() for hit in hits) < 0.81
