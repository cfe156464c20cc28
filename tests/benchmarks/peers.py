"""scikit-learn's classifiers, untuned, on the points that Tapstone's own mixture sees."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

PEERS = ["GaussianMixture", "LabelSpreading", "SVC", "random forest"]


def peer_answers(points, labels, tested, components):
    """Each peer's answers for `tested`. A label of -1 means unlabelled, which only LabelSpreading uses."""
    known, ridge = labels >= 0, 3e-3 * points.var(axis=0).mean()
    classes = np.unique(labels[known])
    likelihoods = []
    for label in classes:
        own = np.tile(points[labels == label], (1 + (np.sum(labels == label) < 2), 1)).astype(float)
        mixture = GaussianMixture(min(components, len(own)), reg_covar=ridge, random_state=0).fit(own)
        likelihoods.append(mixture.score_samples(tested) + np.log(len(own)))
    return [
        classes[np.argmax(likelihoods, axis=0)],
        LabelSpreading("knn").fit(points, labels).predict(tested),
        SVC(C=10).fit(points[known], labels[known]).predict(tested),
        RandomForestClassifier(random_state=0).fit(points[known], labels[known]).predict(tested),
    ]
