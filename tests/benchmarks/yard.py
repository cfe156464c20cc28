"""The modal recipe on the outside simulators' blocks, with default settings and no labels.

    python -m tests.benchmarks.yard DATA CASE...

`scans` and `roving` run the commands, train on all 160 blocks, and are scored by the simulator's own script. The other
cases save time in two ways. They train on the first 50 blocks. And they seek no crack in a block that is past the
physical limit, which could not have passed anyway, so they do not count rejects of cracked blocks.
"""

import csv
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from sklearn.metrics import roc_auc_score

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.modal.diagnosis import Diagnosis
from models.modal.stored import MAX_SOUND_EVIDENCE
from models.parallel import in_parallel
from models.physics.rig import Rig
from models.settings import read_settings
from models.training.dataset import survey
from models.training.options import Options
from models.training.recipes import starter, train
from tests.benchmarks.common import heading, row
from tests.support.processes import TAPSTONE

YARD, QUARRY, UNSEEN = "yard/make_yard.py", "quarry/make_quarry.py", "--seed 2 --sound 100 --cracked 100"
# The generator, its arguments for training and for reporting, and the manifest's columns that are left out.
CASES = {
    "scans": (YARD, "--scans raw", f"{UNSEEN} --scans raw", []),
    "tape": (YARD, "", UNSEEN, ["scan"]),
    "starter": (YARD, "--scans raw", f"{UNSEEN} --scans raw", []),
    "rough": (
        YARD,
        "--seed 12 --faces rough --sound 22 --cracked 6",
        "--seed 3 --faces rough --sound 40 --cracked 40",
        [],
    ),
    "roving": (YARD, "--rig roving --scans raw", f"{UNSEEN} --rig roving --scans raw", []),
    "plain": (YARD, "--scans raw", f"{UNSEEN} --scans raw", ["hammer_channel"]),
    "roving-plain": (YARD, "--rig roving --scans raw", f"{UNSEEN} --rig roving --scans raw", ["hammer_channel"]),
    "sawn": (QUARRY, "", "--seed 2 --sound 200 --cracked 200", []),
}
TRAINING_BLOCKS = 50


def generated(data, generator, arguments, left_out):
    """A manifest with no labels. Its set is made once, and kept in the temporary folder."""
    folder = Path(tempfile.gettempdir(), "tapstone-benchmarks", f"{Path(generator).stem} {arguments}".strip())
    if not (folder / "rig.yaml").exists():
        subprocess.run([sys.executable, data / generator, folder, *arguments.split()], check=True, capture_output=True)
    rows, manifest = rows_of(folder / "manifest.csv"), folder / f"without label {' '.join(left_out)}.csv"
    if "hammer_channel" in left_out:
        rows = [each | {"file": without_force(folder / each["file"]).name} for each in rows]
    with manifest.open("w", newline="") as file:
        writer = csv.DictWriter(
            file, [name for name in rows[0] if name not in ("label", *left_out)], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(rows)
    return manifest


def quarry_manifest(data):
    """The 300 sawn blocks, with their labels."""
    return generated(data, QUARRY, "", []).with_name("manifest.csv")


def without_force(path):
    samples, rate_hz = soundfile.read(path, dtype="int16")
    soundfile.write(plain := path.with_stem(f"plain {path.stem}"), samples[:, 1:], rate_hz)
    return plain


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def through_the_commands(data, training, unseen):
    model, answers, start_s = unseen.with_name("model.json"), unseen.with_name("answers.jsonl"), time.monotonic()
    subprocess.run([TAPSTONE, "train", training, "--rig", training.with_name("rig.yaml"), "-o", model], check=True)
    print(f"Training took {time.monotonic() - start_s:.0f} s.")
    answers.write_bytes(subprocess.check_output([TAPSTONE, "classify", model, unseen, "--json"]))
    with answers.open() as lines:
        subprocess.run([sys.executable, data / "yard/score.py", unseen.parent], stdin=lines, check=True)
    given = list(map(json.loads, answers.read_text().splitlines()))
    print_crack_errors(given, rows_of(unseen.with_name("truth.csv")))
    return [(each["verdict"], -(each["posterior"] or {"sound": 0})["sound"]) for each in given]


def print_crack_errors(answers, truths):
    """What the simulator's script leaves out."""
    pairs = [(each["crack"], truth) for each, truth in zip(answers, truths, strict=True) if each["crack"]]
    tallies = [
        (
            0.5 <= crack["area_m2"] / float(truth["area_m2"]) <= 2,
            math.dist(crack["middle_mm"], [float(truth[f"{axis}_mm"]) for axis in "xyz"]) <= crack["within_mm"],
            crack["is_open"] == (truth["kind"] == "open"),
        )
        for crack, truth in pairs
        if truth["label"] != "sound"
    ]
    heading("Cracks", "given", "area within twofold", "middle within its bound", "open or tight right")
    row(len(tallies), *np.sum(tallies, axis=0).tolist())


def quick_verdict(grader, specimen, is_sound):
    """The verdict, and the evidence of a crack."""
    hits, shape = (
        [hit for hit in map(grader.with_hammer, specimen.hits()) if not grader.check(hit)],
        specimen.block_shape,
    )
    if not hits:
        return "ungraded", np.inf
    recipe, trial = grader.model.recipe, grader.model.recipe.trial(hits, shape)
    with np.errstate(all="ignore"):
        evidence = diagnosis.evidence if (diagnosis := Diagnosis(trial)).rings_sound(MAX_SOUND_EVIDENCE) else np.inf
    if not is_sound and evidence == np.inf:
        return "not passed", evidence
    with patch.object(type(recipe), "trial", lambda *_: trial):  # so that it is not fitted again
        return grader.judge(hits, shape).verdict, evidence


def quickly(case, training, unseen, truth):
    options = Options(recipe="modal", rig=read_settings(training.with_name("rig.yaml"), Rig))
    model = starter(options) if case == "starter" else train(survey(read_manifest(training)[:TRAINING_BLOCKS]), options)
    grader = Grader(encode_document(model))
    tasks = [(grader, each, truth[each.id]["label"] == "sound") for each in read_manifest(unseen)]
    return list(in_parallel(quick_verdict, tasks))


def main(data, *cases):
    for case in cases:
        generator, *arguments, left_out = CASES[case]
        training, unseen = (generated(Path(data), generator, each, left_out) for each in arguments)
        truth = {each["specimen"]: each for each in rows_of(unseen.with_name("truth.csv"))}
        found = (
            through_the_commands(Path(data), training, unseen)
            if case in ("scans", "roving")
            else quickly(case, training, unseen, truth)
        )
        verdicts, scores = map(np.array, zip(*found, strict=True))
        is_sound = np.array([each["label"] == "sound" for each in truth.values()])
        is_hairline = np.array([each.get("kind") == "hairline" for each in truth.values()])
        heading(case, "AUC", "sound passed", "sound rejected", "cracked passed", "hairlines passed")
        counted = [(is_sound, "pass"), (is_sound, "reject"), (~is_sound, "pass"), (is_hairline, "pass")]
        counts = (f"{(verdicts[group] == verdict).sum()} of {group.sum()}" for group, verdict in counted)
        row(f"{roc_auc_score(~is_sound, np.minimum(scores, 1e9)):.4f}", *counts)


if __name__ == "__main__":
    main(*sys.argv[1:])
