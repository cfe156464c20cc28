"""Accuracy on blocks that were not trained on. No specimen is on both sides of a split."""

import itertools
import tempfile
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.signal import resample
from sklearn.metrics import balanced_accuracy_score, f1_score

from models.documents import encode_document
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.metrics import calibration_error
from models.physics.rig import Rig
from models.simulation.block import Block
from models.simulation.recordings import simulate
from models.training.dataset import quietly, survey
from models.training.evaluation import evaluate_model
from models.training.options import Options
from models.training.recipes import train
from models.training.suggestion import suggest
from tests.benchmarks.common import blocks, heading, row, slabs
from tests.benchmarks.peers import PEERS, peer_answers

HIDINGS = 4


def trained(specimens, recipe="auto"):
    return Grader(encode_document(train(survey(specimens), Options(recipe, jobs=1))))


def with_few_labels(specimens, count, seed):
    """`count` labels, spread evenly over the classes."""
    seen, ranks = Counter(), {}
    for place in np.random.default_rng(seed).permutation(len(specimens)):
        seen[specimens[place].label] += 1
        ranks[place] = seen[specimens[place].label]
    kept = set(sorted(ranks, key=ranks.get)[:count])
    return [each if place in kept else replace(each, label=None) for place, each in enumerate(specimens)]


def macro_f(grader, tested):
    return 100 * evaluate_model(grader, tested).confusion.macro_f


def peer_scores(grader, training, tested, score):
    """On each specimen's mean point."""
    warnings.simplefilter("ignore")

    def points_and_labels(specimens):
        scored = [([hit for hit in each.hits() if not grader.check(hit)], each.label) for each in specimens]
        points = [grader.score(hits)[1].points.mean(axis=0) for hits, _ in scored if hits]
        return np.array(points), np.array(
            [grader.model.labels.index(label) if label else -1 for s, label in scored if s]
        )

    held_out, truths = points_and_labels(tested)
    return [100 * score(truths, each) for each in peer_answers(*points_and_labels(training), held_out, 1)]


def block_case(training, tested):
    grader = trained(training)
    found = evaluate_model(grader, tested)
    labelled = [each for each in training if each.label]
    return [
        100 * found.confusion.macro_f,
        macro_f(trained(labelled) if len(labelled) < len(training) else grader, tested),
        macro_f(trained(training, "paper"), tested),
        *peer_scores(grader, training, tested, lambda *pair: f1_score(*pair, average="macro")),
        100 * calibration_error(*found.confidences),
        100 * found.share("pass", sound=False).value,
        100 * found.share("pass", sound=True).value,
    ]


def blocks_table(data):
    cases = {
        "all labelled": ("", 300),
        "all, ±5 %": (" ±5 %", 300),
        "30 %, ±5 %": (" ±5 %", 90),
        "2 a class, ±5 %": (" ±5 %", 24),
    }
    columns = [
        "auto",
        "labelled alone",
        "paper recipe",
        *PEERS,
        "calibration error, %",
        "defective passed, %",
        "sound passed, %",
    ]
    heading("Trained on the 300, macro F on the 475", "case", *columns, "auto, each draw")
    runs = [(name, seed) for name, (_, count) in cases.items() for seed in range(1 if count == 300 else HIDINGS)]
    found = Parallel(-1)(
        delayed(block_case)(
            with_few_labels(blocks(data, "300" + cases[name][0]), cases[name][1], seed),
            blocks(data, "475" + cases[name][0]),
        )
        for name, seed in runs
    )
    for name in cases:
        own = np.array([scores for (each, _), scores in zip(runs, found, strict=True) if each == name])
        row(name, *own.mean(axis=0), ", ".join(f"{score:.1f}" for score in own[:, 0]))

    print(f"\nAll labelled, on the 76 blocks: {macro_f(trained(blocks(data, '300')), blocks(data, '76')):.1f}")


