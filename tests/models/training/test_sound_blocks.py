"""What a pass rests on: enough real sound blocks that ring alike."""

import re
from dataclasses import replace

import numpy as np
import pytest

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.spectral.training.limits import learn_sound_blocks
from models.spectral.training.odd_blocks import find_majority
from models.training.dataset import Sample, survey
from models.training.options import Options
from models.training.recipes import train
from tests.models.impact.test_verdict import hits_of
from tests.support import toy


def dataset_of(folder, labels, **more):
    return survey(read_manifest(toy.write_set(folder, labels, **more)))


def passes(model, label):
    grader = Grader(encode_document(model))
    return sum(grader.grade(hits_of(label, seed)).verdict == "pass" for seed in range(20))


def notes_of(model):
    return " ".join(model.training.notes)


@pytest.mark.parametrize(
    ("wrong", "sound", "others"),
    [
        (["crack"], 20, []),
        (["crack"] * 4, 20, []),
        (["vein"] * 13, 27, []),
        (["crack", "hole", "vein"] * 2, 12, []),
        (["vein"] * 8, 16, ["cut"] * 10),
    ],
)
def test_defective_blocks_labelled_sound_are_named_and_teach_nothing(tmp_path, monkeypatch, wrong, sound, others):
    monkeypatch.setitem(toy.LOWERED, "cut", [0, 1])
    labels = wrong + ["sound"] * sound + others + wrong
    dataset = dataset_of(tmp_path, labels, hidden=range(len(labels) - len(wrong), len(labels)))
    model = train(dataset.relabelled(dict.fromkeys(wrong, "sound")))
    assert [passes(model, label) for label in ("crack", "hole", "vein")] == [0, 0, 0]
    assert passes(model, "sound") >= 18
    named = re.findall(r"b\d{3}", notes_of(model))
    assert named[: len(wrong)] == [f"b{place:03d}" for place in range(len(wrong))]
    assert len(named) <= len(wrong) + 1  # a sound block is odd now and then


@pytest.mark.parametrize(("sound", "wrong", "hits"), [(1, 0, 3), (3, 0, 3), (5, 1, 3), (7, 3, 3), (12, 0, 1)])
def test_too_little_evidence_passes_nothing_and_says_what_is_needed(tmp_path, sound, wrong, hits):
    dataset = dataset_of(tmp_path, ["sound"] * sound + ["crack"] * wrong + ["hole"], hits=hits)
    model = train(dataset.relabelled({"crack": "sound"}))
    assert passes(model, "sound") == passes(model, "crack") == 0
    assert f"needs 8 sound blocks that ring alike, with 20 good hits among them, and has {sound} " in notes_of(model)


def test_a_block_is_not_odd_for_having_fewer_hits(tmp_path):
    dataset = dataset_of(tmp_path, ["sound"] * 16, hits=5)
    single = [Sample(sample.specimen, sample.entries[:1]) for sample in dataset.samples[:4]]
    assert train(replace(dataset, samples=single + dataset.samples[4:])).training.specimens == {"sound": 16}


@pytest.mark.parametrize("count", [*range(5, 41), 700])
def test_the_core_is_the_majority_even_where_the_rest_are_tighter(count):
    points, wrong = np.random.default_rng(count).normal(size=(count, 400)), np.arange(count) < count // 3
    points[wrong] = 1.6 + points[wrong] / 10
    assert find_majority(points, np.zeros(count)).tolist() == (~wrong).tolist()


def test_a_few_poor_hits_do_not_open_the_limit_to_a_small_defect():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(10, 3, 2, 500))
    logs[:6, 0] *= 1.15
    limits = learn_sound_blocks(list(logs), list("abcdefghij"), 0)
    sound, defective = (limits.sound_blocks.strangeness(size * rng.normal(size=(2, 500))) for size in (1, 1.3))
    assert sound < limits.max_strangeness[0] < defective


def test_blocks_struck_once_give_a_tighter_limit_for_pooled_hits():
    logs = np.random.default_rng(0).normal(size=(20, 1, 2, 500))
    one, pooled = learn_sound_blocks(list(logs), list(map(str, range(20))), 0).max_strangeness
    assert pooled < one


def simulated_after(dataset, real_hits):
    entries = iter([replace(entry, simulated=place >= real_hits) for place, entry in enumerate(dataset.entries)])
    samples = [Sample(sample.specimen, [next(entries) for _ in sample.entries]) for sample in dataset.samples]
    return replace(dataset, samples=samples)


@pytest.mark.parametrize("recipe", ["auto", "paper"])
@pytest.mark.parametrize("real_hits", [1, 21])
def test_a_few_real_hits_do_not_make_a_model_real(tmp_path, recipe, real_hits):
    model = train(simulated_after(dataset_of(tmp_path, ["sound"] * 16 + ["crack"] * 3), real_hits), Options(recipe))
    assert model.simulated
    assert "needs 8 real sound blocks" in notes_of(model)


def test_simulated_hits_have_no_part_in_a_real_model(tmp_path):
    dataset = dataset_of(tmp_path, ["sound"] * 12 + ["vein"] * 20 + ["crack"] * 5).relabelled({"vein": "sound"})
    mixed, real = train(simulated_after(dataset, 36)), train(dataset.only(range(12)))
    assert not mixed.simulated
    assert "Left out 75 simulated hits" in notes_of(mixed)
    assert encode_document(mixed).split(b'"policy"')[1] == encode_document(real).split(b'"policy"')[1]
    assert passes(mixed, "vein") == 0
