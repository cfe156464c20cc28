"""Trains a model on the store's blocks, and tries it beside the active one on blocks that neither has seen."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from edge.plant.store.blocks import Block, block_numbered
from edge.plant.store.intake import keep_file
from edge.plant.store.jobs import Graded, Job
from edge.plant.store.opinions import blocks_to_learn_from
from edge.plant.store.overview import active_model
from edge.plant.store.store import Store
from edge.plant.stored_specimens import counted_hits, last_whole_test, training_label
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from edge.protocol.pass_rules import SLIPS, WITHHELD, as_issued
from edge.protocol.specimen_ids import specimen_key
from edge.reports.export import Records, export
from edge.reports.language import translatable
from models.documents import encode_document
from models.errors import InputError
from models.files.manifest import read_manifest
from models.impact.grader import Grader
from models.impact.verdict import Verdict
from models.physics.rig import Rig
from models.training import recipes
from models.training.dataset import MIN_SOUND_BLOCKS, Progress, survey
from models.training.options import Options

NEWEST_BLOCKS = 250  # with findings, and again of all; more would take long and teach little
HELD_OUT_SHARE, MOST_HELD_OUT = 0.25, 60
TOO_FEW_BLOCKS = translatable("Too few blocks have been tested so far. Test about thirty, and try again.")


class _Candidate(NamedTuple):
    block: Block
    test: Result
    label: str | None
    is_cracked: bool
    is_new_to_old_model: bool


def train_and_compare(store: Store, job: Job, rig: Rig | None, cores: int, progress: Progress) -> None:
    """Put a new model in the store, and what came of it in the job. `rig` serves if the active model holds none."""
    job.old_model, stations = active_model(store)
    if not (old := store.grader(job.old_model)) and job.old_model:
        raise InputError(translatable("The stations' model has not reached the store yet. Try again in a minute."))
    options = recipes.options_like(old.model if old else None, rig, cores)
    candidates = _candidates(store, stations, old, options, progress)
    if len(candidates) < MIN_SOUND_BLOCKS:
        raise InputError(TOO_FEW_BLOCKS)
    held_out = _held_out(candidates)
    taught = [each for each in candidates if each.test.id not in held_out]
    new = _trained(store, taught, options, progress)
    keep_file(store.model_path(new.name), new.text)
    job.model, job.blocks_trained_on, job.notes = new.name, len(taught), new.model.training.notes
    tried = [each for each in candidates if each.test.id in held_out or each.is_cracked]
    for block, test, label, is_cracked, _ in progress(tried, "Comparing"):
        verdicts = _verdict(store, old, test), _verdict(store, new, test)
        job.graded.append(Graded(block.specimen, label, is_cracked, test.id in held_out, *verdicts))


def _candidates(
    store: Store, stations: list[str], old: Grader | None, options: Options, progress: Progress
) -> list[_Candidate]:
    """One block for each ID, since a block that comes back from the yard looks like a second one."""
    found: dict[str, _Candidate] = {}
    vocabulary = Vocabulary(store)
    fingerprints = set(old.model.training.fingerprints if old else ())
    for number in progress(blocks_to_learn_from(store.database, stations, NEWEST_BLOCKS), "Reading blocks"):
        test = last_whole_test(block := block_numbered(store, number))
        if not test or test.reason_code in SLIPS or not counted_hits(store, test):
            continue
        if fingerprints:
            is_new = not any(hit.fingerprint in fingerprints for t in block.results for hit in counted_hits(store, t))
        else:  # an older model file does not say, but it cannot have learnt from a block that it was the first to grade
            is_new = not old or old.model.is_starter or block.results[0].model == old.name
        label = training_label(store, vocabulary, block, options.sound_label)
        is_cracked = label not in (None, options.sound_label)
        found.setdefault(specimen_key(block.specimen), _Candidate(block, test, label, is_cracked, is_new))
    return list(found.values())


def _held_out(candidates: list[_Candidate]) -> set[str]:
    """The tests to keep out of training: a share of the cracked and of the rest, and at most half of the new ones."""
    chosen = set()
    for is_cracked in (True, False):
        kind = [each for each in candidates if each.is_cracked == is_cracked]
        new = [each.test.id for each in sorted(kind, key=_draw) if each.is_new_to_old_model]
        chosen |= {*new[: min(int(HELD_OUT_SHARE * len(kind)), (len(new) + 1) // 2, MOST_HELD_OUT)]}
    return chosen


def _draw(candidate: _Candidate) -> bytes:
    """A random order that is the same each time, so that pressing again cannot find a kinder comparison."""
    return hashlib.sha256(candidate.block.specimen.encode()).digest()


def _trained(store: Store, taught: Sequence[_Candidate], options: Options, progress: Progress) -> Grader:
    labels = {each.test.id: each.label for each in taught}
    records = Records(
        lambda: ([each.test] for each in taught), store.hit, store.damaged, lambda tests: labels[tests[0].id]
    )
    with TemporaryDirectory() as folder:
        export(records, Path(folder), [taught[0].test.source])
        dataset = survey(read_manifest(Path(folder, "manifest.csv")), progress)
        return Grader(encode_document(recipes.train(dataset, options, progress)))


def _verdict(store: Store, grader: Grader | None, test: Result) -> Verdict:
    if not grader:
        return "ungraded"
    if test.model == grader.name and test.reason_code not in WITHHELD:
        return test.verdict
    return as_issued(grader.grade(counted_hits(store, test), test.block_shape), grader.model, test.source).verdict
