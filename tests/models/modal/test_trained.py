"""One small quarry with two stones, wet blocks and oddly wired sensors. Every model here shares one study of it."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from models.documents import encode_document
from models.errors import InputError
from models.files.manifest import Specimen
from models.impact.grader import Grader
from models.impact.verdict import judge
from models.modal.stored import MAX_SOUND_EVIDENCE
from models.modal.training.soundness import find_sound_blocks
from models.training.dataset import survey
from models.training.evaluation import evaluate_model, overview
from models.training.options import Options, TradeOff
from models.training.recipes import shared_fits, train
from models.training.suggestion import suggest
from models.training.tuning import tune
from tests.benchmarks.builds import HeldTake
from tests.support.quarry import YARD_RIG, yard_block

pytestmark = [pytest.mark.slow]
OPTIONS = Options("modal", rig=YARD_RIG, jobs=1)
GAINS = np.array([1, -0.8, 0.4, 0.8, -1, 0.8, 0.8, -0.6], np.float32)
# Wave speeds against the rig file's: dry, wet and another stone.
SPEEDS = (1, 0.9, 0.7)
TRUTHS = ["sound"] * 10 + ["open_crack", "hairline"] * 2
# Of the cracks, that in block 11 is too faint to hear.
PLAINLY_CRACKED = (10, 12, 13)


def specimen(label, seed):
    """It has no finding. A slower stone is a recording played more slowly."""
    block, hits = yard_block(label, seed)
    speed = SPEEDS[seed % len(SPEEDS)]
    hits = [
        replace(hit, samples=GAINS[:, None] * hit.samples, sample_rate_hz=speed * hit.sample_rate_hz) for hit in hits
    ]
    name = f"{label}-{seed}"
    return Specimen(name, takes=[HeldTake(Path(name), hits)], scan=SimpleNamespace(outcome=block.shape))


@pytest.fixture(scope="module")
def block_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("models.modal.training.block_fits.LEARNING_BLOCKS", (6,))
        return shared_fits(survey([specimen(label, seed) for seed, label in enumerate(TRUTHS, 3)]), OPTIONS)


def with_findings(block_fits, findings):
    samples = zip(block_fits.dataset.samples, findings, strict=True)
    return replace(block_fits.dataset, samples=[replace(a, specimen=replace(a.specimen, label=b)) for a, b in samples])


@pytest.fixture(scope="module")
def model(block_fits):
    return train(block_fits.dataset, OPTIONS, block_fits=block_fits)


@pytest.fixture(scope="module")
def verdicts(model):
    """Judges new blocks by any model of this study: a sound one of each stone, an open crack and a hairline."""
    grader, blocks = (
        Grader(encode_document(model)),
        [("sound", 0), ("sound", 1), ("sound", 2), ("open_crack", 0), ("hairline", 0)],
    )
    new = [specimen(*each) for each in blocks]
    evidence = [grader.score(list(each.hits()), each.block_shape)[0] for each in new]
    return lambda model: [judge(model, each, model.classifier.classify(each.vectors)) for each in evidence]


def test_with_no_labels_sound_blocks_of_either_stone_pass_and_cracked_ones_are_rejected(model, verdicts):
    assert [each.verdict for each in verdicts(model)] == ["pass"] * 3 + ["reject"] * 2


def test_gains_and_polarities_are_learnt(model):
    ratios = np.array(model.recipe.gains) / GAINS[1:]
    assert ratios / np.median(ratios) == pytest.approx(1, abs=0.1)


def test_the_model_says_what_it_cannot_hear(model):
    smallest = model.recipe.smallest_cracks
    assert 0.002 < smallest.open_share < smallest.tight_share < 0.3
    assert "healed vein" in " ".join(map(str, model.recipe.blind_spots()))


def test_findings_name_the_plants_own_defects(block_fits, verdicts):
    model = train(
        with_findings(block_fits, [*["sound"] * 4, *[None] * 6, "gape", None, "gape", "seam"]),
        OPTIONS,
        block_fits=block_fits,
    )
    assert [each.verdict for each in verdicts(model)] == ["pass"] * 3 + ["reject"] * 2
    vectors = np.array([block_fits.fits[block_fits.dataset.samples[at].specimen.id].vector for at in PLAINLY_CRACKED])
    named = model.classifier.classify(vectors).logits.argmax(axis=1)
    assert [model.labels[each] for each in named] == ["gape", "gape", "seam"]


def test_a_finding_of_a_missed_crack_costs_reviews_until_the_model_is_tuned(block_fits, verdicts):
    strict = train(with_findings(block_fits, ["hairline", *TRUTHS[1:]]), OPTIONS, block_fits=block_fits)
    assert "review" in [each.verdict for each in verdicts(strict)[:3]]
    lenient = tune(strict, TradeOff(miss_rate=0.5))
    assert [each.verdict for each in verdicts(lenient)] == ["pass"] * 3 + ["reject"] * 2


def test_cracked_blocks_labelled_sound_are_named_and_pass_no_crack(block_fits, verdicts):
    model = train(with_findings(block_fits, ["sound"] * len(TRUTHS)), OPTIONS, block_fits=block_fits)
    assert all(block_fits.dataset.samples[at].specimen.id in model.training.notes[0] for at in PLAINLY_CRACKED)
    assert [each.verdict for each in verdicts(model)] == ["pass"] * 3 + ["reject"] * 2


def test_no_number_of_cracked_blocks_lifts_the_limit():
    evidence = np.r_[np.geomspace(12, 35, 10), np.geomspace(150, 3000, 200)]
    found = find_sound_blocks(evidence, np.zeros(len(evidence), bool))
    assert found.limit < 150 < MAX_SOUND_EVIDENCE
    assert found.is_sound.sum() == 10


def test_cracked_blocks_alone_are_refused_and_auto_points_to_the_rig(block_fits):
    with pytest.raises(InputError, match="ring like a sound one"):
        train(block_fits.dataset.only(PLAINLY_CRACKED), OPTIONS, block_fits=block_fits)
    with pytest.raises(InputError, match="--rig"):
        train(block_fits.dataset)


def test_a_model_is_evaluated_and_suggests_a_block_to_saw(block_fits, model):
    grader, new = Grader(encode_document(model)), specimen("sound", 0)
    assert evaluate_model(grader, [replace(new, label="sound")]).share("pass", sound=True).count == 1
    assert [each.judgement.verdict for each in suggest(grader, [new], 1)] == ["pass"]
    assert overview(with_findings(block_fits, TRUTHS), OPTIONS, block_fits).points.shape == (len(TRUTHS), 2)
