"""The outcome of one test's fits: as a sound block, with the likeliest crack, and the evidence for that crack."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.documents import Floats
from models.impact.found_crack import FoundCrack
from models.impact.ring import Ring
from models.modal.block import FITTED_MODES
from models.modal.crack import OPEN_LENGTH
from models.modal.crack_report import found_crack
from models.modal.fit import Fit
from models.modal.stored import MAX_SOUND_EVIDENCE, MAX_SOUND_MISFIT
from models.modal.trial import Trial
from models.physics.box import RIGID_MODES

# The cost for each datum of a fit whose residual is only noise.
NOISE_COST = 0.6
# A crack explains a ring if it removes this share of the cost beyond that, and leaves no more than this misfit.
# More is asked where the block was only taped, since a crack can then stand in for a broken corner.
EXPLAINED_SHARES, MAX_CRACKED_MISFIT = {"scanned": 0.06, "taped": 0.2}, 0.15


@dataclass(frozen=True)
class Diagnosis:
    """`cracked` is the best fit with a crack, if the evidence called for a search."""

    trial: Trial
    cracked: Fit | None = None
    has_second_crack: bool = False

    @property
    def sound(self) -> Fit:
        return self.trial.sound_fits[-1]

    @property
    def evidence(self) -> float:
        """Twice the log likelihood ratio of the best candidate crack against no crack, to first order."""
        return self.trial.scored_cracks[0].evidence

    @property
    def misfit(self) -> float:
        return self.sound.misfit

    @property
    def best(self) -> Fit:
        return self.cracked if self.cracked and self.is_explained else self.sound

    @property
    def wave_speed_m_s(self) -> float:
        return self.best.response.speed_m_s

    def rings_sound(self, max_evidence: float) -> bool:
        return self.misfit <= MAX_SOUND_MISFIT and self.evidence <= min(max_evidence, MAX_SOUND_EVIDENCE)

    @cached_property
    def is_explained(self) -> bool:
        """Whether one crack removes enough of the sound fit's cost, and leaves a small enough misfit."""
        if not self.cracked or self.has_second_crack:
            return False
        sound = next(fit for fit in self.trial.sound_fits if fit.target is self.cracked.target)
        excess = sound.cost - min(NOISE_COST * sound.data_count, sound.cost / 2)
        return (
            sound.cost - self.cracked.cost >= EXPLAINED_SHARES[self.trial.block.kind] * excess
            and self.cracked.misfit <= MAX_CRACKED_MISFIT
        )

    @property
    def turns(self) -> int:
        """The quarter turns that bring the block's shape into the rig's axes."""
        return -self.best.layout.turn % 4

    @cached_property
    def crack(self) -> FoundCrack | None:
        """The crack to report, in the rig's axes, if one explains the test."""
        if not (self.best.section and self.is_explained):
            return None
        shape = self.trial.block.shape
        return found_crack(
            self.best.section.crack.carried(self.turns, shape), shape.turned(self.turns), self.best.misfit
        )

    def vector(self, usual_evidence: float) -> Floats:
        """The classifier's features: log evidence, log cost, and the crack's strength, openness and extent.

        Strength grows with the share of modal energy in the crack. Openness and extent are multiplied by it, since they
        mean nothing for a faint crack. Evidence and cost have floors, so that a very good fit is no outlier.
        """
        fit = self.cracked or self.sound.cracked(self.trial.scored_cracks[0].crack)
        assert fit.section
        crack, size_m = fit.section.crack, self.trial.block.shape.size_m
        strength = math.log1p(30 * fit.response.modes.crack_shares[RIGID_MODES:][: FITTED_MODES // 2].mean())
        openness = crack.spring_m / (crack.spring_m + OPEN_LENGTH * crack.radius_m)
        extent = min(1, crack.radius_m / size_m.mean())
        evidence = max(self.evidence / usual_evidence, 0.5)
        cost = max(self.sound.cost / self.sound.data_count, NOISE_COST)
        return np.array([math.log(evidence), math.log(cost), strength, strength * openness, strength * extent])

    @property
    def ring(self) -> Ring:
        """The measured and fitted transfer functions' mean levels, for drawing."""
        target = self.sound.target
        fits = [self.sound, self.cracked.retargeted(target)] if self.cracked and self.is_explained else [self.sound]
        scales = np.abs(self.sound.layout.estimate.factors(target.transfers.s))
        values = np.array([target.transfers.values, *(fit.response.values for fit in fits)])
        levels_db = 10 * np.log10((np.abs(values / scales) ** 2).mean(axis=(1, 2)))
        return Ring.of(target.transfers.s.imag / (2 * np.pi), *levels_db)
