"""One test of one block: its transfer functions at each blur, and the fit of the block as a sound one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from models.documents import Floats
from models.impact.hit import Hit
from models.modal.block import Block, face_axes
from models.modal.crack_evidence import ProjectedResidual, ScoredCrack
from models.modal.fit import Fit, Target
from models.modal.initial_estimate import LOW_SHARE, Comparison, Estimate, mount_attenuation
from models.modal.layout import MOUNTING, Layout
from models.modal.stone import Stone
from models.modal.transfer import Recording, Transfers
from models.physics.box import RIGID_MODES
from models.physics.shape import turned_places

# The fit goes from coarse to fine, starting at each blur from the last result. Frequencies lie as far apart as the
# blur.
BLURS = (0.12, 0.06, 0.03, 0.015)
COARSE_BLUR, COARSE_STEP = 0.1, 0.06
# The wave speed is sought among these shares of the stone's. A large crack makes a block seem slow.
SPEED_SHARES = np.geomspace(0.5, 1.7, 62)
# A turn whose initial match is this much worse than the best is not fitted.
TURN_MARGIN = 0.08
# A taped block is solved again with its fitted faces, unless it fits so badly that those mean nothing.
MAX_RESHAPED_ERROR = 0.06
# A test needs so many modes at which the noise is under this share of the level, and so many cycles of its top
# frequency.
MIN_MODES, MAX_NOISE_SHARE, LEAST_CYCLES = 8, 0.06, 30


@dataclass(frozen=True, eq=False)
class Trial:
    """A test's hits with the block and rig that are assumed for them. Each stage is computed when first needed.

    sensor_places : from -1 to 1 along each edge
    hammer_places : the rig's, or None if the blow's place must be found from the ring
    gains : each sensor's, with its polarity, or None if they are not known
    may_reshape : whether a taped block may be solved again with its fitted faces
    mounts : where to start from, if each sensor's mount is to be fitted freely. See `mount_attenuation`.
    """

    hits: Sequence[Hit]
    block: Block
    stone: Stone
    sensor_places: Floats
    hammer_places: Floats | None
    gains: Floats | None
    may_reshape: bool = True
    mounts: Floats | None = None

    @cached_property
    def recording(self) -> Recording:
        return Recording(self.hits, *self._band_hz(SPEED_SHARES[0] * self.stone.speed_m_s, self.stone.speed_m_s))

    @cached_property
    def coarse_transfers(self) -> Transfers:
        """The transfer functions for the initial estimate, over the band of every wave speed that is tried."""
        return self.recording.transfers(
            *self._band_hz(*self.stone.speed_m_s * SPEED_SHARES[[0, -1]]), COARSE_BLUR, COARSE_STEP
        )

    @cached_property
    def layouts(self) -> list[Layout]:
        """One for each turn, the likeliest first. All have its gains and speed, so that their costs can be compared."""
        found, measured = [], self.coarse_transfers
        coarse = replace(measured, values=measured.values * mount_attenuation(self.mounts, measured.s))
        for turn in self.block.turns:
            sensors, hammers = (
                self.block.shapes_at(turned_places(each, turn)) for each in (self.sensor_places, self.struck_places)
            )
            estimate = self.compared(coarse, sensors[:, 0], hammers[:, 0]).estimate._replace(mounts=self.mounts)
            found.append(Layout(self.block, self.stone, turn, sensors, hammers, estimate, coarse.has_force))
        best, *others = sorted(found, key=lambda layout: -layout.estimate.match)
        return [best, *(replace(each, estimate=best.estimate._replace(match=each.estimate.match)) for each in others)]

    def compared(self, coarse: Transfers, sensors: Floats, hammers: Floats, every: int = 1) -> Comparison:
        """Correlate transfer functions with this block's at these points. `every` thins the speeds, for a search."""
        speeds_m_s = self.stone.speed_m_s * SPEED_SHARES[::every]
        return Comparison(coarse, self.block, sensors, hammers, speeds_m_s, self.gains)

    @property
    def match(self) -> float:
        """The initial estimate's correlation, or 0 if the recording misses the band where the block should ring."""
        low_hz, high_hz = self._band_hz(self.stone.speed_m_s, self.stone.speed_m_s)
        band_hz, ring_s = self.recording.band_hz, self.recording.ring_s
        return self.estimate.match if band_hz > 2 * low_hz and high_hz * ring_s > LEAST_CYCLES else 0.0

    @property
    def has_enough_modes(self) -> bool:
        """Whether enough modes rise well above the noise."""
        if not self.match or self.recording.band_hz < self._band_hz(self.estimate.speed_m_s, 0)[0] * 2:
            return False
        target = self.targets[-1]
        is_clear = np.median(target.transfers.noise / target.levels, axis=(0, 1)) < MAX_NOISE_SHARE
        relative_frequencies = np.sqrt(self.block.body.eigenvalues[RIGID_MODES:]) / self.block.top
        return bool(
            (np.interp(relative_frequencies, target.relative_frequencies, is_clear, 0, 0) > 0.5).sum() >= MIN_MODES
        )

    @property
    def known_places(self) -> Floats:
        """The rig's hammer places, or else the one that was found."""
        return self.struck_places if self.hammer_places is None else self.hammer_places

    @property
    def estimate(self) -> Estimate:
        return self.layouts[0].estimate

    @cached_property
    def targets(self) -> list[Target]:
        """The transfer functions to fit, at each blur."""
        band_hz = self._band_hz(self.estimate.speed_m_s, self.estimate.speed_m_s)
        return [Target.of(self.recording.transfers(*band_hz, blur, blur), self.layouts[0]) for blur in BLURS]

    @cached_property
    def rough_fit(self) -> Fit:
        """The sound block at the widest blur, turned whichever way fits best."""
        likely = [each for each in self.layouts if each.estimate.match > self.estimate.match - TURN_MARGIN]
        return min((Fit(each, self.targets[0]).refined(2, 0.4) for each in likely), key=lambda fit: fit.cost).refined(
            3, 0.6
        )

    @cached_property
    def sound_fits(self) -> list[Fit]:
        """The sound block at each blur."""
        fits = [self.rough_fit]
        for target in self.targets[1:-1]:
            fits.append(fits[-1].retargeted(target).refined(3, 0.7))
        if not self.block.is_scanned and self.may_reshape and fits[-1].excess_error < MAX_RESHAPED_ERROR:
            fits[-1] = self._reshaped(fits[-1])
        return [*fits, fits[-1].retargeted(self.targets[-1]).refined(3, 0.3)]

    @cached_property
    def scored_cracks(self) -> list[ScoredCrack]:
        """The candidate cracks that best explain the sound fit's residual, the best first."""
        return ProjectedResidual(self.sound_fits[-1]).scored_cracks()

    @cached_property
    def struck_places(self) -> Floats:
        """The hammer's places that have hits, or the one place that fits best if the rig gives none."""
        if self.hammer_places is not None:
            return self.hammer_places[self.recording.places]
        # Look all over the surface, and then let the fit slide the blow to its place.
        steps = np.linspace(-0.9, 0.9, 7)
        places = np.array(
            [np.insert([a, b], axis, side) for axis in range(3) for side in (-1, 1) for a in steps for b in steps]
        )
        sensors, hammers = (self.block.shapes_at(each)[:, 0] for each in (self.sensor_places, places))
        everywhere = self.compared(self.coarse_transfers, sensors, hammers, every=2)
        place = places[[everywhere.matches(everywhere.correlations).max(axis=0).argmax()]]
        loose = self.stone.loosened(f"slide {int(not self.block.is_scanned)}", 0.1)
        for _ in range(3):
            fit = replace(self, stone=loose, hammer_places=place).rough_fit
            axes, size_m = face_axes(place)[0], self.block.shape.size_m
            slides = fit.response.amounts["hammer_mounting"][: MOUNTING.count("slide")]
            place[0, axes] = (place[0, axes] + 2 * slides * size_m.mean() / size_m[axes]).clip(-0.99, 0.99)
            loose = self.stone
        return place

    def _reshaped(self, fit: Fit) -> Fit:
        """Solve the body with the faces that the fit found, since a large shift of a face is not linear."""
        moving = self.block.variations.moving
        block = self.block.reshaped(fit.amounts[moving])
        layout = replace(
            fit.layout,
            block=block,
            sensors=block.shapes_at(self.sensor_places),
            hammers=block.shapes_at(self.struck_places),
        )
        unknowns = fit.unknowns.copy()
        for group in ("mode_stiffness", "mode_damping", "mode_coupling"):  # these were for the other body's modes
            unknowns[layout.groups[group]] = 0
        return Fit(layout, self.targets[1], unknowns).refined(1, 0.3).retargeted(fit.target).refined(2, 0.5)

    def _band_hz(self, slowest_m_s: float, fastest_m_s: float) -> tuple[float, float]:
        return LOW_SHARE * self.block.first * slowest_m_s / (2 * np.pi), self.block.top * fastest_m_s / (2 * np.pi)
