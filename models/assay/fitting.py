"""Builds an assay model by one method."""

import numpy as np
from msgspec.structs import replace

from models.assay.bandwidth import bandwidths
from models.assay.cmeans import sub_classes
from models.assay.curves import Curves
from models.assay.ensemble import Ensemble
from models.assay.model import AssayModel, Method, SubClass, Variable, scale
from models.assay.samples import Samples
from models.documents import Array, Floats

HISTOGRAM_BINS = 8  # coarse, since a sub-class may have only a few rows
# A large sub-class is reduced to this many quantiles, so that large tables cost no more than small ones.
MAX_KERNELS = 200
# A few like values would give needle-thin kernels, so widths stay above this share of the usual for that many rows.
MIN_BANDWIDTH, USUAL_WIDTH_SHARE = 0.02, 0.75
PARTITIONS = 150  # of a blend's boxes; more make a larger file and gain little


def fit(samples: Samples, method: Method, seed: int, partitions: int = PARTITIONS) -> AssayModel:
    rng = np.random.default_rng(seed)
    names, grades = np.unique(samples.grades, return_inverse=True)
    variables = [Variable.of(*each, method.ranks) for each in zip(samples.variables, samples.values.T, strict=True)]
    scaled = scale(variables, samples.values)
    parts = []
    for grade in range(len(names)):
        own = _filled(scaled[grades == grade], scaled, rng)
        parts += [(grade, own[rows]) for rows in sub_classes(own, method.sub_classes, method.norm, rng)]
    pooled = np.sum([len(rows) * _covariance(rows) for _, rows in parts], axis=0) / len(scaled)
    everything = np.concatenate([rows for _, rows in parts])

    def curves(rows: Floats, axes: Floats) -> Curves:
        if method.variant == "histogram":
            lows, highs = (everything @ axes).min(axis=0), (everything @ axes).max(axis=0)
            bins = max(2, round(HISTOGRAM_BINS / method.bandwidth_factor))
            return Curves.from_histograms(rows @ axes, lows, highs, bins, method.transform)
        values = rows @ axes
        usual = USUAL_WIDTH_SHARE * np.sqrt(np.diag(axes.T @ pooled @ axes) + MIN_BANDWIDTH) * len(rows) ** -0.2
        widths = method.bandwidth_factor * np.maximum(bandwidths(values), usual)
        if len(values) > MAX_KERNELS:
            values = np.quantile(values, np.linspace(0, 1, MAX_KERNELS), axis=0)
        return Curves.from_kernels(values, np.maximum(widths, MIN_BANDWIDTH), method.transform)

    def sub_class(grade: int, rows: Floats) -> SubClass:
        plain = SubClass(grade=grade, rows=len(rows), curves=curves(rows, np.eye(len(variables))))
        if not method.rotated:
            return plain
        # A small sub-class cannot show its own axes, and borrows the common ones.
        axes = np.linalg.eigh(len(rows) * _covariance(rows) + len(variables) * pooled).eigenvectors
        return replace(plain, own_axes=Array.of(axes), own_curves=curves(rows, axes))

    return AssayModel(
        grades=names.tolist(),
        id_column=samples.id_column,
        method=method,
        variables=variables,
        sub_classes=[sub_class(grade, rows) for grade, rows in parts],
        blend=Ensemble.of(scaled, grades, partitions, rng) if method.aggregation == "blend" else None,
    )


def _covariance(rows: Floats) -> Floats:
    return np.atleast_2d(np.cov(rows.T, bias=True))


def _filled(rows: Floats, everything: Floats, rng: np.random.Generator) -> Floats:
    """Fill each blank with a value drawn from its grade's own, which leaves the column's distribution as it is."""
    rows = rows.copy()
    for column, whole in zip(rows.T, everything.T, strict=True):
        blank = np.isnan(column)
        known = whole[~np.isnan(whole)] if blank.all() else column[~blank]
        column[blank] = rng.choice(known, blank.sum()) if len(known) else 0
    return rows
