"""`inspect --modes`: modes missed and invented, how often the uncertainties hold, and the steel bar at several rates.

python -m tests.benchmarks.taps [DATA]
"""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from models.errors import InputError
from models.impact.hit import Hit
from models.impact.tones import find_tones
from models.physics.box import Box
from models.physics.elastic_fit import fit_elastic
from models.physics.stiffness import isotropic
from tests.benchmarks.common import heading, row
from tests.support.rough_taps import TROUBLES, rough_taps, tally

SEEDS = range(2000, 2020)  # lower seeds informed the design
PIECES = 40
SHAPES_MM = [(115, 25, 3), (150, 25, 6), (200, 100, 10), (300, 300, 20), (215, 100, 65)]


def modes():
    heading(f"Of {5 * len(SEEDS)} modes, missed and invented", "trouble", "one tap", "three taps")
    for trouble in TROUBLES:
        sets = ([rough_taps(seed, trouble, taps) for seed in SEEDS] for taps in (1, 3))
        counts = (np.sum([tally(find_tones(hit, blows), hz) for hit, blows, hz in files], axis=0) for files in sets)
        row(trouble, *(f"{missed}, {invented}" for missed, invented in counts))


def constants_within_uncertainty(seed, scatter):
    """Whether E, G and Poisson's ratio hold, for a mismeasured box with 10 of its 14 lowest modes and 2 strays."""
    rng = np.random.default_rng(seed)
    size_m = np.array(SHAPES_MM[seed % len(SHAPES_MM)]) * rng.uniform(0.8, 1.2, 3) / 1000
    poisson, speed_m_s, density = rng.uniform(0.15, 0.35), rng.uniform(3000, 6000), 2700
    modes_hz = speed_m_s * Box(size_m, isotropic(poisson), 20, 18).frequencies
    heard_hz = rng.choice(modes_hz, 10, replace=False) * rng.normal(1, scatter, 10)
    tones_hz = np.sort([*heard_hz, *rng.uniform(0.5 * modes_hz[0], modes_hz[-1], 2)])
    measured_m = size_m * rng.normal(1, 0.001, 3) + rng.uniform(-2e-5, 2e-5, 3)
    fit = fit_elastic(tones_hz, measured_m, density * size_m.prod() * rng.normal(1, 0.001))
    young_pa = density * speed_m_s**2
    pairs = [(fit.young_pa, young_pa), (fit.shear_pa, young_pa / (2 + 2 * poisson)), (fit.poisson, poisson)]
    return [abs(found.value - true) < found.uncertainty if found else np.nan for found, true in pairs]


def coverage():
    heading(f"Of {PIECES} pieces, within the stated uncertainty", "pieces", "refused", "E", "G", "Poisson's ratio")
    for first, scatter in ((1000, 0.002), (2000, 0.01)):
        held = []
        for seed in range(first, first + PIECES):
            with suppress(InputError):
                held.append(constants_within_uncertainty(seed, scatter))
        counts = (f"{np.nansum(column):.0f} of {np.isfinite(column).sum()}" for column in np.transpose(held))
        row(f"modes stray by {scatter:.1%}", PIECES - len(held), *counts)


def steel_bar(data):
    samples, own_rate_hz = soundfile.read(data / "steel-bar/bar.wav")
    heading("The steel bar", "rate", "tones", "E, GPa")
    for rate_hz in (own_rate_hz, 96_000, 48_000, 44_100):
        hit = Hit(resample_poly(samples, rate_hz, own_rate_hz)[None], rate_hz)
        tones_hz = np.array([tone.frequency_hz for tone in find_tones(hit, [hit.onset])])
        young = fit_elastic(tones_hz, [0.11436, 0.02544, 0.00312], 0.0713).young_pa
        row(f"{rate_hz} Hz", len(tones_hz), f"{young.value / 1e9:.1f} ± {young.uncertainty / 1e9:.1f}")


if __name__ == "__main__":
    if sys.argv[1:]:
        steel_bar(Path(sys.argv[1]))
    modes()
    coverage()
