"""The page that `tapstone assay evaluate --report` writes."""

import numpy as np
from matplotlib.figure import Figure

from edge.reports.pages import chart, colour, embedded, render
from models.assay.evaluation import SUMMARY_HEADER, Comparison, remarks
from models.assay.model import AssayModel, scale
from models.assay.samples import Samples


def assay_page(title: str, note: str, samples: Samples, comparisons: list[Comparison], models: list[AssayModel]) -> str:
    charts = {name: embedded(_memberships(place, samples, models)) for place, name in enumerate(samples.variables)}
    return render(
        "assay.html",
        title=title,
        note=note,
        header=SUMMARY_HEADER,
        comparisons=comparisons,
        remarks=remarks(samples),
        charts=charts,
    )


def _memberships(variable: int, samples: Samples, models: list[AssayModel]) -> Figure:
    figure, axes = chart(samples.variables[variable], "Membership", (5.4, 2.8))
    column = samples.values[:, variable]
    low, high = np.nanmin(column), np.nanmax(column)
    grid = np.linspace(low - 0.1 * (high - low), high + 0.1 * (high - low), 300)
    for model in models:
        scaled = scale(model.variables, np.tile(grid[:, None], len(model.variables)))
        for grade, name in enumerate(model.grades):
            logs = [
                each.curves.log_memberships(scaled)[:, variable] for each in model.sub_classes if each.grade == grade
            ]
            if model.method.variant == "histogram":
                axes.plot(grid, np.exp(np.max(logs, axis=0)), ":", color=colour(grade), linewidth=1)
                continue
            axes.plot(grid, np.exp(np.max(logs, axis=0)), color=colour(grade), label=f" {name}")
            own = column[np.array(samples.grades) == name][:500]
            axes.plot(own, np.full(len(own), -0.06 * (grade + 1)), "|", color=colour(grade), markersize=4)
    axes.set_yticks([0, 0.5, 1])
    figure.legend(loc="outside right upper")
    return figure
