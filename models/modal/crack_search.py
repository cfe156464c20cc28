"""Finds the one crack that best explains a test, by a beam search in which every other unknown is fitted too."""

from collections.abc import Iterable

import numpy as np

from models.modal.crack import Crack
from models.modal.crack_evidence import ProjectedResidual
from models.modal.fit import Fit
from models.modal.trial import Trial

# Up to this excess error, a crack has not biased the sound fit, so the search can start from that fit.
MAX_UNBIASED_ERROR = 0.012
# The search stops at a fit whose excess error is under the first. Over the second, it tries no narrower blur, which
# would only fit the model's own errors.
EXCELLENT_ERROR, MAX_REFINED_ERROR = 0.004, 0.025
# The number of fits that are kept at each blur.
BEAM_WIDTHS = (2, 2, 1, 1)


def search_for_crack(trial: Trial) -> Fit:
    """The best fit with a crack, at the narrowest blur that the crack's model can match."""
    sound, rivals = trial.sound_fits[-1], []
    if sound.excess_error < MAX_UNBIASED_ERROR:
        started = _best((sound.cracked(scored.crack).refined(1, 0.05) for scored in trial.scored_cracks[:2]), 1)
        rivals.append(started[0].refined(4, 0.03))
        if rivals[0].excess_error < min(EXCELLENT_ERROR, 0.5 * sound.excess_error + 1e-9):
            return rivals[0]
    afresh = _from_the_widest_blur(trial)
    return rivals[0] if rivals and (afresh.target is not sound.target or afresh.cost > rivals[0].cost) else afresh


def _from_the_widest_blur(trial: Trial) -> Fit:
    """A large crack biases the sound fit, so this search starts with the other unknowns at their priors' means."""
    plain = Fit(trial.rough_fit.layout, trial.targets[0])
    cracks = [
        scored.crack for fit in (plain, trial.sound_fits[1]) for scored in ProjectedResidual(fit).scored_cracks()[:3]
    ]
    fits = _followed(plain, cracks, trial)
    if fits[0].section and fits[0].excess_error > MAX_UNBIASED_ERROR / 2:
        # A block is nearly symmetric, so a crack's mirror images ring much like it, and the crack may have misled the
        # turn.
        crack, shape, turn = fits[0].section.crack, trial.block.shape, plain.layout.turn
        fits += _followed(plain, crack.mirror_images(shape), trial)
        for other in (each for each in trial.layouts if each.turn != turn):
            fits += _followed(Fit(other, plain.target), [crack.turned(other.turn - turn, shape)], trial)
    fits = _best(fits, BEAM_WIDTHS[1])
    for target, count in zip(trial.targets[2:], BEAM_WIDTHS[2:], strict=True):
        if fits[0].excess_error > MAX_REFINED_ERROR:
            break
        fits = _best((fit.retargeted(target).refined(4, 0.2) for fit in fits), count)
    return fits[0]


def _followed(plain: Fit, cracks: Iterable[Crack], trial: Trial) -> list[Fit]:
    """Fit the most promising of these cracks through the two widest blurs."""
    fits = _best((plain.cracked(crack).refined(2, 0.2) for crack in cracks), BEAM_WIDTHS[0] + 1)
    fits = _best((fit.refined(4, 0.2) for fit in fits), BEAM_WIDTHS[0])
    return _best((fit.retargeted(trial.targets[1]).refined(4, 0.2) for fit in fits), BEAM_WIDTHS[1])


def _best(fits: Iterable[Fit], count: int) -> list[Fit]:
    """The fits of least cost, leaving out any that is far behind or has the same crack as a better one."""
    kept: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: fit.cost):
        if not kept or (fit.cost < kept[0].cost + fit.data_count and not any(_are_alike(fit, other) for other in kept)):
            kept.append(fit)
    return kept[:count]


def _are_alike(one: Fit, other: Fit) -> bool:
    """Whether two fits have nearly the same crack."""
    if not (one.section and other.section and one.layout is other.layout):
        return False
    apart = np.linalg.norm(one.section.pivot_m - other.section.pivot_m) / one.layout.block.shape.size_m.mean()
    return bool(abs(one.section.crack.normal @ other.section.crack.normal) > 0.97 and apart < 0.1)
