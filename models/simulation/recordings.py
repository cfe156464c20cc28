"""Writes a labelled set of simulated recordings."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from models.errors import InputError, did_you_mean
from models.files.audio import write_hit
from models.files.manifest import Row, write_manifest
from models.impact.hit import Hit
from models.physics.rig import Rig
from models.simulation.block import Block, check_timing
from models.simulation.defects import ALL_LABELS


def simulate(
    folder: Path,
    rig: Rig,
    labels: Sequence[str],
    hits: int,
    seed: int,
    progress: Callable[[Sequence[Any], str], Iterable[Any]],
) -> Path:
    """Record one block for each of `labels`, and return the manifest."""
    for label in set(labels) - set(ALL_LABELS):
        raise InputError(
            f"{label!r} cannot be simulated. The classes are {', '.join(ALL_LABELS)}.{did_you_mean(label, ALL_LABELS)}"
        )
    check_timing(rig)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    jobs = (delayed(_record)(folder, rig, label, hits, seed, number) for number, label in enumerate(labels))
    recorded = zip(Parallel(n_jobs=-1, return_as="generator")(jobs), progress(labels, "Simulating blocks"), strict=True)
    write_manifest(folder / "manifest.csv", [row for rows, _ in recorded for row in rows])
    return folder / "manifest.csv"


def _record(folder: Path, rig: Rig, label: str, hits: int, seed: int, number: int) -> list[Row]:
    block, specimen = Block(rig, label, np.random.default_rng([seed, number])), f"sim{seed}-{number:04d}"
    names = [f"{specimen}-{blow}.wav" for blow in range(hits)]
    for name in names:
        write_hit(folder / name, Hit(block.strike().astype(np.float32), block.sample_rate_hz, simulated=True))
    return [(name, specimen, label, 0, "simulated", *block.size_mm) for name in names]
