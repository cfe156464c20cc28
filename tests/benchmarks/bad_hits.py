"""How many good hits the checks accept, and how many injected faults they catch.

python -m tests.benchmarks.bad_hits DATA
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.impact.checks.quality import refusal_of
from tests.benchmarks.common import blocks, heading, row, slabs
from tests.support.faults import FAULTS, inject


def is_refused(hit):
    return bool(refusal_of(hit))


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
        good = [hit for hit in hits if not is_refused(hit)]
        caught = [100 * np.mean([is_refused(inject(fault, hit, rng)[0]) for hit in good]) for fault in FAULTS]
        row(name, len(hits), 100 * len(good) / len(hits), *caught)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
