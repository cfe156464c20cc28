"""The steps of the method, against worked numbers and naive calculations."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn.datasets import load_iris

from models.assay import bandwidth, cmeans
from models.assay.curves import Curves, log_kernel_density, possibilities
from models.assay.model import combine
from tests.support.toy import outside_data


def column(*values):
    return np.array(values, float)[:, None]


def test_c_means():
    points, start = column(0, 1, 3, 4), column(0, 4)
    assert cmeans.memberships(points, start)[:, 0] == pytest.approx([1, 0.9, 0.1, 0])
    assert cmeans.find_centres(points, start, iterations=1).ravel() == pytest.approx([0.461538, 3.538462], abs=1e-6)
    assert cmeans.find_centres(points, start, tolerance=1e-9).ravel() == pytest.approx([0.492441, 3.507559], abs=1e-6)


@pytest.mark.parametrize(("norm", "expected"), [(np.eye(2), [0.2, 0.8]), (np.diag([0.25, 1]), [0.5, 0.5])])
def test_c_means_norms(norm, expected):
    points = cmeans.in_norm(np.array([[2, 0], [0, 0], [2, 1.0]]), norm)
    assert cmeans.memberships(points[:1], points[1:])[0] == pytest.approx(expected)


def test_c_means_finds_the_iris_centres_that_others_print():
    expected = json.loads(outside_data("assays/iris_fcm_reference.json").read_text())["centres"]
    values = load_iris().data
    np.testing.assert_allclose(cmeans.find_centres(values, values[[0, 60, 120]], tolerance=1e-8), expected, atol=1e-4)


@given(st.integers(1, 60), st.integers(1, 12), st.sampled_from(["euclidean", "mahalanobis"]))
def test_sub_classes_share_out_every_row_and_none_is_tiny(rows, count, norm):
    rng = np.random.default_rng(rows)
    parts = cmeans.sub_classes(rng.integers(0, 3, (rows, 2)).astype(float), count, norm, rng)
    assert sorted(np.concatenate(parts)) == list(range(rows))
    assert min(map(len, parts)) >= min(rows, 5)


def test_histogram_memberships():
    values = column(*[0.5] * 2, *[1.5] * 5, *[2.5] * 3)
    curves = Curves.from_histograms(values, np.zeros(1), np.array([3.0]), 3, "1983")
    found = np.exp(curves.log_memberships(column(0.5, 1.5, 2.5, 1, 2, 3, 3.5))).ravel()
    assert found == pytest.approx([0.6, 1, 0.8, 0.8, 0.9, 0.4, 0], abs=1e-6)


def test_kernel_density():
    assert np.exp(log_kernel_density(np.ones((1, 1)), column(0, 1, 3), np.ones(1))) == pytest.approx(0.231635, abs=1e-6)


@pytest.mark.parametrize(
    ("transform", "expected", "tolerance"), [("1983", [0.801252, 0.261464], 0.001), ("2004", [0.317311, 0.0455], 0.01)]
)
def test_the_possibility_of_a_standard_normal(transform, expected, tolerance):
    curves = Curves.from_kernels(column(0), np.ones(1), transform)
    assert np.exp(curves.log_memberships(column(1, 2))).ravel() == pytest.approx(expected, abs=tolerance)
    assert np.diff(curves.log_memberships(column(3.9, 4.1, 50, 500)).ravel()).max() < 0


@given(st.lists(st.integers(0, 4), min_size=1).filter(any))
def test_both_transforms_follow_their_definitions_ties_and_all(counts):
    shares = np.array(counts) / sum(counts)
    assert possibilities(shares, "1983") == pytest.approx([np.minimum(shares, own).sum() for own in shares])
    assert possibilities(shares, "2004") == pytest.approx([shares[shares <= own].sum() for own in shares])


def exact_error(values):
    pilot = values.std(ddof=1) * bandwidth.pilot(len(values))
    return lambda width: bandwidth.bootstrap_error(
        np.array([width]), (values - values.T).ravel(), len(values), pilot
    ).sum()


def test_the_smoothed_bootstrap_bandwidth():
    values = column(0, 1, 3)
    best = minimize_scalar(exact_error(values), bounds=(0.1, 5))
    assert (exact_error(values)(1), best.x, best.fun) == pytest.approx((0.049475, 1.809937, 0.027433), abs=2e-5)
    assert bandwidth.bandwidths(values) == pytest.approx(1.809937, rel=0.03)


def test_binning_keeps_the_bandwidth_of_a_skewed_sample():
    values = np.random.default_rng(0).lognormal(size=(300, 1))
    assert bandwidth.bandwidths(values) == pytest.approx(
        minimize_scalar(exact_error(values), bounds=(0.01, 5)).x, rel=0.03
    )


@pytest.mark.parametrize(("combination", "expected"), [("max", [0.4, 0.5]), ("sum", [0.7, 0.5])])
def test_sub_classes_combine(combination, expected):
    least = np.log([[0.8, 0.4], [0.3, 0.9], [0.6, 0.5]]).min(axis=1, keepdims=True)
    assert np.exp(combine(least, np.array([0, 0, 1]), combination))[0] == pytest.approx(expected)
