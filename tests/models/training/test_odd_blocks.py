"""Training's warnings about its input: a majority that may be cracked, and lossy files."""

import numpy as np
import pytest

from models.errors import InputError
from models.files.manifest import read_manifest
from models.files.recordings import Recording
from models.training.dataset import survey
from models.training.recipes import train
from tests.support import toy


def test_a_few_sound_blocks_among_variously_cracked_ones_give_no_model(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    cracks = {f"crack{number}": rng.choice(8, 3, replace=False).tolist() for number in range(12)}
    monkeypatch.setattr(toy, "LOWERED", toy.LOWERED | cracks)
    dataset = survey(read_manifest(toy.write_set(tmp_path, ["sound"] * 4 + [*cracks])))
    with pytest.raises(InputError, match="b000, b001, b002, b003"):
        train(dataset.relabelled(dict.fromkeys(cracks, "sound")))


def test_a_caution_about_any_file_is_given_once(tmp_path, monkeypatch):
    cautions = iter([None, "Lossy.", None, "Lossy."])
    monkeypatch.setattr(Recording, "caution", lambda _: next(cautions))
    dataset = survey(read_manifest(toy.write_set(tmp_path, ["sound"] * 2, hits=2)))
    assert dataset.cautions == (f"{tmp_path / '0-1.wav'} and 1 more: Lossy.",)
