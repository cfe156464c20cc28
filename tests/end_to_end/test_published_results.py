"""The figures that the two recipes must reach on the outside simulator's blocks."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import f1_score

from models.documents import encode_document
from models.files.manifest import Specimen, read_manifest
from models.files.recordings import Hints
from models.impact.grader import Grader
from models.training.dataset import survey
from models.training.options import Options
from models.training.recipes import train
from tests.support.toy import outside_data


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocks")
    subprocess.run([sys.executable, outside_data("blocks/make_blocks.py"), folder], check=True, capture_output=True)
    return read_manifest(folder / "manifest.csv", Hints(hammer_channel=0))


def test_the_paper_recipe_reaches_the_published_score_when_hits_are_split_at_random(blocks):
    rng = np.random.default_rng(0)
    hits = [Specimen(take.path.name, block.label, takes=[take]) for block in blocks for take in block.takes]
    rng.shuffle(hits)
    training, held_out = hits[: len(hits) * 4 // 5], hits[len(hits) * 4 // 5 :]
    for hit in training[len(training) * 3 // 10 :]:
        hit.label = None
    grader = Grader(encode_document(train(survey(training), Options("paper"))))
    answers = [grader.grade(hit.hits()).label or "" for hit in held_out]
    assert f1_score([hit.label for hit in held_out], answers, average="macro") >= 0.9238
