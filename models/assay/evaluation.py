"""Compares the kernel and histogram variants on rows that they were not trained on."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from models.assay.grading import Grading, grade
from models.assay.model import Method
from models.assay.samples import Samples
from models.assay.training import train
from models.errors import InputError
from models.folds import group_folds
from models.metrics import Confusion

Progress = Callable[[Sequence[Any], str], Iterable[Any]]
TRAINING_FIFTHS = 2  # the paper trained on 40 % of its rows
VARIANTS = ("kernel", "histogram")


@dataclass(frozen=True)
class Comparison:
    """A variant's true grade and grading for each tested row, a list for each repeat."""

    variant: str
    repeats: list[list[tuple[str, Grading]]]

    @property
    def confusion(self) -> Confusion:
        pairs = [(truth, row.grade or "(none)") for repeat in self.repeats for truth, row in repeat]
        return Confusion([truth for truth, _ in pairs], [answer for _, answer in pairs])

    def summary(self) -> list[str]:
        def percent(test: Callable[[str, Grading], object]) -> str:
            shares = [100 * np.mean([bool(test(*pair)) for pair in repeat]) for repeat in self.repeats]
            return f"{np.mean(shares):.1f} ± {np.std(shares):.1f}"

        return [
            self.variant,
            percent(lambda truth, row: row.nearest == truth and not row.tied),
            percent(lambda truth, row: row.grade == truth),
            percent(lambda truth, row: row.grade not in (None, truth)),
            percent(lambda _, row: row.grade is None),
        ]


SUMMARY_HEADER = ["variant", "nearest right, %", "graded right, %", "graded wrong, %", "no grade, %"]


def remarks(samples: Samples) -> list[str]:
    """What a reader needs beside the summary: the chance level, and what `train` will do."""
    commonest, count = Counter(samples.grades).most_common(1)[0]
    chance = count / len(samples.grades)
    return [
        f"Chance level: always answering {commonest} is right for {100 * chance:.1f} % of the rows.",
        f"Training will use the {Method().variant} variant, as tested here, unless you give it a method option.",
    ]


def compare(samples: Samples, repeats: int, seed: int, progress: Progress) -> list[Comparison]:
    if len(set(samples.groups)) < 3:
        raise InputError("Evaluation needs at least three groups, so that some can be held out.")
    seeds = range(seed, seed + repeats)
    splits = Parallel(n_jobs=-1, return_as="generator")(delayed(_one_split)(samples, each) for each in seeds)
    found = [split for split, _ in zip(splits, progress(seeds, "Training and testing"), strict=True)]
    return [Comparison(variant, [split[place] for split in found]) for place, variant in enumerate(VARIANTS)]


def _one_split(samples: Samples, seed: int) -> list[list[tuple[str, Grading]]]:
    fifths = group_folds(samples.groups, np.unique(samples.grades, return_inverse=True)[1], 5, seed)
    chosen = np.isin(fifths, np.random.default_rng(seed).permutation(np.unique(fifths))[:TRAINING_FIFTHS])
    training, tested = samples.only(np.flatnonzero(chosen)), samples.only(np.flatnonzero(~chosen))
    models = [train(training, {"variant": variant}, seed) for variant in VARIANTS]
    return [list(zip(tested.grades, grade(model, tested), strict=True)) for model in models]
