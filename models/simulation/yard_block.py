"""A block as it lies in a yard, and what the hammer and the accelerometers record when it is struck."""

import numpy as np
import scipy.signal
from scipy.spatial.transform import Rotation

from models.documents import Floats
from models.physics.body import outward_normals
from models.physics.rig import Rig
from models.physics.shape import Shape
from models.physics.stiffness import STRAINS, isotropic
from models.simulation.block import BLOW_AT_S, amplified, draw_contact_s, draw_size_mm
from models.simulation.cracks import draw_cracks
from models.simulation.fields import draw_field
from models.simulation.outside import FINISHES, draw_scan, draw_shape, mean_side_m
from models.simulation.vibration import Fabric, Supports, Vibration

# How much softer the stone may be across its beds, and the standard deviation of their tilt about each level axis.
MOST_SOFTENING, TILT_DEGREES = 0.2, 10
# Standard deviations, as shares: of each strain's stiffness, and of the stiffness from bed to bed and patch to patch.
ORTHOTROPY, BEDDING, PATCHINESS = 0.03, 0.03, 0.025
# How far a sensor or a blow misses its place, as a share of the block's mean side.
MISPLACEMENT = 0.008
# The yard's machines shake the ground. The level is an rms share of full scale.
RUMBLE_HZ, RUMBLE_LEVEL, RUMBLE_TONES = (4, 40), 1e-3, 12
# The converter's anti-alias filter, as a share of the sample rate.
FILTER_ORDER, FILTER_CORNER = 8, 0.36


class YardBlock:
    """One specimen. `size_mm` is what a tape gives, and `shape` and `cracks` are the truth.

    A `scanned` shape is taken as the true one.
    """

    def __init__(self, rig: Rig, label: str, rng: np.random.Generator, scanned: Shape | None = None) -> None:
        self._rig, self._rng = rig, rng
        # Each has its own stream, so that the same block can be made with and without a crack.
        self._scan_seed, crack_seed = rng.integers(2**32, size=2)
        self.size_mm = scanned.size_mm if scanned else draw_size_mm(rig, rng)
        self.shape = scanned or draw_shape(self.size_mm, FINISHES[rig.faces], rng)
        self.cracks = draw_cracks(label, self.shape, np.random.default_rng(crack_seed), rig.defect_scale)
        fabric, supports = _draw_fabric(rig, mean_side_m(self.shape), rng), _draw_supports(rig, rng)
        self.vibration = Vibration(self.shape, fabric, self.cracks, supports, rig.degree + 1)
        self._sensors = self._outward_near(rig.sensor_places) * rng.lognormal(0, 0.03, (len(rig.sensor_places), 1))

        _, self.sample_rate_hz, window_ms = rig.timing
        self._time_s = np.arange(round(window_ms * self.sample_rate_hz / 1000)) / self.sample_rate_hz
        # A Laplace transform, whose real part keeps a long ring from wrapping round to before the blow.
        self._decay = 4 / self._time_s[-1]
        self._s = s = self._decay + 2j * np.pi * np.fft.rfftfreq(2 * len(self._time_s), 1 / self.sample_rate_hz)
        omega = np.sqrt(self.vibration.squared_rad_s)[:, None]
        damping = rig.damping_ratio * rng.lognormal(0, 0.25) * rng.lognormal(0, 0.12, omega.shape)
        damping += self.vibration.added_damping[:, None]
        self._accelerances = s**2 / (s**2 + 2 * damping * omega * s + omega**2) / self.vibration.mass_kg

    def scan(self) -> Floats:
        """The points that a phone would save."""
        return draw_scan(self.shape, np.random.default_rng(self._scan_seed))

    def strike(self, place: int = 1) -> Floats:
        """One hit as shares of full scale, shaped (channels, frames), with the hammer on channel 0."""
        rng, s, rate_hz = self._rng, self._s, self.sample_rate_hz
        contact_s = draw_contact_s(self._rig, rng)
        pulse = (1 - np.exp(-s * contact_s)) / (2 * s * (1 + (s * contact_s / (2 * np.pi)) ** 2))  # of a sine squared
        poles = 2 * np.pi * FILTER_CORNER * rate_hz * scipy.signal.buttap(FILTER_ORDER)[1][:, None]
        force = rate_hz * pulse * np.exp(-s * BLOW_AT_S) * (poles / (poles - s)).prod(axis=0)

        inward = -self._outward_near(self._rig.hammer_places[[place - 1]])
        spectra = np.vstack([force, (self._sensors * inward) @ self._accelerances * force])
        signals = np.fft.irfft(spectra)[:, : len(self._time_s)] * np.exp(self._decay * self._time_s)
        signals = amplified(signals[0], signals[1:] * self.vibration.mass_kg, rng)

        tones = np.exp(2j * np.pi * rng.uniform(*RUMBLE_HZ, (RUMBLE_TONES, 1)) * self._time_s)
        levels = rng.normal(0, RUMBLE_LEVEL / RUMBLE_TONES**0.5, (len(self._sensors), 2 * RUMBLE_TONES))
        signals[1:] += levels @ np.vstack([tones.real, tones.imag])
        return signals

    def _outward_near(self, places: Floats) -> Floats:
        """The modes' outward displacements a little way from these places, since nobody finds a place exactly."""
        slips = self._rng.normal(0, 2 * MISPLACEMENT * mean_side_m(self.shape) / self.shape.size_m, places.shape)
        on_face = np.arange(3) == np.abs(places).argmax(axis=1, keepdims=True)
        places = np.where(on_face, places, (places + slips).clip(-0.99, 0.99))
        return self.vibration.along(places, outward_normals(self.shape, places))


