"""Simulated company for a few labels: on made-up shifts, and on a short bar of marble with six sensors."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from edge.cli.model import describe
from models.documents import Array, encode_document
from models.errors import InputError
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.modal.shifts import Reference
from models.modal.stored import SHIFTED_MODES, Shifts
from models.modal.training.augmentation import AugmentedSet
from models.modal.training.block_fits import with_simulated
from models.physics.rig import Defect, Rig
from models.physics.stiffness import isotropic
from models.simulation.recordings import simulate
from models.training.dataset import quietly, survey
from models.training.em import UNLABELLED
from models.training.evaluation import cross_validate, overview
from models.training.options import Options
from models.training.recipes import shared_fits, train

NAMES = {"sound": "sound", "crack_zx_through": "seam", "hole_y_through": "hole_y_through"}
RIG = Rig(
    size_mm=(120, 90, 300),
    sensors_mm=((95, 70, 300), (100, 20, 0), (20, 90, 40), (100, 0, 170), (0, 70, 110), (120, 15, 245)),
    contact_us=40,
    window_ms=30,
    degree=8,
    defects={"seam": Defect("crack_zx_through")},
)


def made_up(label, count, rng):
    """Class 0 is sound. Each other class's shifts lie on an arc in a plane of its own."""
    angles, rows = rng.uniform(0, 3, count), rng.normal(0, 4e-4, (count, 9))
    if label:
        rows[:, 2 * label - 2 : 2 * label] += 0.01 * np.column_stack([np.cos(angles), np.sin(angles)])
    return rows - rows.mean(axis=1, keepdims=True)


def named(each, simulated_as, scale=1):
    """The share of new pieces that is named rightly, and the classes that kept their company."""
    rng, truths = np.random.default_rng(0), np.repeat(range(5), 20)
    points, new = (0.003 * np.arange(-4, 5) + np.vstack([made_up(it, 20, rng) for it in range(5)]) for _ in range(2))
    findings = np.where(np.arange(100) % 20 < each, truths, UNLABELLED)
    solved = {label: scale * made_up(like, 40, rng) for label, like in simulated_as.items()}
    company = AugmentedSet(points, findings, truths == 0, 0, 5, solved, seed=0)
    weights = company.choose(list(map(str, range(100)))).weights
    answers = company.mixture(weights, np.ones(100, bool)).log_likelihoods(new).argmax(axis=1)
    return np.mean(answers == truths), np.flatnonzero(weights).tolist()


@pytest.mark.parametrize("scale", [0.4, 2.2])
def test_real_pieces_correct_the_offset_and_the_scale(scale):
    assert named(2, {1: 1, 2: 2, 3: 3, 4: 4}, scale) == (pytest.approx(1, abs=0.02), [1, 2, 3, 4])


def test_company_that_the_labels_contradict_is_dropped():
    right, kept = named(8, {1: 2, 2: 1, 3: 3})
    assert right > 0.95
    assert not {1, 2} & set(kept)


def test_a_missing_shift_is_guessed_from_those_that_go_with_it():
    pattern = np.array([0.01, -0.01, 0.02, -0.02])
    shifts = Shifts([0, 1, 2, 3], Array.of(np.outer(pattern, pattern) + 1e-8 * np.eye(4)))
    assert shifts.vector(0.05 + pattern * [1, 1, np.nan, 1]) == pytest.approx(pattern, abs=1e-4)


@pytest.fixture(scope="module")
def bars(tmp_path_factory):
    """A study with two labels a class, and every specimen with its true label. The last six are kept out."""
    kinds = [*list(NAMES) * 2, *["sound"] * 7, *list(NAMES) * 2]
    specimens = read_manifest(simulate(tmp_path_factory.mktemp("bars"), RIG, kinds, 2, 0, quietly))
    specimens = [replace(each, label=NAMES[each.label]) for each in specimens]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("models.modal.training.block_fits.PIECES_EACH", 14)
        patch.setattr("models.modal.training.block_fits.LEARNING_BLOCKS", (6,))
        listed = specimens[:6] + [replace(each, label=None) for each in specimens[6:-6]]
        yield shared_fits(survey(listed), Options("modal", rig=RIG, jobs=1)), specimens


@pytest.mark.slow
def test_two_labels_a_class_name_new_pieces_and_the_model_says_how(bars, capsys):
    block_fits, specimens = bars
    grader = Grader(encode_document(train(block_fits.dataset, Options("modal", rig=RIG), block_fits=block_fits)))
    judged = [grader.grade(each.hits(), each.block_shape) for each in specimens[-6:]]
    assert [each.label for each in judged] == list(NAMES.values()) * 2
    assert [each.verdict == "pass" for each in judged] == [True, False, False] * 2
    assert (len(grader.model.held_out.sound), len(grader.model.held_out.defective)) == (2, 4)
    describe(grader)
    assert "to name hole_y_through, seam" in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
def test_folds_share_the_study_and_count_only_real_pieces(bars, monkeypatch):
    block_fits, options = bars[0], Options("modal", rig=RIG)
    monkeypatch.delattr("models.training.recipes.learn_and_fit")
    found = cross_validate(
        [each.specimen for each in block_fits.dataset.samples], block_fits.dataset, options, 2, block_fits=block_fits
    )
    assert (len(found.truths), found.share("pass", sound=False).count) == (6, 0)
    assert overview(block_fits.dataset, options, block_fits).points.shape == (13, 2)


def test_modes_that_cross_or_go_missing_keep_their_names():
    sound = Reference.of(np.array(RIG.size_mm) / 1000, isotropic(0.27), RIG.sensor_places)
    moved = np.random.default_rng(0).normal(0, 0.015, len(sound.frequencies))
    heard = np.delete(np.arange(len(moved)), 4)[::-1]
    found = sound.shifts((sound.frequencies * np.exp(moved))[heard], sound.shapes[heard], 1)
    moved[4] = np.nan
    assert found == pytest.approx(moved[:SHIFTED_MODES], nan_ok=True)


@pytest.mark.slow
def test_the_rig_file_can_refuse_company_and_an_unknown_defect_is_named(bars):
    block_fits = bars[0]
    assert not with_simulated(
        block_fits, structs.replace(RIG, defects={"hole_y_through": None}), Options(), quietly
    ).simulated
    with pytest.raises(InputError, match="hole_x_half"):
        train(block_fits.dataset, Options("modal", rig=structs.replace(RIG, defects={"seam": Defect("hole_x_hal")})))
