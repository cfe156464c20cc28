"""Quick stand-in blocks: a few decaying tones, some of which each defect lowers."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from models.files.audio import write_hit
from models.impact.hit import Hit

RATE_HZ, FRAMES, ONSET = 48_000, 1920, 96
TONES_HZ = np.array([1310, 2170, 2940, 3820, 4650, 5730, 6510, 7420])
LOWERED = {"sound": [], "crack": [1, 4, 6], "hole": [0, 3, 5], "vein": [2, 7]}
GAINS = np.random.default_rng(5).uniform(0.3, 1, (3, 8)) ** 2


def block(label, rng, speed=1.0):
    """The tones of one specimen."""
    tones = TONES_HZ * rng.normal(1, 0.001, 8) * rng.uniform(0.99, 1.01) * speed
    tones[LOWERED[label]] *= rng.uniform(0.955, 0.965)
    return tones


def strike(tones, rng, rate_hz=RATE_HZ, seconds=FRAMES / RATE_HZ):
    """A hammer on channel 0, and three sensors."""
    since_s = np.arange(round(seconds * rate_hz)) / rate_hz - ONSET / RATE_HZ
    hammer = 0.5 * np.sin(np.pi * np.clip(since_s / 1.2e-4, 0, 1)) ** 2
    after_s = np.maximum(since_s - 6e-5, 0)
    ringing = np.sin(2 * np.pi * tones[:, None] * after_s) * np.exp(-130 * after_s)
    samples = np.vstack([hammer, 0.08 * (GAINS * rng.lognormal(0, 0.05, GAINS.shape)) @ ringing])
    samples = samples * rng.uniform(0.7, 1.3) + rng.normal(0, 2e-4, samples.shape)
    return Hit(samples.astype(np.float32), rate_hz, 0)


def hit(label="sound", seed=0, **options):
    rng = np.random.default_rng(seed)
    return strike(block(label, rng), rng, **options)


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def write_set(folder, labels, hits=3, seed=0, hidden=(), prefix="b", record=lambda hit: hit):
    """A manifest of one specimen for each label. Those whose places are in `hidden` go unlabelled."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), [["file", "specimen", "label", "hammer_channel"]]
    for place, label in enumerate(labels):
        tones = block(label, rng)
        for blow in range(hits):
            write_hit(folder / f"{place}-{blow}.wav", record(strike(tones, rng)))
            rows.append([f"{place}-{blow}.wav", f"{prefix}{place:03d}", "" if place in hidden else label, 0])
    return write_table(folder / "manifest.csv", rows)


def outside_data(name):
    """Data that is not part of the project. TAPSTONE_DATA names its folder."""
    path = Path(os.environ.get("TAPSTONE_DATA", Path(__file__).parents[3] / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"{name} is outside data, and is not here; set TAPSTONE_DATA to its folder")
    return path