def _draw_fabric(rig: Rig, side_m: float, rng: np.random.Generator) -> Fabric:
    """Orthotropic stone on tilted beds, whose stiffness varies from bed to bed and in patches."""
    speed_squared = rig.young_gpa * 1e9 / rig.density_kg_m3 * (1 + rig.wave_speed_spread * rng.uniform(-1, 1)) ** 2
    softening = rng.uniform(0, MOST_SOFTENING) * np.array([0, 0, 1, 0.5, 0.5, 0])
    roots = np.sqrt((1 - softening) * rng.lognormal(0, ORTHOTROPY, 6))
    axes = Rotation.from_euler("zxy", [rng.uniform(0, 180), *rng.normal(0, TILT_DEGREES, 2)], degrees=True).as_matrix()
    turn = np.tensordot(STRAINS, axes @ STRAINS @ axes.T, ((1, 2), (1, 2))) * roots
    beds, patches = draw_field(rng, 1, 0.2 * side_m, side_m), draw_field(rng, 3, 0.4 * side_m, 2 * side_m)
    return Fabric(
        rig.density_kg_m3,
        speed_squared * turn @ isotropic(rig.poisson) @ turn.T,
        lambda points_m: np.exp(BEDDING * beds(points_m @ axes[:, 2:]) + PATCHINESS * patches(points_m)),
    )


def _draw_supports(rig: Rig, rng: np.random.Generator) -> Supports:
    if rig.supports == "stones":
        plan = rng.choice((-1, 1), 2) * np.array([(-0.6, -0.55), (-0.6, 0.55), (0.6, 0)]) + rng.uniform(
            -0.2, 0.2, (3, 2)
        )
        bounce_hz, loss_factor = rng.uniform(25, 60), rng.uniform(0.1, 0.3)
    else:
        plan = np.array([(x, y) for x in (-1, 1) * rng.uniform(0.4, 0.75, 2) for y in np.linspace(-0.85, 0.85, 5)])
        bounce_hz, loss_factor = rng.uniform(15, 35), rng.uniform(0.05, 0.15)
    return Supports(np.column_stack([plan, -np.ones(len(plan))]), bounce_hz, loss_factor)
