"""How many good hits the checks accept, and how many injected faults they catch.

python -m tests.benchmarks.bad_hits DATA
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.files.manifest import read_manifest
from models.impact.checks.habits import NO_HABITS
from models.impact.checks.quality import refusal_of
from models.training.habits import learn_habits
from tests.benchmarks.common import blocks, heading, row, slabs
from tests.support.faults import FAULTS, inject


def is_refused(hit, habits=NO_HABITS):
    return bool(refusal_of(hit, habits))


def odd_taps(data):
    """Each set's name, the habits learnt from its first 20 taps, and the other 40."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, data / "cases/make_odd_taps.py", folder], check=True)
        for manifest in sorted(Path(folder).glob("*/manifest.csv")):
            specimens = read_manifest(manifest)
            hits = [hit for specimen in specimens[20:] for hit in specimen.hits()]
            yield manifest.parent.name, learn_habits(specimens[:20]), hits


def report(name, habits, hits, rng, repeats=1):
    good = [hit for hit in hits if not is_refused(hit, habits)]
    caught = [np.mean([is_refused(inject(fault, hit, rng)[0], habits) for hit in good * repeats]) for fault in FAULTS]
    row(name, len(hits), 100 * len(good) / len(hits), *(100 * share for share in caught))


def main(data):
    rng = np.random.default_rng(0)
    block_hits = [hit for block in blocks(data, "475") for hit in block.hits()]
    sets = {
        "475 blocks": block_hits,
        "the same, no hammer": [replace(hit, samples=hit.samples[1:], hammer_channel=None) for hit in block_hits[::4]],
        "concrete slabs": [hit for slab in slabs(data) for hit in slab.hits()],
    }
    heading("Bad hits, %", "set", "hits", "accepted", *(fault.__name__.replace("_", " ") for fault in FAULTS))
    for name, hits in sets.items():
        report(name, NO_HABITS, hits, rng)
    for name, habits, hits in odd_taps(data):
        report(name, habits, hits, rng, repeats=10)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