def passed(grader, specimens):
    verdicts = [grader.grade(hits).verdict for hits in specimens]
    return verdicts.count("pass"), verdicts.count("review"), len(verdicts)


def without_class(training, tested, label):
    grader = trained([each for each in training if each.label != label])
    return passed(grader, (each.hits() for each in tested if each.label == label))


def longer_blocks():
    """The outside simulator has one size, so this case is on Tapstone's own."""
    rig, rng = Rig(wave_speed_spread=0.05, degree=8), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        labels = ["sound", "sound", "hole_x_half", "crack_xy_through"] * 20
        grader = trained(read_manifest(simulate(Path(folder), rig, labels, 3, 0, quietly)))
    for name, stretches in {
        "the usual size, as a control": [np.ones(3)],
        "one side 10 % longer": 1 + np.eye(3) / 10,
    }.items():
        rigs = [Rig(size_mm=tuple(rig.size_mm * each), wave_speed_spread=0.05, degree=8) for each in stretches]
        others = (Block(each, "sound", rng) for each in rigs for _ in range(40))
        hits = ([Hit(each.strike().astype(np.float32), each.sample_rate_hz) for _ in range(3)] for each in others)
        yield name, passed(grader, hits)


def unknown_table(data):
    heading("Blocks unlike the training set, ±5 %", "case", "pass", "review", "specimens")
    training, tested = blocks(data, "300 ±5 %"), blocks(data, "475 ±5 %")
    grader = trained(training)
    sound = [list(each.hits()) for each in tested if each.label == "sound"]

    def faster(hit, speed):
        samples = resample(np.pad(hit.centred, ((0, 0), (0, 1000))), round(6000 / speed), axis=1)[:, :5000]
        return replace(
            hit, samples=samples + np.random.default_rng(0).normal(0, 1e-5, samples.shape).astype(np.float32)
        )

    def swapped(hit, a, b):
        order = np.arange(8)
        order[[a, b]] = b, a
        return replace(hit, samples=hit.samples[order])

    steady = [list(each.hits()) for each in blocks(data, "475") if each.label == "sound"]
    row(
        "wave speed 10 % up or down",
        *passed(grader, ([faster(h, s) for h in hits] for hits in steady for s in (0.9, 1.1))),
    )
    pairs = itertools.product(itertools.combinations(range(8), 2), sound[:25])
    row("two cables swapped", *passed(grader, ([swapped(hit, *pair) for hit in hits] for pair, hits in pairs)))
    defective = (list(each.hits()) for each in tested if each.label != "sound")
    row(
        "two hits sound, one from a defective block",
        *passed(grader, (a[:2] + b[:1] for a, b in zip(sound, defective, strict=False))),
    )
    row("hits from two sound blocks", *passed(grader, (a[:2] + b[:1] for a, b in itertools.pairwise(sound))))
    screening = trained([each for each in training if each.label == "sound"])
    row(
        "screening model, defective blocks",
        *passed(screening, (each.hits() for each in tested if each.label != "sound")),
    )
    row("screening model, sound blocks, as a control", *passed(screening, sound))
    labels = sorted({each.label for each in training} - {"sound"})
    counts = Parallel(-1)(delayed(without_class)(training, tested, label) for label in labels)
    row("each defect class left out in turn", *np.sum(counts, axis=0))
    for name, counts in longer_blocks():
        row(name, *counts)


