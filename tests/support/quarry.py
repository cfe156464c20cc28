"""Quick quarry blocks from the project's simulator, on the manual's rig. Each is made once in a process."""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from models.files.audio import write_hit
from models.files.table_writer import write_table
from models.impact.hit import Hit
from models.physics.rig import Rig
from models.settings import read_settings
from models.simulation.block import Block
from models.simulation.yard_block import YardBlock

MANIFEST_HEADER = ["file", "specimen", "label", "hammer_channel", "source", "length_mm", "width_mm", "height_mm"]
YARD_RIG_FILE = Path(__file__).parents[2] / "docs" / "quarry-rig.yaml"
YARD_RIG = msgspec.structs.replace(read_settings(YARD_RIG_FILE, Rig), degree=8)
RIG_FILE = Path(__file__).with_name("ideal-rig.yaml")
RIG = msgspec.structs.replace(read_settings(RIG_FILE, Rig), degree=8)


@cache
def yard_block(label="sound", seed=0, **keys):
    """A block and its hits: three, or one at each of several places. `keys` change the rig, as in `faces="rough"`.

    The block has `shape`, `size_mm` as taped, `scan()` and `cracks`, each with its `extent(shape)`.
    One seed gives the same shape and stone whatever the label.
    """
    rig = msgspec.structs.replace(YARD_RIG, **keys)
    made, count = YardBlock(rig, label, np.random.default_rng(seed)), len(rig.hammer_places)
    places = range(1, count + 1) if count > 1 else [1] * 3
    return made, tuple(Hit(made.strike(at).astype(np.float32), made.sample_rate_hz, 0, place=at) for at in places)


@cache
def block(label="sound", seed=0):
    """The taped size and three hits of a `sound` or `crack` block. Callers share them, so change only copies."""
    made = Block(RIG, label, np.random.default_rng([seed, label == "sound"]))
    return made.size_mm, tuple(Hit(made.strike().astype(np.float32), made.sample_rate_hz, 0) for _ in range(3))


def write_set(folder, labels, first_seed=0, labelled=False):
    """A manifest of one block for each label."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed, label in enumerate(labels, first_seed):
        size_mm, hits = block(label, seed)
        for blow, hit in enumerate(hits):
            write_hit(folder / f"q{seed}-{blow}.wav", hit)
            rows.append((f"q{seed}-{blow}.wav", f"q{seed}", label if labelled else None, 0, "", *size_mm))
    write_table(folder / "manifest.csv", MANIFEST_HEADER, rows)
    return folder / "manifest.csv"
