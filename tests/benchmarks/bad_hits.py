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
from models.impact.checks.refusals import Checks, refusal_of
from models.training.hit_limits import Measured, learn_limits
from tests.benchmarks.common import blocks, heading, row, slabs
from tests.support.faults import FAULTS, inject


def odd_taps(data):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, data / "cases/make_odd_taps.py", folder], check=True)
        for manifest in sorted(Path(folder).glob("*/manifest.csv")):
            yield manifest.parent.name, read_manifest(manifest)


def report(name, specimens, rng, repeats=1):
    """Each specimen is a list of hits. Every third one sets the limits, and the rest are judged."""
    taught = [Checks(hit) for hits in specimens[::3] for hit in hits]
    limits, _ = learn_limits([Measured.of(checks) for checks in taught if not checks.fault()])
    hits = [hit for place, hits in enumerate(specimens) if place % 3 for hit in hits]
    good = [hit for hit in hits if not refusal_of(hit, limits)]
    caught = [[bool(refusal_of(inject(fault, hit, rng)[0], limits)) for hit in good * repeats] for fault in FAULTS]
    row(name, len(hits), 100 * len(good) / len(hits), *(100 * np.mean(each) for each in caught))


def main(data):
    rng = np.random.default_rng(0)
    pieces = [list(block.hits()) for block in blocks(data, "475")]
    plain = [[replace(hit, samples=hit.samples[1:], hammer_channel=None) for hit in hits] for hits in pieces[::4]]
    heading("Bad hits, %", "set", "hits", "accepted", *(fault.__name__.replace("_", " ") for fault in FAULTS))
    report("475 blocks", pieces, rng)
    report("the same, no hammer", plain, rng)
    report("concrete slabs", [list(point.hits()) for point in slabs(data)], rng)
    for name, specimens in odd_taps(data):
        report(name, [list(each.hits()) for each in specimens], rng, repeats=10)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
