"""The blend and its parts, against scikit-learn and naive calculations."""

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.datasets import load_iris, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge

from models.assay import prototypes
from models.assay.boxes import Boxes
from models.assay.ensemble import best_powers, best_weights, fill_blanks
from models.assay.evaluation import remarks
from models.assay.model import AssayModel, Memberships
from models.assay.prototypes import Bells, Centres
from models.assay.training import train
from models.documents import Array, encode_document
from tests.support.assays import as_samples, overlapping_quality, synthetic_kaolin


def memberships(model, values):
    return np.exp(Memberships(model, values).of_grades(model.method.aggregation, model.method.combination))


@pytest.fixture(scope="module")
def model():
    return train(as_samples(*synthetic_kaolin(90)), {})


def test_boxes_give_each_training_row_its_grade_and_share_out_equal_rows():
    points = np.array([[0.0], [1], [2], [2], [2], [3]])
    boxes = Boxes.of(points, np.array([0, 1, 0, 1, 1, 0]), 2, 400, np.random.default_rng(0))
    assert boxes.memberships(points)[:, 1] == pytest.approx([0, 1, 2 / 3, 2 / 3, 2 / 3, 0])
    assert boxes.memberships(np.array([[0.5]]))[0] == pytest.approx([0.5, 0.5], abs=0.1)


def test_with_many_rows_centres_agree_with_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    grades = rng.choice(3, 5000, p=[0.2, 0.3, 0.5])
    points = (rng.normal(size=(5000, 4)) + 2 * np.eye(4)[grades]) @ (np.eye(4) + 0.3)
    expected = LinearDiscriminantAnalysis().fit(points, grades).predict_proba(points)
    np.testing.assert_allclose(Centres.of(points, grades, 3).memberships(points), expected, atol=0.01)


def test_bells_agree_with_kernel_ridge_regression():
    points, grades = load_iris(return_X_y=True)
    peer = KernelRidge(alpha=prototypes.BELL_DAMPING, kernel="rbf", gamma=prototypes.BELL_STEEPNESS / 4)
    expected = (peer.fit(points, np.eye(3)[grades] - 1 / 3).predict(points) + 1 / 3).clip(0)
    found = Bells.of(points, grades, 3, np.random.default_rng(0)).memberships(points)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=0.002)


def test_the_weights_recover_a_known_mixture():
    parts = np.random.default_rng(0).dirichlet([1, 1], (5000, 3)).transpose(0, 2, 1)
    assert best_weights(parts, parts @ [0.1, 0, 0.9]) == pytest.approx([0.1, 0, 0.9], abs=0.01)


def test_only_a_timid_kind_is_sharpened():
    truth = np.array([[0.8, 0.2]])
    parts = np.stack([truth, truth**0.5, truth**0.25], axis=-1)
    assert best_powers(parts, truth) == (1, 2, 4)


def test_blanks_take_their_conditional_means():
    rows = np.array([[2, np.nan], [np.nan, 1], [np.nan, np.nan], [3, 4]])
    np.testing.assert_allclose(fill_blanks(rows, np.array([[1, 0.5], [0.5, 2]])), [[2, 1], [0.25, 1], [0, 0], [3, 4]])


def test_validation_weighs_the_centres_by_the_shape_of_the_grades():
    rings = train(as_samples(*make_circles(200, noise=0.1, factor=0.5, random_state=0)), {})
    ordered = train(as_samples(*overlapping_quality(400)), {})
    assert rings.blend.weights[1] < 0.05 < 0.3 < ordered.blend.weights[1]


def test_memberships_sum_to_one_and_fade_for_a_wild_row(model):
    values = synthetic_kaolin(90)[0][:2]
    values[1, 7] = 90
    assert memberships(model, values).sum(axis=1) == pytest.approx([1, 0], abs=1e-6)


def test_a_model_comes_back_from_its_file_unless_it_is_damaged(model):
    assert msgspec.json.decode(encode_document(model), type=AssayModel) == model
    with pytest.raises(ValueError, match="does not suit"):
        replace(model, variables=model.variables[1:])
    with pytest.raises(ValueError, match="box is missing"):
        replace(model.blend.boxes, links=Array.of(model.blend.boxes.links.values + 1e6))


@pytest.mark.parametrize(
    ("fixed", "blended"),
    [({"variant": "kernel"}, True), ({"sub_classes": 2}, False), ({"variant": "histogram"}, False)],
)
def test_a_method_option_lets_the_sub_classes_rank_the_grades(fixed, blended):
    model = train(as_samples(*synthetic_kaolin(30)), fixed)
    assert bool(model.blend) == blended
    assert fixed.items() <= msgspec.structs.asdict(model.method).items()


@pytest.mark.parametrize("grades", ["ab", "aab", "abcdef", "aaaaaaaab"])
def test_tiny_tables_with_constant_and_blank_columns_train(grades):
    values = np.array([[place, 1, np.nan] for place in range(len(grades))])
    found = memberships(train(as_samples(values, grades), {}), values)
    assert ((found >= 0) & (found <= 1)).all()
    assert found[0].argmax() == 0


def test_the_remarks_give_the_chance_level_and_the_variant():
    chance, variant = remarks(as_samples(np.zeros((4, 1)), "abbb"))
    assert "b is right for 75.0 %" in chance
    assert "kernel" in variant
