"""The page that `tapstone evaluate --report` writes."""

import numpy as np
from matplotlib.figure import Figure

from edge.reports.pages import BLUE, GREY, chart, colour, embedded, render
from models.metrics import reliability, roc_curve
from models.training.evaluation import Evaluation, Overview


def evaluation_page(title: str, evaluation: Evaluation, overview: Overview) -> str:
    figures = {
        "ROC curves, each label against the rest": _roc(evaluation),
        "Calibration, with 95 % intervals": _calibration(evaluation),
        "The specimens on the first two principal components": _map(overview, evaluation.confusion.labels),
        "Gain from more labels, with the default settings held fixed and no simulated pieces": _gain(overview),
    }
    charts = {caption: embedded(figure) for caption, figure in figures.items()}
    return render("evaluation.html", title=title, evaluation=evaluation, charts=charts)


def _roc(evaluation: Evaluation) -> Figure:
    figure, axes = chart("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], ":", color=GREY, label="chance")
    for place, label in enumerate(evaluation.confusion.labels):
        positive = np.array([truth == label for truth, _, _ in evaluation.graded])
        if positive.any() and not positive.all():
            false, true, area = roc_curve(np.array([p.get(label, 0) for _, _, p in evaluation.graded]), positive)
            width = 2.5 if label == evaluation.sound_label else 1.2
            axes.plot(false, true, color=colour(place), linewidth=width, label=f"{area:.3f} {label}")
    figure.legend(loc="outside right upper", title="Area")
    return figure


def _calibration(evaluation: Evaluation) -> Figure:
    figure, axes = chart("Probability that the model gave its answer", "Share that was right")
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    for confidence, share in reliability(*evaluation.confidences):
        axes.plot([confidence] * 2, share.interval, color=BLUE, linewidth=1)
        axes.plot(confidence, share.value, "o", color=BLUE)
        axes.annotate(str(share.total), (confidence, share.value), (5, -3), textcoords="offset points")
    return figure


def _map(overview: Overview, labels: list[str]) -> Figure:
    figure, axes = chart("Component 1", "Component 2")
    for place, label in [(-1, None), *enumerate(labels)]:
        if len(points := overview.points[[own == label for own in overview.labels]]):
            shade = colour(place) if label else "lightgrey"
            axes.scatter(points[:, 0], points[:, 1], 12, color=shade, label=f" {label or 'unlabelled'}")
    figure.legend(loc="outside right upper")
    return figure


def _gain(overview: Overview) -> Figure:
    figure, axes = chart("Labelled specimens", "Macro F, %")
    axes.plot([count for count, _ in overview.gain], [100 * score for _, score in overview.gain], "o-", color=BLUE)
    axes.set(xlim=(0, None), ylim=(0, 103))
    return figure
