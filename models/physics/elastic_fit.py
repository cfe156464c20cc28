"""Finds an isotropic box's Young's modulus and Poisson's ratio from the frequencies at which it rings.

Some modes are always missing and some tones are no modes, so order does not pair them. Many pairings are tried, each
is fitted, and each is scored by how much likelier it makes the tones than chance does. The answer is their weighted
mean, so its uncertainty includes doubt about the pairing. The sides may move within a caliper's accuracy, which counts
for much: a bar's modulus goes with the cube of its thickness.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import linear_sum_assignment
from scipy.special import betaln, softmax

from models.documents import Floats, Ints
from models.errors import InputError
from models.physics.box import RIGID_MODES, Box
from models.physics.stiffness import isotropic

# Higher modes lie too close to pair. A bar 200 times as long as it is thick needs this degree.
MAX_TONES, SOLVED_MODES, DEGREE = 24, 64, 16
# One of this many lowest tones is taken to be one of this many lowest modes.
ANCHORS = 5
POISSONS, USUAL_POISSON, POISSON_SPREAD = np.linspace(0, 0.45, 6), 0.26, 0.1
# Poisson's ratio counts as measured once the modes account for this share of its prior variance.
MIN_POISSON_SHARE = 0.5
# Standard errors. Calipers read to within 0.02 mm, faces are not quite flat or parallel, and scales are not exact.
SIDE_ERROR_M, SIDE_ERROR_SHARE, MASS_ERROR_SHARE = 1e-5, 0.001, 0.001
STANDARD_ERRORS = 2  # in a stated uncertainty, for 95 % confidence
# The relative scatter of real frequencies about a uniform box's: from machined metal to natural stone.
SCATTERS = (0.001, 0.003, 0.008, 0.018)
SPURIOUS_TONE_SHARE = 0.2
# Two modes fit any box. Evidence is the log odds against chance, and must exceed any other modulus's by the margin.
MIN_MODES, MIN_EVIDENCE, MIN_MARGIN, SAME_MODULUS = 4, 3.0, 2.0, 0.1
# Beyond this ratio of sides, the polynomials cannot follow the modes.
MAX_SLENDERNESS = 1000


class Estimate(NamedTuple):
    """The true value lies within `uncertainty` of `value`, with 95 % confidence."""

    value: float
    uncertainty: float


@dataclass(frozen=True)
class ElasticFit:
    """`numbers` has each tone's place among the box's modes, counted from 1, or 0 if the best pairing left it out.

    `shear_pa` and `poisson` are None if the modes say too little of them, as bending modes alone do.
    """

    young_pa: Estimate
    shear_pa: Estimate | None
    poisson: Estimate | None
    size_m: Floats
    misfit: float
    numbers: Ints


@dataclass(frozen=True)
class _Pairing:
    """The fit for one pairing of tones with modes. `constants` are E and G in pascals, and Poisson's ratio."""

    constants: Floats
    variances: Floats
    size_m: Floats
    misfit: float
    numbers: Ints
    scatter: float
    evidence: float


def fit_elastic(frequencies_hz: Floats, size_m: Sequence[float] | Floats, mass_kg: float) -> ElasticFit:
    """Fit rising frequencies. Raises InputError if they do not settle the modulus."""
    if max(size_m) > MAX_SLENDERNESS * min(size_m):
        raise InputError(f"One side is over {MAX_SLENDERNESS} times another. Give all three in millimetres.")
    remedy = "Check the size, rest the piece on soft supports, and tap it near a corner."
    if len(frequencies_hz) < MIN_MODES:
        raise InputError(f"A modulus needs {MIN_MODES} modes, and the tap has {len(frequencies_hz)}. {remedy}")
    pairer = _Pairer(frequencies_hz, np.array(size_m, float), mass_kg)
    starts = product(range(min(ANCHORS, len(frequencies_hz))), range(ANCHORS), (0.1, 0.2, 0.28, 0.36), SCATTERS)
    # Many starts end in the same pairing, which must count only once.
    tried = sorted(starmap(pairer.fit, starts), key=lambda fit: fit.evidence)
    fits = list({(fit.scatter, *fit.numbers): fit for fit in tried}.values())
    best = max(fits, key=lambda fit: fit.evidence)
    if np.count_nonzero(best.numbers) < MIN_MODES or best.evidence < MIN_EVIDENCE:
        raise InputError(f"Too few of the modes fit a uniform, isotropic box of this size. {remedy}")
    alike = []
    for fit in fits:
        if abs(fit.constants[0] / best.constants[0] - 1) <= SAME_MODULUS:
            alike.append(fit)
        elif fit.evidence > best.evidence - MIN_MARGIN:
            moduli = f"{best.constants[0] / 1e9:.3g} GPa and {fit.constants[0] / 1e9:.3g} GPa"
            raise InputError(f"Too few modes were found to choose between {moduli}. {remedy}")
    return _average(alike, best)


def _average(fits: Sequence[_Pairing], best: _Pairing) -> ElasticFit:
    """Weigh the pairings by their evidence. The variance is that within each of them plus that between them."""
    weights = softmax([fit.evidence for fit in fits])
    means = weights @ [fit.constants for fit in fits]
    variances = weights @ [fit.variances + (fit.constants - means) ** 2 for fit in fits]
    young, shear, poisson = map(Estimate, means.tolist(), (STANDARD_ERRORS * np.sqrt(variances)).tolist())
    fit = ElasticFit(young, shear, poisson, weights @ [fit.size_m for fit in fits], best.misfit, best.numbers)
    has_poisson = variances[2] <= (1 - MIN_POISSON_SHARE) * POISSON_SPREAD**2
    return fit if has_poisson else replace(fit, shear_pa=None, poisson=None)


