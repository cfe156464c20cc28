"""The fuzzy classifier beside scikit-learn: accuracy with 40 % of the rows for training, and training time.

python -m tests.benchmarks.assays DATA
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn import datasets
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from models.assay.grading import grade
from models.assay.samples import read_training_samples
from models.assay.training import train
from tests.benchmarks.common import heading, row
from tests.support.assays import as_samples, overlapping_quality, synthetic_kaolin

REPEATS = 20
PEERS = {
    "random forest": RandomForestClassifier(random_state=0),
    "SVC": SVC(),
    "kNN": KNeighborsClassifier(),
    "QDA": QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.1),
}


def iron_ore(data):
    """Without its one row of basalt, which no stratified split can share out."""
    samples = read_training_samples(data / "assays/iron-ore.csv", "Lithotype")
    return samples.only(np.flatnonzero(np.array(samples.grades) != "basalt"))


def tables(data):
    yield "wine", as_samples(*datasets.load_wine(return_X_y=True))
    yield "iris", as_samples(*datasets.load_iris(return_X_y=True))
    yield "cancer", as_samples(*datasets.load_breast_cancer(return_X_y=True))
    yield "moons", as_samples(*datasets.make_moons(500, noise=0.2, random_state=0))
    yield "rings", as_samples(*datasets.make_circles(500, noise=0.1, factor=0.5, random_state=0))
    yield "glass", read_training_samples(data / "assays/glass.csv", "type")
    yield "pottery", read_training_samples(data / "assays/pottery.csv", "region")
    yield "iron ore", iron_ore(data)
    yield "overlapping quality", as_samples(*overlapping_quality(1600))
    yield "digits", as_samples(*datasets.load_digits(return_X_y=True))
    values, progression = datasets.load_diabetes(return_X_y=True)
    yield "diabetes, in thirds", as_samples(values, np.digitize(progression, np.quantile(progression, [1 / 3, 2 / 3])))


def one_split(training, tested):
    warnings.simplefilter("ignore")
    kernel, histogram = (grade(train(training, {"variant": variant}), tested) for variant in ("kernel", "histogram"))
    answers = [[None if each.tied else each.nearest for each in found] for found in (kernel, histogram)]
    for peer in PEERS.values():
        answers.append(
            make_pipeline(StandardScaler(), peer).fit(training.values, training.grades).predict(tested.values)
        )
    return [
        *(100 * np.mean(np.array(each) == tested.grades) for each in answers),
        100 * np.mean([not each.grade for each in kernel]),
    ]


def main(data):
    heading(
        f"Accuracy over {REPEATS} splits, %", "table", "default", "histogram", *PEERS, "gap to the best", "no grade"
    )
    for name, samples in tables(data):
        splits = StratifiedShuffleSplit(REPEATS, train_size=0.4, random_state=0).split(samples.values, samples.grades)
        *scores, ungraded = np.mean(
            Parallel(-1)(delayed(one_split)(*map(samples.only, split)) for split in splits), axis=0
        )
        row(name, *scores, scores[0] - max(scores[2:]), ungraded)
    heading("Training time, 10 variables", "rows", "seconds")
    for rows in (1410, 14_100):
        samples, start_s = as_samples(*synthetic_kaolin(rows)), time.perf_counter()
        train(samples, {})
        row(rows, time.perf_counter() - start_s)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
