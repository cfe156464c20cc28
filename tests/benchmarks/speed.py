"""Speed and memory, each beside its peer in the same run, on one thread unless the row says otherwise.

python -m tests.benchmarks.speed DATA [PART ...]

The parts are listed in PARTS, below.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import sys
import timeit
import warnings
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from models.impact.hit import Hit
from models.impact.verdict import posterior
from models.training.em import UNLABELLED, Regularisation, SemiSupervisedEM
from tests.benchmarks import commands, live
from tests.benchmarks.common import block_model, blocks, heading, row, temporary_site


def best_us(*functions, number=100):
    """Turn about, so that a busy spell hits them all alike."""
    return np.min(
        [[timeit.timeit(each, number=number) / number * 1e6 for each in functions] for _ in range(15)], axis=0
    )


def scoring(data):
    specimens = blocks(data, "76")
    samples = next(specimens[0].hits()).samples

    def features(hit):
        return np.abs(scipy.fft.rfft(hit[1:])).ravel() / hit[0].max()

    vectors, labels = zip(
        *((features(hit.samples), each.label) for each in specimens for hit in each.hits()), strict=True
    )
    pca = PCA(7, random_state=0).fit(np.array(vectors))
    points = pca.transform(np.array(vectors)).astype(float)
    mixtures = [GaussianMixture(9, random_state=0).fit(points[np.array(labels) == label]) for label in set(labels)]

    def peer():
        point = pca.transform(features(samples)[None])
        return softmax([mixture.score_samples(point)[0] for mixture in mixtures])

    paper, auto = (block_model(data, recipe)[0] for recipe in ("paper", "auto"))
    theirs, *ours = best_us(
        peer,
        lambda: posterior(paper.model, paper.score([Hit(samples, 1e5, 0)])[1].logits[0]),
        lambda: auto.grade([Hit(samples, 1e5, 0)]),
    )
    heading("One hit of 8 × 5000 to its posterior", "work", "µs", "times faster than scikit-learn")
    names = ["PCA and 12 GaussianMixtures", "paper", "auto, with checks and verdict"]
    for name, took in zip(names, [theirs, *ours], strict=True):
        row(name, round(took), theirs / took)


def em(_data):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=(6000, 7)), np.arange(6000) % 12
    peer = GaussianMixture(108, max_iter=10, tol=0, warm_start=True, init_params="random_from_data").fit(points)
    heading(
        "An EM iteration: 6,000 points, 108 Gaussians, 7 dimensions",
        "labelled",
        "ms",
        "GaussianMixture, ms",
        "times faster",
    )
    start = SemiSupervisedEM(points, labels, Regularisation(3e-3)).start(9, rng)
    for share in (0.3, 0):
        ours = SemiSupervisedEM(
            points, np.where(np.arange(6000) < share * 6000, labels, UNLABELLED), Regularisation(3e-3)
        )
        own, theirs = best_us(lambda ours=ours: ours.fit(start, 10, 0), lambda: peer.fit(points), number=1) / 1e4
        row(f"{share:.0%}", own, theirs * 10 / 11, theirs * 10 / 11 / own)  # its fit ends with one more E step


def start(data):
    def ready_s():
        with temporary_site() as site:
            return live.LiveStation(site, data).start_s

    heading("Starting, median of 7", "work", "seconds")
    row("a station on ALSA, to ready", f"{np.median([ready_s() for _ in range(7)]):.2f}")


PARTS = {
    "scoring": scoring,
    "em": em,
    "station": live.under_load,
    "start": start,
    "reading": commands.reading,
    "assays": commands.assays,
    "classifying": commands.classifying,
    "training": commands.training,
    "memory": live.memory,
    "modal-memory": live.modal_memory,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
