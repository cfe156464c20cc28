"""Finds the blocks that are labelled sound and do not ring like the rest, since saw lines do mislabel.

It comes before all other learning, because a model soon learns to forgive a defect that it is shown as sound.
Spectra can only be compared with each other, so it goes by the majority, where the modal recipe goes by physics.
"""

import math

import numpy as np
from msgspec.structs import replace
from scipy.spatial.distance import cdist

from models.documents import Bools, Floats
from models.errors import InputError
from models.spectral.log_spectrum import LogSpectrum
from models.spectral.training.levels import measure
from models.spectral.training.spectra import with_alignment
from models.training.dataset import Dataset, Progress

# How far a block's log squared distance may lie above the usual one, in standard deviations. A few blocks show
# their spread poorly, so the margin is kept between twice the usual square and about seven times.
DEVIATIONS, MIN_MARGIN, MAX_MARGIN = 3.0, 0.7, 2.0
# Among fewer blocks, two lie close by chance. The upper number bounds the table of distances.
MIN_COMPARED, MAX_COMPARED = 4, 300
# A cluster is clear if it has this many blocks and this share of all, and squared distances that differ by this factor.
MIN_CLUSTER, MIN_CLUSTER_SHARE, CLEARLY_CLOSER = 4, 0.2, 2.0


def without_odd_blocks(dataset: Dataset, spectrum: LogSpectrum, sound_label: str, progress: Progress) -> Dataset:
    """The data set, less the odd blocks, with a note that names them. Refuses a majority that may be cracked."""
    sound = [sample for sample in dataset.samples if sample.specimen.label == sound_label]
    if len(sound) < MIN_COMPARED:
        return dataset
    # A defect moves peaks, whereas valleys move with every blow.
    peaks = with_alignment(replace(spectrum, scale="peaks"), dataset, sound_label)
    means, scatter = [], []
    for sample in progress(sound, "Comparing sound blocks"):
        vectors = measure(peaks, sample, dataset).vectors
        means.append(vectors.mean(axis=0))
        if len(vectors) > 1:
            scatter.append(vectors.var(axis=0, ddof=1).sum())
    # The mean of fewer hits lies further out, which says nothing about the block.
    noise = np.median(scatter or [0]) / np.array([len(sample.entries) for sample in sound])
    points, excess = np.array(means), noise - np.median(noise)
    usual = find_majority(points, excess)
    compared = np.flatnonzero(usual)[:MAX_COMPARED]
    # With no force channel the blow is part of each spectrum, so sound blocks scatter too.
    alike = compared[find_tight_minority(points[compared], excess[compared])]
    if len(alike) and dataset.hammer_channel is not None:
        raise InputError(
            f"Of {len(sound)} blocks labelled {sound_label}, {len(alike)} ring alike, as sound blocks do: "
            f"{', '.join(sound[place].specimen.id for place in alike)}. The rest differ from them and from each other, "
            "as cracked blocks do. Check the findings of the rest, and that no block is listed under several names."
        )
    odd = [sample.specimen.id for sample, kept in zip(sound, usual, strict=True) if not kept]
    if not odd:
        return dataset
    kept = dataset.only(place for place, sample in enumerate(dataset.samples) if sample.specimen.id not in odd)
    return kept.noting(
        f"Left out {len(odd)} of {len(sound)} blocks labelled {sound_label}, which do not ring like the rest. "
        f"Check their findings: {', '.join(odd)}."
    )


def find_majority(points: Floats, excess: Floats) -> Bools:
    """Which points lie with the tightest majority. `excess` is taken off each one's squared distance."""
    compared = np.linspace(0, len(points) - 1, min(len(points), MAX_COMPARED)).astype(int)
    between = cdist(points[compared], points[compared], "sqeuclidean") - excess[compared] - excess[compared, None]
    half = len(compared) // 2 + 1
    centre = np.sort(between)[:, half - 1].argmin()
    members = np.isin(np.arange(len(points)), compared[between[centre].argsort()[:half]])
    # The half is tighter than sound blocks are, so the limit is taken again from those that it lets in.
    for _ in range(2):
        count = members.sum()
        squares = cdist(points, points[members].mean(axis=0, keepdims=True), "sqeuclidean")[:, 0]
        # A member pulls the mean towards itself, and an outsider sees the mean's own error.
        squares *= np.where(members, count / (count - 1), count / (count + 1))
        distances = np.log(np.maximum(squares - excess, 1e-12))
        low, median = np.quantile(distances[members], [0.16, 0.5])
        members = distances <= median + np.clip(DEVIATIONS * (median - low), MIN_MARGIN, MAX_MARGIN)
    return members


def find_tight_minority(points: Floats, excess: Floats) -> Bools:
    """Which points, if any, form a clear cluster among scattered ones, as sound blocks do among cracked ones."""
    size, none = max(MIN_CLUSTER, math.ceil(MIN_CLUSTER_SHARE * len(points))), np.zeros(len(points), bool)
    if len(points) < 2 * size:
        return none
    between = cdist(points, points, "sqeuclidean") - excess - excess[:, None]
    np.fill_diagonal(between, 0)
    nearest, reaches = np.sort(between)[:, [1, size - 1]].T
    tight = CLEARLY_CLOSER * reaches < np.median(reaches)
    if (count := tight.sum()) < size:
        return none
    # The dense middle of one cloud has no gap around it, and the cloud's other points have close neighbours too.
    within, gap = between[tight][:, tight].sum() / (count * (count - 1)), between[~tight][:, tight].mean(axis=1).min()
    return tight & (gap > CLEARLY_CLOSER * within and np.median(nearest[~tight]) > within)
