"""Naming the defect from a few labels, with simulated pieces added; and with a simulation that is wrong."""

import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from msgspec import structs

from models.documents import encode_document
from models.impact.grader import Grader
from models.impact.reasons import UNLIKE_SOUND
from models.impact.recipe import Evidence
from models.impact.verdict import judge
from models.metrics import calibration_error
from models.modal.recipe import TOO_FEW_MODES
from models.modal.training import augmentation
from models.modal.training.block_fits import fit_blocks, with_simulated
from models.physics.rig import Rig
from models.settings import read_settings
from models.training.dataset import quietly, survey
from models.training.evaluation import Evaluation
from models.training.options import Options
from models.training.recipes import shared_fits, train
from tests.benchmarks.common import blocks, heading, row
from tests.benchmarks.unseen import with_few_labels

LABELS_EACH, DRAWS = (2, 8, 25), 3
UNKNOWN = "crack_zy_half"
COLUMNS = ["macro F", "calibration error, %", "defective passed, %", "sound passed, %"]


def hidden(dataset, each, seed=0):
    specimens = with_few_labels([sample.specimen for sample in dataset.samples], 12 * each, seed)
    return replace(dataset, samples=[replace(a, specimen=b) for a, b in zip(dataset.samples, specimens, strict=True)])


def figures(tested, judgements):
    found = Evaluation([each.label for each in tested], judgements, "sound", [])
    passes = (found.share("pass", sound=side).value for side in (False, True))
    return 100 * np.array([found.confusion.macro_f, calibration_error(*found.confidences), *passes])


def from_fits(model, tested):
    """Judge pieces that were fitted once for all models. No slip is looked for, so passes can only be too many."""
    judgements = []
    for fit in tested.fits.values():
        if not fit:
            judgements.append(judge(model, Evidence(distrust=TOO_FEW_MODES), None))
            continue
        recipe = model.recipe
        vectors = recipe.shifts.vector(fit.shifts)[None]
        slowest_m_s, fastest_m_s = recipe.sound_speeds_m_s
        may_pass = fit.evidence <= recipe.max_evidence and slowest_m_s <= fit.speed_m_s <= fastest_m_s
        evidence = Evidence(vectors=vectors, no_pass=None if may_pass else UNLIKE_SOUND)
        judgements.append(judge(model, evidence, model.classifier.classify(vectors)))
    return figures([sample.specimen for sample in tested.dataset.samples], judgements)


def run(data):
    rig = read_settings(data / "blocks/rig.yaml", Rig)
    options, dataset = Options("modal", rig=rig), survey(blocks(data, "300 ±5 %"))
    specimens = blocks(data, "475 ±5 %")
    # The stone is learnt with the fewest labels, and serves for every row.
    fewest, start = hidden(dataset, min(LABELS_EACH)), time.perf_counter()
    block_fits = shared_fits(fewest, options)
    print(f"Learning the stone, fitting the 300 and simulating took {time.perf_counter() - start:.0f} s.")
    tested = fit_blocks(survey(specimens), block_fits.modal, -1, quietly, with_shifts=True)

    def case(name, block_fits, tested=tested):
        for each in LABELS_EACH:
            draws = [hidden(dataset, each, seed) for seed in range(1 if each == max(LABELS_EACH) else DRAWS)]
            found = np.array([from_fits(train(draw, options, block_fits=block_fits), tested) for draw in draws])
            row(name, each, *found.mean(axis=0), found[:, 0].min())

    heading("Trained on the 300, on the 475, ±5 %", "simulation", "labels a class", *COLUMNS, "worst draw's F")
    case("as in the rig file", block_fits)
    grader = Grader(encode_document(train(fewest, options, block_fits=block_fits)))
    row(
        "the same, graded in full, first draw",
        min(LABELS_EACH),
        *figures(specimens, [grader.grade(each.hits(), each.block_shape) for each in specimens]),
        "",
    )
    with patch.object(augmentation, "WEIGHTS", (0,)):
        case("given no weight", block_fits)
    case(
        f"{UNKNOWN} unknown",
        replace(block_fits, simulated={k: v for k, v in block_fits.simulated.items() if k != UNKNOWN}),
    )
    labels = list(block_fits.simulated)
    case(
        "every label mistaken",
        replace(block_fits, simulated=dict(zip(np.roll(labels, 3), block_fits.simulated.values(), strict=True))),
    )
    # The modulus reaches the simulation only through the learnt Poisson ratio, so the pieces are not solved again.
    soft = structs.replace(rig, young_gpa=0.8 * rig.young_gpa, defects=dict.fromkeys(labels))
    other = replace(shared_fits(fewest, replace(options, rig=soft)), simulated=block_fits.simulated)
    case("modulus 20 % low", other, fit_blocks(tested.dataset, other.modal, -1, quietly, with_shifts=True))
    for scale in (0.6, 1.5):
        with patch("models.modal.training.block_fits.PIECES_EACH", 50):  # to save time, which only makes it harder
            wrong = with_simulated(block_fits, structs.replace(rig, defect_scale=scale), options, quietly)
        case(f"voids {scale} times", wrong)
