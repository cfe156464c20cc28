"""What `evaluate`, `classify` and `model tune` claim."""

from dataclasses import replace

import pytest
from scipy.stats import binomtest

from models.errors import InputError
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.metrics import Confusion
from models.training.evaluation import evaluate_model, in_the_models_words
from tests.support import toy
from tests.support.processes import tapstone


@pytest.fixture(scope="module")
def new_blocks(tmp_path_factory):
    return read_manifest(toy.write_set(tmp_path_factory.mktemp("new"), ["sound"] * 4, seed=991, prefix="n"))


def test_a_few_right_answers_do_not_prove_a_perfect_score():
    labels = ["sound", "crack"] * 8
    exact = binomtest(16, 16).proportion_ci()
    assert Confusion(labels, labels).macro_f_interval == pytest.approx((exact.low, 1), abs=0.04)
    assert Confusion(["sound"] * 5, ["sound"] * 5).macro_f_interval[0] < 0.8


def test_a_model_knows_its_own_blocks(toy_model, toy_manifest):
    said = tapstone("evaluate", toy_manifest, "--model", toy_model).stdout
    assert said.startswith(f"Model {Grader.load(toy_model).name} was trained on all of these blocks")
    assert "100.0%" not in said


def test_own_blocks_are_left_out_under_any_name_and_misses_are_named(toy_model, toy_manifest, new_blocks):
    renamed = [replace(each, id=f"x{each.id}", label="sound") for each in read_manifest(toy_manifest)[:3]]
    hidden = [
        replace(each, label="vein", takes=[replace(t, simulated=True) for t in each.takes]) for each in new_blocks
    ]
    found = evaluate_model(Grader.load(toy_model), [*renamed, *hidden])
    assert found.ids == [each.id for each in hidden]
    assert found.missed and set(found.missed) <= {f"{each.id} (vein)" for each in hidden}
    assert all(words in " ".join(found.notes) for words in ("Left out 3", "recordings are simulated", "not know vein"))


def test_another_word_for_sound_is_refused_until_it_is_named(toy_model, new_blocks):
    model, spanish = Grader.load(toy_model).model, [replace(each, label="sano") for each in new_blocks]
    for named in (None, "sound"):
        with pytest.raises(InputError, match="--sound"):
            in_the_models_words(spanish, model, named)
    assert in_the_models_words(spanish, model, "sano") == new_blocks


def test_an_unfamiliar_block_gets_no_label(tmp_path, toy_model):
    manifest = toy.write_set(tmp_path, ["sound"], record=lambda hit: replace(hit, sample_rate_hz=1.1 * toy.RATE_HZ))
    row = tapstone("classify", toy_model, manifest).stdout.splitlines()[1].split()
    assert row[1] == "review" and row[2] not in Grader.load(toy_model).model.labels


def test_tune_says_when_nothing_changed(tmp_path, toy_model):
    assert "Nothing changed" in tapstone("model", "tune", toy_model, "-o", tmp_path / "same.json").stdout
    assert (tmp_path / "same.json").read_bytes() == toy_model.read_bytes()
