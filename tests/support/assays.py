import numpy as np

from models.assay.samples import Samples

KAOLIN_COLUMNS = ["Quartz", "Mica", "Feldspar", "Kaolinite", "Fe2O3", "TiO2", "K2O", "MgO", "LOI", "SiO2/Al2O3"]


def as_samples(values, grades):
    ids = list(map(str, range(len(values))))
    names = [f"v{place}" for place in range(values.shape[1])]
    return Samples(ids, names, values, np.zeros(values.shape, bool), list(map(str, grades)), ids)


def synthetic_kaolin(rows, seed=0):
    """Invented numbers of a plausible size. They say nothing about real kaolin."""
    rng = np.random.default_rng(seed)
    level = np.arange(rows) % 3
    impurities = np.array([2, 6, 1, 0, 0.5, 0.1, 0.8, 0.12, 0, 0]) * rng.lognormal(
        0.45 * level[:, None], 0.2, (rows, 10)
    )
    impurities[:, 3] = kaolinite = 100 - impurities[:, :3].sum(axis=1)
    impurities[:, 8] = 0.14 * kaolinite + rng.normal(0, 0.2, rows)
    impurities[:, 9] = 1.18 + 0.012 * (100 - kaolinite) + rng.normal(0, 0.03, rows)
    return impurities.round(2), np.array(["top", "medium", "poor"])[level]


def overlapping_quality(rows, seed=0):
    """Invented assays, skewed and correlated, with six ordered grades from a noisy judge. Most are middling."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, 11)) + rng.normal(size=(rows, 11))
    causes /= causes.std(axis=0)
    merit = causes[:, :4] @ [1, -0.7, 0.4, 0.3] + 0.5 * np.tanh(causes[:, 0] * causes[:, 4]) - 0.3 * causes[:, 5] ** 2
    judged = merit / merit.std() + rng.normal(0, 0.9, rows)
    grades = np.digitize(judged, np.quantile(judged, [0.01, 0.05, 0.47, 0.86, 0.985]))
    return np.exp(causes * rng.uniform(0.1, 0.7, 11)).round(2), grades
