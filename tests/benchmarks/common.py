"""What the benchmarks share."""

import atexit
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from models.files.manifest import read_manifest
from models.files.recordings import Hints
from models.impact.grader import Grader
from tests.support import toy
from tests.support.processes import tapstone
from tests.support.site import Site

BLOCK_SETS = {
    "76": "",
    "300": "--seed 1 --pieces 25 --impacts 5",
    "475": "--seed 2 --pieces 25 --sound 200 --impacts 3",
    "300 ±5 %": "--seed 1 --pieces 25 --impacts 5 --speed-spread 0.05",
    "475 ±5 %": "--seed 2 --pieces 25 --sound 200 --impacts 3 --speed-spread 0.05",
}


def blocks_manifest(data, name):
    """Rendered once by the outside simulator, and kept in the temporary folder."""
    folder = Path(tempfile.gettempdir(), "tapstone-benchmarks", name)
    if not (folder / "manifest.csv").exists():
        command = [sys.executable, data / "blocks/make_blocks.py", folder, *BLOCK_SETS[name].split()]
        subprocess.run(command, check=True, capture_output=True)
    return folder / "manifest.csv"


def blocks(data, name):
    return read_manifest(blocks_manifest(data, name), Hints(hammer_channel=0))


def slabs(data):
    return read_manifest(data / "concrete-slabs/manifest.csv")


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


@contextmanager
def temporary_site():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Site(Path(folder), stack)


def toy_model(folder):
    manifest = toy.write_set(folder / "toy", ["sound", "sound", "crack", "hole"] * 16)
    tapstone("train", manifest, "-o", folder / "toy.json")
    return folder / "toy.json"


@cache
def block_model(data, recipe, rate_hz=100_000):
    """Trained on the 300 blocks, as if they had been recorded at this rate. The grader, and its file."""
    folder = Path(tempfile.mkdtemp(prefix="tapstone-"))
    atexit.register(shutil.rmtree, folder)
    shutil.copy(manifest := blocks_manifest(data, "300"), folder)
    rng = np.random.default_rng(0)
    for path in manifest.parent.glob("*.wav"):
        frames = resample_poly(soundfile.read(path)[0], rate_hz, 100_000)
        soundfile.write(folder / path.name, frames + rng.normal(0, 1e-4 * (rate_hz != 100_000), frames.shape), rate_hz)
    tapstone("train", folder / "manifest.csv", "--hammer-channel", 0, "--recipe", recipe, "-o", folder / "model.json")
    return Grader.load(folder / "model.json"), folder / "model.json"