def mislabelled_case(training, tested, count, wrong, draw):
    """Draws take turns: the wrong blocks are of one class or of any, and other blocks are listed or not."""
    rng = np.random.default_rng([count, wrong, draw])
    shuffled = [training[place] for place in rng.permutation(len(training))]
    sound, defective = ([each for each in shuffled if (each.label == "sound") == side] for side in (True, False))
    bad = [each for each in defective if draw % 2 or each.label == defective[0].label][:wrong]
    listed = [replace(each, label="sound") for each in sound[: count - wrong] + bad]
    if draw % 4 >= 2:
        others = [each for each in defective if each not in bad]
        known = sorted({each.label for each in others} - {defective[0].label})[draw % 3 :: 3]
        listed += [each for each in others if each.label in known][:24]
        listed += [replace(each, label=None) for each in others if each.label not in known][:24]
    grader = trained(sorted(listed, key=lambda each: each.id))
    found, notes = evaluate_model(grader, tested), " ".join(grader.model.training.notes)
    misses, passes = (found.share("pass", sound=side).value for side in (False, True))
    named = [sum(each.id in notes for each in side) for side in (bad, sound)]
    return [100 * misses, 100 * passes, *named]


def mislabelled_table(data):
    columns = ["defective passed, %", "worst draw", "sound passed, %", "worst draw", "wrong named", "sound named"]
    heading("Defective blocks labelled sound, on the 475", "labelled sound", "wrong", *columns)
    sets = [(blocks(data, "300" + spread), blocks(data, "475" + spread)) for spread in ("", " ±5 %")]
    # The 300 hold only 25 sound blocks, so 37 is the most with a third wrong.
    for count, wrong in [(6, 1), (8, 0), (12, 4), (20, 0), (24, 4), (37, 12)]:
        cases = itertools.product(sets, range(HIDINGS))
        found = Parallel(-1)(
            delayed(mislabelled_case)(*pair, count, wrong, draw) for draw, (pair, _) in enumerate(cases)
        )
        misses, passes, bad, sound = np.array(found).T
        named = f"{bad.sum():.0f} of {wrong * len(found)}", f"{sound.sum():.0f} of {(count - wrong) * len(found)}"
        row(count, wrong, misses.mean(), misses.max(), passes.mean(), passes.min(), *named)


def slab_case(specimens, slab):
    training, tested = ([each for each in specimens if (each.group == slab) == side] for side in (False, True))
    grader = trained(training)
    found, paper = evaluate_model(grader, tested), evaluate_model(trained(training, "paper"), tested)
    return [
        100 * found.confusion.balanced_accuracy,
        100 * paper.confusion.balanced_accuracy,
        *peer_scores(grader, training, tested, balanced_accuracy_score),
        100 * found.share("ungraded").value,
        100 * found.share("pass", sound=False).value,
        100 * found.share("pass", sound=True).value,
    ]


def slabs_table(data):
    columns = ["auto", "paper recipe", *PEERS, "refused, %", "cracked passed, %", "sound passed, %"]
    heading("Each concrete slab left out, balanced accuracy", "slab", *columns)
    specimens = slabs(data)
    names = sorted({each.group for each in specimens})
    found = Parallel(-1)(delayed(slab_case)(specimens, name) for name in names)
    for name, scores in [*zip(names, found, strict=True), ("mean", np.mean(found, axis=0))]:
        row(name, *scores)


def suggest_case(training, tested, seed, added):
    start = with_few_labels(training, 24, seed)
    grader = trained(start)
    unlabelled = [each.id for each in start if not each.label]
    picks = [
        {each.specimen for each in suggest(grader, start, added)},
        set(np.random.default_rng(seed).choice(unlabelled, added, False)),
    ]
    sets = (
        [whole if whole.id in chosen else each for whole, each in zip(training, start, strict=True)] for chosen in picks
    )
    return [macro_f(grader, tested), *(macro_f(trained(each), tested) for each in sets)]


def suggest_table(data):
    heading("From 2 labels a class, 24 more; macro F on the 475, ±5 %", "draw", "before", "suggested", "at random")
    training, tested = blocks(data, "300 ±5 %"), blocks(data, "475 ±5 %")
    found = Parallel(-1)(delayed(suggest_case)(training, tested, seed, 24) for seed in range(HIDINGS))
    for name, scores in [*enumerate(found), ("mean", np.mean(found, axis=0))]:
        row(name, *scores)
