"""The fuzzy classifier beside scikit-learn: accuracy with 40 % of the rows for training, and training time.

Also the time that a blend takes, which is all that runs without DATA.

python -m tests.benchmarks.assays [DATA]
"""

import sys
import tempfile
import time
import timeit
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

from models.assay.blending import Order, plan_blend
from models.assay.contract import Contract
from models.assay.grading import grade
from models.assay.samples import read_training_samples
from models.assay.stock import read_stock
from models.assay.training import train
from models.files.table_writer import write_table
from tests.benchmarks.common import heading, row
from tests.support.assays import as_samples, overlapping_quality, synthetic_kaolin
from tests.support.processes import tapstone

REPEATS = 20
BLEND_LIMITS = """top: {Fe2O3: {max: 0.6}, TiO2: {max: 0.2}, K2O: {max: 1.2}, Al2O3: {min: 36.5, max: 38},
  Brightness: {min: 85}, Moisture: {max: 1.2}}"""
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


def blend_times(folder, lots=1000):
    ends = {"Fe2O3": (0.4, 1.2), "TiO2": (0.1, 0.4), "K2O": (0.6, 2), "Al2O3": (34, 38), "Brightness": (78, 89)}
    ends |= {"Moisture": (0.5, 2), "Tonnes": (20, 400), "Cost": (40, 120)}
    cells = np.random.default_rng(0).uniform(*np.transpose(list(ends.values())), (lots, len(ends))).round(2).tolist()
    write_table(table := folder / "stock.csv", ["Lot", *ends], ([f"L{at}", *own] for at, own in enumerate(cells)))
    (limits := folder / "limits.yaml").write_text(BLEND_LIMITS)
    contract = Contract.read(None, limits)

    def times_ms(order):
        options = ["--tonnes", order.tonnes, "--least", order.least] if order.tonnes else []
        jobs = (
            lambda: plan_blend(contract, read_stock(table, contract, "top"), order),
            lambda: tapstone("assay", "blend", table, "--limits", limits, "--grade", "top", "--json", *options),
        )
        return [round(1000 * np.median(timeit.repeat(job, number=1, repeat=3))) for job in jobs]

    heading(f"Blending {lots} lots to 7 limits, median of 3, ms", "aim", "reading and planning", "whole command")
    row("most tonnes", *times_ms(Order("top")))
    row("least cost", *times_ms(Order("top", 5000, "cost")))
    row("least good clay", *times_ms(Order("top", 5000, "good-clay")))
    row("no blend", *times_ms(Order("top", 150_000, "cost")))


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as name:
        blend_times(Path(name))
