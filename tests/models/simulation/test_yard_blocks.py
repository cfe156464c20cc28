import csv

import msgspec
import numpy as np
import pytest

from edge.pretend.blocks import block_of
from models.errors import InputError
from models.files.manifest import read_manifest
from models.impact.checks.refusals import refusal_of
from models.simulation.cracks import YARD_LABELS
from models.simulation.recordings import simulate
from tests.support.quarry import RIG, YARD_RIG, yard_block


@pytest.mark.parametrize("label", YARD_LABELS[2:])
def test_a_crack_only_lowers_the_modes_and_its_hits_are_worth_grading(label):
    (sound, _), (cracked, hits) = (yard_block(each, faces="rough", supports="stones") for each in ("sound", label))
    ratios = cracked.vibration.squared_rad_s[6:46] / sound.vibration.squared_rad_s[6:46]
    assert ratios.max() < 1.003
    assert 0.3 < ratios.min() < 0.995
    assert [refusal_of(hit) for hit in hits] == [None] * 3


def test_all_is_quiet_before_the_blow_and_the_struck_place_first_moves_inwards():
    _, (hit, *_) = yard_block(sensors_mm=(YARD_RIG.hammer_mm,))
    force, response = hit.samples
    assert np.abs(hit.samples[:, :20]).max() < 0.005
    assert response[force.argmax() - 2] < -0.02


def test_a_scan_has_y_up_and_shows_the_top_and_the_ground():
    block, _ = yard_block(faces="sawn")
    low, high = np.quantile(block.scan()[:, 1], [0.1, 0.93])
    assert high - low - block.shape.size_m[2] == pytest.approx(0.14, abs=0.03)


def test_a_set_has_its_places_scans_and_truth(tmp_path):
    rig = msgspec.structs.replace(YARD_RIG, hammer_mm=((0, 100, 1150), (1300, 700, 1250)))
    sound, cracked = read_manifest(simulate(tmp_path, rig, ["sound", "tight_crack"], 2, 0, lambda items, _: items))
    assert [hit.place for hit in sound.hits()] == [1, 1, 2, 2]
    header, points = sound.scan.path.read_bytes().split(b"end_header\n")
    assert f"element vertex {len(points) // 12}\n".encode() in header
    (truth,) = csv.DictReader((tmp_path / "truth.csv").read_text().splitlines())
    assert (truth["specimen"], truth["kind"]) == (cracked.id, "tight_crack")
    assert 0.3 < float(truth["area_m2"]) / (np.pi * (float(truth["radius_mm"]) / 1000) ** 2) < 1.02
    with pytest.raises(InputError, match="faces: squared"):
        simulate(tmp_path, rig, ["hole_x_half"], 1, 0, None)


def test_a_pretend_block_has_the_scanned_shape():
    shape = yard_block()[0].shape
    assert block_of(RIG, "B1", "sound", shape).shape == shape
