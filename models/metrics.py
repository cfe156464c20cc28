"""Scores for any classifier's answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from models.documents import Bools, Floats, Ints


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total if self.total else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's exact 95 % interval."""
        rest = self.total - self.count
        low = betaincinv(self.count, rest + 1, 0.025) if self.count else 0
        return float(low), float(betaincinv(self.count + 1, rest, 0.975) if rest else 1)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count} of {self.total}, {self.value:.1%} ({low:.1%} to {high:.1%})" if self.total else "none"


class Confusion:
    """A confusion matrix. `counts` has a row for each true label and a column for each answer, ordered as `labels`."""

    def __init__(self, truths: Sequence[str], answers: Sequence[str]) -> None:
        names, places = np.unique([*truths, *answers], return_inverse=True)
        self.labels: list[str] = names.tolist()
        self.counts: Ints = np.zeros((len(names), len(names)), int)
        np.add.at(self.counts, (places[: len(truths)], places[len(truths) :]), 1)

    def precision(self, place: int) -> Share:
        return Share(int(self.counts[place, place]), int(self.counts[:, place].sum()))

    def recall(self, place: int) -> Share:
        return Share(int(self.counts[place, place]), int(self.counts[place].sum()))

    @property
    def f_scores(self) -> Floats:
        return _f_scores(self.counts)

    @property
    def macro_f(self) -> float:
        return _macro_f(self.counts)

    @property
    def macro_f_interval(self) -> tuple[float, float]:
        """The 95 % interval of the macro F score, by a Bayesian bootstrap of the answers.

        As in Clopper and Pearson's interval, the low end allows for one more wrong answer and the high end for one more
        right one. So a few answers that are all right do not prove a perfect score.
        """
        counts = np.pad(self.counts, (0, len(self.labels) == 1))  # a lone label needs another to be mistaken for
        true, same, rng = (
            counts.sum(axis=1, keepdims=True) > 0,
            np.eye(len(counts), dtype=bool),
            np.random.default_rng(0),
        )
        low, high = (
            np.quantile([_macro_f(rng.gamma(counts + extra / extra.sum())) for _ in range(2000)], level)
            for extra, level in ((true & ~same, 0.025), (true & same, 0.975))
        )
        return float(low), float(high)

    @property
    def balanced_accuracy(self) -> float:
        return float(np.nanmean([self.recall(place).value for place in range(len(self.labels))]))


def _f_scores(counts: Ints | Floats) -> Floats:
    return 2 * counts.diagonal() / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1e-12)


def _macro_f(counts: Ints | Floats) -> float:
    return float(_f_scores(counts)[counts.any(axis=1)].mean())


def reliability(confidences: Floats, right: Bools, bins: int = 10) -> list[tuple[float, Share]]:
    """For each bin of equal width that is used, the mean confidence and how often the answer was right."""
    places = np.minimum((confidences * bins).astype(int), bins - 1)
    members = [places == place for place in np.unique(places)]
    return [(float(confidences[each].mean()), Share(int(right[each].sum()), int(each.sum()))) for each in members]


def calibration_error(confidences: Floats, right: Bools) -> float:
    return sum(share.total * abs(mean - share.value) for mean, share in reliability(confidences, right)) / len(right)


def roc_curve(scores: Floats, positive: Bools) -> tuple[Floats, Floats, float]:
    """False and true positive rates as the threshold falls, and the area under them."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    false, true = (np.r_[0, np.cumsum(each[order])[ends]] / each.sum() for each in (~positive, positive))
    return false, true, float(np.trapezoid(true, false))
