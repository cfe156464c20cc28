"""What the hammer and the accelerometers record when an ideal block is struck: a free, uniform box with voids."""

import numpy as np

from models.documents import Floats
from models.errors import InputError
from models.physics.modes import Material, Modes
from models.physics.rig import Rig, Vector
from models.simulation.defects import draw_voids

# Leaves some quiet before the blow, from which the checks judge the noise.
BLOW_AT_S = 0.002
# As a share of full scale. It leaves room for peaks that fall between samples.
LOUDEST = 0.8
# With less than this, nothing could be graded.
FEWEST_MODES, FEWEST_CYCLES = 3, 5


def check_timing(rig: Rig) -> None:
    """Refuse a rate, window or contact time with which the rig's usual block cannot be heard to ring."""
    material = Material(rig.young_gpa, rig.poisson, rig.density_kg_m3)
    modes_hz = Modes(tuple(np.array(rig.size_mm) / 1000), material, [], rig.degree).frequencies_hz
    lowest_hz, needed_hz, wanted_hz = modes_hz[[0, FEWEST_MODES - 1, 29]]
    contact_us, sample_rate_hz, window_ms = rig.timing
    if needed_hz >= 0.45 * sample_rate_hz:
        remedy = f"`sample_rate_hz` of {sample_rate_hz:g} cannot record. Raise it to about {4 * wanted_hz:.0f}"
    elif needed_hz * contact_us >= 2e6:  # the first null in the pulse's spectrum
        remedy = f"`contact_us` of {contact_us:g} cannot excite. Shorten it to about {0.8e6 / wanted_hz:.0f}"
    elif lowest_hz * window_ms < 1000 * FEWEST_CYCLES:
        remedy = f"`window_ms` of {window_ms:g} cannot tell apart. Lengthen it to about {1e5 / lowest_hz:.0f}"
    else:
        return
    raise InputError(
        f"The rig's block has modes from {lowest_hz:.0f} Hz up, which a {remedy}, or check that `size_mm` is in mm."
    )


def draw_size_mm(rig: Rig, rng: np.random.Generator) -> Vector:
    """Each side to three figures, which on a quarry block is the nearest centimetre."""
    if not rig.size_spread:
        return rig.size_mm
    x, y, z = (float(f"{side * (1 + rig.size_spread * rng.uniform(-1, 1)):.3g}") for side in rig.size_mm)
    return x, y, z


def draw_contact_s(rig: Rig, rng: np.random.Generator) -> float:
    return max(rig.timing.contact_us * 1e-6 * rng.lognormal(0, 0.1), 3 / rig.timing.sample_rate_hz)


def amplified(force: Floats, responses: Floats, rng: np.random.Generator) -> Floats:
    """The channels as shares of full scale, with noise. `responses` are accelerations times the block's mass."""
    signals = np.vstack([0.4 * force, 0.012 * responses]) * rng.uniform(0.6, 1.4)
    signals *= min(1, LOUDEST / np.abs(signals).max())  # the operator strikes a lively block more gently
    return signals + rng.normal(0, 2e-4, signals.shape)


class Block:
    """One specimen. Its label reaches the signal only through the voids that are cut in it."""

    def __init__(self, rig: Rig, label: str, rng: np.random.Generator) -> None:
        self._rig, self._rng = rig, rng
        # As a tape gives it. The true size is a little off.
        self.size_mm = draw_size_mm(rig, rng)
        size_m = tuple(np.array(self.size_mm) / 1000 * rng.normal(1, 0.001, 3))
        wave_speed = 1 + rig.wave_speed_spread * rng.uniform(-1, 1)
        material = Material(rig.young_gpa * wave_speed**2, rig.poisson, rig.density_kg_m3)
        self._modes = Modes(size_m, material, draw_voids(label, size_m, rng, rig.defect_scale), rig.degree)
        self._scales = np.divide(size_m, rig.size_mm)
        _, self.sample_rate_hz, window_ms = rig.timing
        self._sensors = np.array([self._shapes_near(at) * rng.lognormal(0, 0.03) for at in rig.sensor_points_mm])
        self._time_s = np.arange(round(window_ms * self.sample_rate_hz / 1000)) / self.sample_rate_hz
        frequencies_hz = self._modes.frequencies_hz[:, None]
        omega, damping = (
            2 * np.pi * frequencies_hz,
            rig.damping_ratio * rng.lognormal(0, 0.2, frequencies_hz.shape),
        )
        heard = frequencies_hz < 0.45 * self.sample_rate_hz  # the converter's anti-alias filter
        self._ringing = -omega * heard * np.exp(-damping * omega * self._time_s) * np.sin(omega * self._time_s)

    def _shapes_near(self, point_mm: Vector) -> Floats:
        """The modes' shapes a little way from a rig's point, since nobody places a sensor or a blow exactly."""
        normal = self._rig.normal_axis(point_mm)
        slip_mm = self._rng.normal(0, 0.02 * min(self._rig.size_mm), 3) * (np.arange(3) != normal)
        return self._modes.shapes((point_mm + slip_mm) * self._scales, normal)

    def strike(self, place: int = 1) -> Floats:
        """One hit as shares of full scale, shaped (channels, frames), with the hammer on channel 0."""
        rig, rng, time_s = self._rig, self._rng, self._time_s
        contact_s = draw_contact_s(rig, rng)
        force = np.sin(np.pi * np.clip((time_s - BLOW_AT_S) / contact_s, 0, 1)) ** 2

        impulse_response = (self._sensors * self._shapes_near(rig.hammer_points_mm[place - 1])) @ self._ringing
        padded = 2 * len(time_s)
        response = np.fft.irfft(np.fft.rfft(impulse_response, padded) * np.fft.rfft(force, padded))

        # The amplifiers and the blow's strength suit the block's mass.
        mass_kg = rig.density_kg_m3 * np.prod(self.size_mm) * 1e-9
        return amplified(force, mass_kg / self.sample_rate_hz * response[:, : len(time_s)], rng)
