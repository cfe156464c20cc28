"""Speed and memory, each beside its peer in the same run, on one thread unless the row says otherwise.

python -m tests.benchmarks.speed DATA [scoring] [em] [station] [start] [training] [memory]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import subprocess
import sys
import time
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
from tests.benchmarks import live
from tests.benchmarks.common import block_model, blocks, blocks_manifest, heading, row, temporary_site
from tests.support import toy
from tests.support.processes import TAPSTONE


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
    bare, theirs, *ours = best_us(
        lambda: scipy.fft.rfft(samples),
        peer,
        lambda: posterior(paper.model, paper.score([Hit(samples, 1e5, 0)])[1].logits[0]),
        lambda: auto.grade([Hit(samples, 1e5, 0)]),
    )
    heading(
        "One hit of 8 × 5000 to its posterior", "work", "µs", "times faster than scikit-learn", "times the bare FFT"
    )
    names = ["bare FFT (scipy.fft)", "PCA and 12 GaussianMixtures", "paper", "auto, with checks and verdict"]
    for name, took in zip(names, [bare, theirs, *ours], strict=True):
        row(name, round(took), theirs / took, took / bare)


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
    def help_s():
        return timeit.timeit(lambda: subprocess.run([TAPSTONE, "--help"], capture_output=True, check=True), number=1)

    def ready_s():
        with temporary_site() as site:
            return live.LiveStation(site, data).start_s

    heading("Starting, median of 7", "work", "seconds")
    for name, measure in {"tapstone --help": help_s, "a station on ALSA, to ready": ready_s}.items():
        row(name, f"{np.median([measure() for _ in range(7)]):.2f}")


def training(data):
    heading("Training auto on every core, hits of 8 × 5000", "hits", "seconds", "peak MiB, workers included")
    manifest = blocks_manifest(data, "300")
    header, *rows = (line.split(",") for line in manifest.read_text().split())
    for copies in (1, 10):
        with temporary_site() as site:
            listed = [
                [f"{copy}-{file}", f"{copy}-{name}", label, name]
                for copy in range(copies)
                for file, name, label in rows
            ]
            for file, *_ in listed:
                (site.folder / file).hardlink_to(manifest.with_name(file.split("-", 1)[1]))
            toy.write_table(site.folder / "manifest.csv", [[*header, "group"], *listed])
            start_s, peak_bytes = time.monotonic(), 0
            service = site.service(
                "train", "train", site.folder / "manifest.csv", "--hammer-channel", 0, "-o", site.folder / "model.json"
            )
            while service.process.poll() is None:
                peak_bytes = max(peak_bytes, live.resident_bytes(service.process.pid))
                time.sleep(0.1)
            assert service.process.returncode == 0, service.log
            row(len(listed), time.monotonic() - start_s, peak_bytes >> 20)


PARTS = {
    "scoring": scoring,
    "em": em,
    "station": live.under_load,
    "start": start,
    "training": training,
    "memory": live.memory,
}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
