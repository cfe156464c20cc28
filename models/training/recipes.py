"""Training a model from a data set."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from models.documents import Array
from models.impact.features import Alignment, LogSpectrum, PlainSpectrum
from models.impact.model import Gaussians, Model, Recipe
from models.training.dataset import Dataset, Progress, quietly
from models.training.em import Regularisation, SemiSupervisedEM
from models.training.pca import Spool, principal_axes, project


def train(
    dataset: Dataset,
    recipe: Recipe = "auto",
    sound_label: str = "sound",
    seed: int = 0,
    progress: Progress = quietly,
) -> Model:
    dataset.require_label(sound_label)
    rng, entries = np.random.default_rng(seed), dataset.entries
    ring_s = min(entry.ring_s for entry in entries)
    band_hz = min(entry.usable_band_hz for entry in entries)
    rate_hz = float(np.median([entry.sample_rate_hz for entry in entries]))
    spectrum: PlainSpectrum | LogSpectrum
    alignment = None
    if recipe == "paper":
        window_s = min(entry.lead_s + entry.ring_s for entry in entries)
        spectrum = PlainSpectrum(lead_s=window_s - ring_s, window_s=window_s, high_hz=band_hz)
        dimensions, components, regularisation = 7, 9, Regularisation(ridge=3e-3)
    else:
        lead_s = max(16 / rate_hz, ring_s / 100)
        high_hz = min(0.96 * band_hz, 45_000)
        low_hz, step = max(2 / ring_s, high_hz / 100), max(1e-3, 1 / (ring_s * high_hz))
        spectrum = LogSpectrum(lead_s=lead_s, window_s=ring_s, low_hz=low_hz, high_hz=high_hz, step=step)
        dimensions, components, regularisation = 48, 1, Regularisation(ridge=1e-3, shrinkage=0.5)
        if step < 2e-3:
            sound = next(sample for sample in dataset.samples if sample.specimen.label == sound_label)
            logs = np.mean([spectrum.of(hit) for hit in sound.hits()], axis=0)
            template = gaussian_filter1d(logs, 4) - gaussian_filter1d(logs, 40)
            alignment = Alignment(Array.of(template), round(0.12 / step))
    rows = (spectrum.of(hit) for sample in progress(dataset.samples, "Taking spectra") for hit in sample.hits())
    spool = Spool(alignment.apply(row)[0] if alignment else row for row in rows)
    mean, axes = principal_axes(spool, dimensions, rng)
    em = SemiSupervisedEM(project(spool, mean, axes), dataset.labels[dataset.owners], regularisation)
    return Model(
        recipe=recipe,
        simulated=dataset.simulated,
        labels=dataset.label_names,
        sound_label=sound_label,
        channels=dataset.channels,
        hammer_channel=dataset.hammer_channel,
        sample_rate_hz=rate_hz,
        spectrum=spectrum,
        alignment=alignment,
        pca_mean=Array.of(mean),
        pca_axes=Array.of(axes),
        gaussians=Gaussians.of(em.fit(em.start(components, rng))),
    )