class _Pairer:
    """Pairs tones with a box's modes, and fits five unknowns to them.

    These are the log of the wave speed, Poisson's ratio, and the log of each side over its stated length.
    """

    def __init__(self, frequencies_hz: Floats, size_m: Floats, mass_kg: float) -> None:
        self.count, self.size_m, self.mass_kg = len(frequencies_hz), size_m, mass_kg
        self.tones = np.log(frequencies_hz[:MAX_TONES])
        # Tones for each unit of log frequency, within about a third of an octave: where they crowd, a match says less.
        self.crowding = np.exp(-0.5 * ((self.tones[:, None] - self.tones) / 0.25) ** 2).sum(axis=1) / 0.63
        self.usual = np.array([0, USUAL_POISSON, 0, 0, 0])
        self.spreads = np.r_[30, POISSON_SPREAD, np.hypot(SIDE_ERROR_M / size_m, SIDE_ERROR_SHARE)]
        step = 0.005
        boxes = [_log_modes(size_m, poisson) for poisson in POISSONS]
        boxes += [_log_modes(size_m * np.exp(step * axis), POISSONS[3]) for axis in np.eye(3)]
        table = np.array([[box[mode] for box in boxes] for mode in boxes[3] if all(mode in box for box in boxes)])
        self.by_poisson = CubicSpline(POISSONS, table[:, :-3].T)
        self.by_size = (table[:, -3:] - table[:, [3]]) / step

    def fit(self, tone: int, mode: int, poisson: float, scatter: float) -> _Pairing:
        """Start with this tone as this mode, then pair and fit by turns."""
        unknowns = np.array([self.tones[tone] - np.sort(self.by_poisson(poisson))[mode], poisson, 0, 0, 0])
        for slack in (0.012, 0.004, 0, 0):
            modes, width = self._modes(unknowns), math.hypot(scatter, slack)
            gains = -0.5 * ((self.tones[:, None] - modes) / width) ** 2
            gains -= np.log(2.5 * width * SPURIOUS_TONE_SHARE * self.crowding)[:, None]
            rows, columns = linear_sum_assignment(np.maximum(gains, 0), maximize=True)
            rows, columns = (places[gains[rows, columns] > 0] for places in (rows, columns))
            slopes = np.column_stack([np.ones(len(modes)), self.by_poisson(unknowns[1], 1), self.by_size])[columns]
            errors = self.tones[rows] - modes[columns] + slopes @ (unknowns - self.usual)
            covariance = (slopes * self.spreads**2) @ slopes.T + scatter**2 * np.eye(len(rows))
            weighted = np.linalg.solve(covariance, errors)
            unknowns = self.usual + self.spreads**2 * (weighted @ slopes)
            unknowns[1] = np.clip(unknowns[1], -0.05, 0.49)
        modes, numbers = self._modes(unknowns), np.zeros(self.count, int)
        numbers[rows] = modes.argsort().argsort()[columns] + 1
        missing, spurious = numbers.max() - len(rows), len(self.tones) - len(rows)
        evidence = -0.5 * (errors @ weighted + np.linalg.slogdet(2 * np.pi * covariance).logabsdet)
        # The wave speed's prior is wide only so that it pulls nothing. Solids span about three units of its log.
        evidence += math.log(2.5 * self.spreads[0] / 3) - np.log(self.crowding[rows]).sum()
        evidence += betaln(len(rows) + 2, missing + 1) - betaln(2, 1)
        evidence += spurious * math.log(SPURIOUS_TONE_SHARE) + (1 - SPURIOUS_TONE_SHARE) * len(self.tones)
        size_m = self.size_m * np.exp(unknowns[2:])
        young_pa = self.mass_kg / size_m.prod() * math.exp(2 * unknowns[0])
        misfit = np.linalg.norm(np.expm1(modes[columns] - self.tones[rows])) / math.sqrt(max(1, len(rows)))
        constants = np.array([young_pa, young_pa / (2 + 2 * unknowns[1]), unknowns[1]])
        # How the log of E, the log of G and Poisson's ratio change with the unknowns.
        gradients = np.array([[2, 0, -1, -1, -1], [2, -1 / (1 + unknowns[1]), -1, -1, -1], [0, 1, 0, 0, 0]])
        precision = np.diag(self.spreads**-2.0) + slopes.T @ slopes / scatter**2
        variances = (gradients @ np.linalg.solve(precision, gradients.T)).diagonal().copy()
        variances[:2] = (variances[:2] + MASS_ERROR_SHARE**2) * constants[:2] ** 2
        return _Pairing(constants, variances, size_m, float(misfit), numbers, scatter, float(evidence))

    def _modes(self, unknowns: Floats) -> Floats:
        return unknowns[0] + self.by_poisson(unknowns[1]) + self.by_size @ unknowns[2:]


def _log_modes(size_m: Floats, poisson: float) -> dict[tuple[int, int], float]:
    """Log frequencies at unit wave speed, by symmetry and place within it: a name that holds when modes cross."""
    box = Box(size_m, isotropic(poisson), RIGID_MODES + SOLVED_MODES, DEGREE)
    symmetries = box.symmetries[RIGID_MODES:].tolist()
    names = [(symmetry, symmetries[:place].count(symmetry)) for place, symmetry in enumerate(symmetries)]
    return dict(zip(names, np.log(box.frequencies), strict=True))
