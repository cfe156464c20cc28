import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from models.training import pca
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM


def clouds(rng, classes=3, each=150, dimensions=3):
    labels = np.repeat(np.arange(classes), each)
    centres = rng.normal(0, 3, (classes, 2, dimensions))
    return centres[labels, rng.integers(2, size=len(labels))] + rng.normal(size=(len(labels), dimensions)), labels


def covariances(mixture):
    return np.linalg.inv(mixture.whiteners.transpose(0, 2, 1) @ mixture.whiteners)


@given(st.integers(0, 10_000), st.floats(0.2, 1))
def test_the_unregularised_objective_never_falls(seed, labelled_share):
    rng = np.random.default_rng(seed)
    points, labels = clouds(rng)
    labels[rng.random(len(labels)) > labelled_share] = UNLABELLED
    em = SemiSupervisedEM(points, labels, Regularisation())
    mixture, objectives = em.start(2, rng), []
    for _ in range(12):
        mixture, objective = em.step(mixture)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-9
    assert objectives[-1] > objectives[0]


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_with_every_label_it_is_scikit_learn_from_the_same_start():
    rng = np.random.default_rng(0)
    points, labels = clouds(rng)
    em = SemiSupervisedEM(points, labels, Regularisation())
    start = em.start(3, rng)
    fitted = em.fit(start, iterations=15, tolerance=0)
    for label in range(3):
        own = start.classes == label
        peer = GaussianMixture(
            3,
            reg_covar=0,
            tol=0,
            max_iter=15,
            weights_init=start.weights[own] / start.weights[own].sum(),
            means_init=start.means[own],
            precisions_init=np.linalg.inv(covariances(start)[own]),
        ).fit(points[labels == label])
        np.testing.assert_allclose(fitted.means[own], peer.means_, atol=1e-8)
        np.testing.assert_allclose(covariances(fitted)[own], peer.covariances_, atol=1e-8)
        np.testing.assert_allclose(3 * fitted.weights[own], peer.weights_, atol=1e-8)


def test_posteriors_agree_with_a_naive_calculation():
    rng = np.random.default_rng(1)
    points, labels = clouds(rng)
    em = SemiSupervisedEM(points, labels, Regularisation(ridge=1e-3, shrinkage=0.3))
    mixture = em.fit(em.start(2, rng))
    joint = np.zeros((len(points), 3))
    for label, weight, mean, covariance in zip(
        mixture.classes, mixture.weights, mixture.means, covariances(mixture), strict=True
    ):
        joint[:, label] += weight * multivariate_normal(mean, covariance).pdf(points)
    np.testing.assert_allclose(
        softmax(mixture.log_joint(points), axis=1), joint / joint.sum(1, keepdims=True), atol=1e-10
    )


def test_unlabelled_points_move_the_means_towards_the_truth():
    rng = np.random.default_rng(2)
    points = np.r_[rng.normal(-3, 1, (500, 1)), rng.normal(3, 1, (500, 1))]
    labels = np.full(1000, UNLABELLED)
    order = points[:, 0].argsort()
    labels[order[:4]], labels[order[-4:]] = 0, 1
    em = SemiSupervisedEM(points, labels, Regularisation(ridge=1e-3))
    np.testing.assert_allclose(em.fit(em.start(1, rng), tolerance=1e-8).means[:, 0], [-3, 3], atol=0.15)


def test_streamed_pca_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(pca, "CHUNK_BYTES", 10_000)
    rng = np.random.default_rng(3)
    rows = rng.normal(size=(200, 300)) * 0.9 ** np.arange(300) + 5
    spool = pca.Spool(rows)
    points = pca.project(spool, *pca.principal_axes(spool, 7, rng))
    np.testing.assert_allclose(np.abs(points), np.abs(PCA(7, svd_solver="full").fit_transform(rows)), atol=1e-3)
