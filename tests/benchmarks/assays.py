"""The fuzzy classifier beside scikit-learn: accuracy with 40 % of the rows for training, and training time.

Also the time and memory of the lab's commands at two sizes, which is all that runs without DATA.

python -m tests.benchmarks.assays [DATA]
"""

import subprocess
import sys
import tempfile
import time
import warnings
from datetime import date, timedelta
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
from models.files.table_writer import write_table
from tests.benchmarks.common import heading, row
from tests.support.assays import as_samples, overlapping_quality, synthetic_kaolin
from tests.support.processes import TAPSTONE

REPEATS = 20
SAMPLES, LOTS = (3000, 30_000), (1000, 10_000)
RANGES = {"Fe2O3": (0.4, 1.2), "TiO2": (0.1, 0.4), "K2O": (0.6, 2), "Al2O3": (34, 38)}
RANGES |= {"Brightness": (78, 89), "Moisture": (0.5, 2)}
LIMITS = """grades:
  top: {Fe2O3: {max: 0.6, by: mean}, TiO2: {max: 0.2}, K2O: {max: 1.2}, Al2O3: {min: 36.5, max: 38},
    Brightness: {min: 85}, Moisture: {max: 1.2}}
  poor:
standards: {STD-1: {Fe2O3: 0.8}}"""
# A child's peak memory starts from its parent's, so the command is run from a small process.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""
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


def invented_assays(rows, rng):
    return rng.uniform(*np.transpose(list(RANGES.values())), (rows, len(RANGES))).round(3).tolist()


def write_stock(path, lots):
    rng = np.random.default_rng(0)
    rows = zip(
        invented_assays(lots, rng), *rng.uniform((20, 40), (400, 120), (lots, 2)).round(1).T.tolist(), strict=True
    )
    write_table(
        path, ["Lot", *RANGES, "Tonnes", "Cost"], ([f"L{at}", *own, *rest] for at, (own, *rest) in enumerate(rows))
    )


def write_lab_table(path, samples):
    """Five samples a lot and twenty a batch. Each batch has a duplicate, a blank and a standard, and 1 in 25 fails."""
    rng, rows = np.random.default_rng(0), []
    for at, own in enumerate(invented_assays(samples, rng)):
        batch = at // 20
        when = [str(date(2020, 1, 1) + timedelta(batch // 2)), f"B{batch}"]
        rows.append([f"S{at}", f"L{at // 5}", *when, *own])
        if at % 20 == 19:
            iron = rng.normal(0.8, 0.01) + 0.2 * (batch % 25 == 24)
            rows.append([f"S{at} DUP", "", *when, *(own * rng.normal(1, 0.002, len(own))).round(3).tolist()])
            rows.append(["STD-1", "", *when, round(iron, 3), *[""] * (len(own) - 1)])
            rows.append(["Blank", "", *when, "<0.01", *[""] * (len(own) - 1)])
    write_table(path, ["Sample", "Lot", "Date", "Lab batch", *RANGES], rows)


def cost_of(*arguments):
    """The command's seconds by the clock and of CPU, and its peak MiB."""
    command = [sys.executable, "-c", MEASURE, TAPSTONE, *map(str, arguments)]
    return np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), float)


def command_times(folder):
    (limits := folder / "limits.yaml").write_text(LIMITS)
    for size in SAMPLES:
        write_lab_table(folder / f"samples-{size}.csv", size)
    for size in LOTS:
        write_stock(folder / f"lots-{size}.csv", size)
    jobs = [(name, "samples", SAMPLES) for name in ("grade", "lots", "checks")]
    orders = ("", " --tonnes 5000")
    jobs += [(f"blend --grade top{order}", "lots", LOTS) for order in orders]
    columns = ["sizes", "seconds", "CPU seconds", "MiB", "times the CPU", "times the memory"]
    heading("Whole commands, with 7 limits; the smaller size is the best of 3", "assay", *columns)
    for job, kind, sizes in jobs:
        few, many = ([*job.split(), folder / f"{kind}-{size}.csv", "--limits", limits, "--json"] for size in sizes)
        small, large = np.min([cost_of("assay", *few) for _ in range(3)], axis=0), cost_of("assay", *many)
        pairs = [f"{a:.{digits}f} and {b:.{digits}f}" for a, b, digits in zip(small, large, (2, 2, 0), strict=True)]
        row(job, f"{sizes[0]:,} and {sizes[1]:,} {kind}", *pairs, *(large / small)[1:])


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as name:
        command_times(Path(name))
