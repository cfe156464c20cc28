"""The outside simulator's quarry blocks, recorded through the emulated converters and graded by the modal recipe.

python -m tests.benchmarks.builds DATA [files] [mcc172] [ad7606] [ad7606-4096]

Each model is trained with no labels on 40 of the 300, recorded through its own back end, and grades 60 of the 400.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from edge.station.config import Config
from hw.converters.ad7606 import Ad7606Settings
from hw.settings import GpioTrigger
from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.physics.rig import Rig
from models.settings import read_settings
from models.training.dataset import survey
from models.training.options import Options
from models.training.recipes import train
from tests.benchmarks.common import heading, row
from tests.benchmarks.yard import CASES, generated, rows_of
from tests.support.converters import rerecorded

TRAINING_BLOCKS, TESTED_BLOCKS = 40, 60
INSTALLED = read_settings(Path(__file__).parents[2] / "systemd/station.yaml", Config).hardware
MCC_172 = structs.replace(INSTALLED, channels=8, inputs=())
AD7606 = Ad7606Settings(
    trigger=GpioTrigger(),
    pre_trigger_ms=MCC_172.pre_trigger_ms,
    window_ms=MCC_172.window_ms,
    hold_off_ms=MCC_172.hold_off_ms,
)
BUILDS = {
    "files": None,
    "mcc172": partial(rerecorded, settings=MCC_172),
    "ad7606": partial(rerecorded, settings=AD7606),
    "ad7606-4096": partial(rerecorded, settings=AD7606, spi_buffer_bytes=4096),
}


@dataclass
class HeldTake:
    path: Path
    held: list

    def recording(self):
        return self

    def caution(self):
        return None

    def hits(self):
        return self.held


def through(record, specimens, seed):
    if not record:
        return specimens
    return [
        replace(each, takes=[HeldTake(each.takes[0].path, record(list(each.hits()), seed=(seed, place)))])
        for place, each in enumerate(specimens)
    ]


def main(data, names):
    generator, *arguments, left_out = CASES["sawn"]
    training, tested = manifests = [generated(data, generator, each, left_out) for each in arguments]
    options = Options("modal", rig=read_settings(training.with_name("rig.yaml"), Rig))
    labels = {each["specimen"]: each["label"] for each in rows_of(tested.with_name("truth.csv"))}
    training, tested = (
        [blocks[at] for at in np.random.default_rng(0).permutation(len(blocks))]
        for blocks in map(read_manifest, manifests)
    )
    heading(
        "Through each converter", "recorded by", "rate", "usable band", "good hits", "sound passed", "cracked passed"
    )
    for name in names:
        grader = Grader(encode_document(train(survey(through(BUILDS[name], training[:TRAINING_BLOCKS], 0)), options)))
        blocks = through(BUILDS[name], tested[-TESTED_BLOCKS:], 1)
        hits = [hit for each in blocks for hit in each.hits()]
        rate_hz, band_hz = np.median([(hit.sample_rate_hz, hit.usable_band_hz) for hit in hits], axis=0)
        struck = sum(1 for each in tested[-TESTED_BLOCKS:] for _ in each.hits())
        good = f"{sum(not grader.check(hit) for hit in hits)} of {struck}"
        passed = np.array([grader.grade(each.hits(), each.block_shape).verdict == "pass" for each in blocks])
        is_sound = np.array([labels[each.id] == "sound" for each in blocks])
        counts = (f"{passed[group].sum()} of {group.sum()}" for group in (is_sound, ~is_sound))
        row(name, f"{rate_hz / 1000:.1f} kS/s", f"{band_hz / 1000:.1f} kHz", good, *counts)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [each for each in sys.argv[2:] if each in BUILDS] or BUILDS)
