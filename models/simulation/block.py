"""What the hammer and the accelerometers record when a simulated block is struck."""

import numpy as np

from models.documents import Floats
from models.physics.modes import Material, Modes, Vector
from models.physics.rig import Rig
from models.simulation.defects import draw_voids

# Leaves some quiet before the blow, from which the checks judge the noise.
BLOW_AT_S = 0.002


class Block:
    """One specimen. Its label reaches the signal only through the voids that are cut in it."""

    def __init__(self, rig: Rig, label: str, rng: np.random.Generator) -> None:
        self._rig, self._rng = rig, rng
        size_m = tuple(np.array(rig.size_mm) / 1000 * rng.normal(1, 0.001, 3))
        wave_speed = 1 + rig.wave_speed_spread * rng.uniform(-1, 1)
        material = Material(rig.young_gpa * wave_speed**2, rig.poisson, rig.density_kg_m3)
        self._modes = Modes(size_m, material, draw_voids(label, size_m, rng, rig.defect_scale), rig.degree)
        self._sensors = np.array([self._shapes_near(at) * rng.lognormal(0, 0.03) for at in rig.points_mm[1:]])
        self._time_s = np.arange(round(rig.window_ms * rig.sample_rate_hz / 1000)) / rig.sample_rate_hz
        frequencies_hz = self._modes.frequencies_hz[:, None]
        omega, damping = (
            2 * np.pi * frequencies_hz,
            rig.damping_ratio * rng.lognormal(0, 0.2, frequencies_hz.shape),
        )
        heard = frequencies_hz < 0.45 * rig.sample_rate_hz  # the converter's anti-alias filter
        self._ringing = -omega * heard * np.exp(-damping * omega * self._time_s) * np.sin(omega * self._time_s)

    def _shapes_near(self, point_mm: Vector) -> Floats:
        """The modes' shapes a little way from a point, since nobody places a sensor or a blow exactly."""
        normal = self._rig.normal_axis(point_mm)
        slip_mm = self._rng.normal(0, 0.02 * min(self._rig.size_mm), 3) * (np.arange(3) != normal)
        return self._modes.shapes((point_mm + slip_mm) / 1000, normal)

    def strike(self) -> Floats:
        """One hit as shares of full scale, shaped (channels, frames), with the hammer on channel 0."""
        rig, rng, time_s = self._rig, self._rng, self._time_s
        contact_s = max(rig.contact_us * 1e-6 * rng.lognormal(0, 0.1), 3 / rig.sample_rate_hz)
        force = np.sin(np.pi * np.clip((time_s - BLOW_AT_S) / contact_s, 0, 1)) ** 2

        impulse_response = (self._sensors * self._shapes_near(rig.points_mm[0])) @ self._ringing
        padded = 2 * len(time_s)
        response = np.fft.irfft(np.fft.rfft(impulse_response, padded) * np.fft.rfft(force, padded))

        # The amplifiers are set once for the rig, from the acceleration that a typical blow gives.
        mass_kg = rig.density_kg_m3 * np.prod(rig.size_mm) * 1e-9
        gain = 0.012 * mass_kg / rig.sample_rate_hz
        signals = np.vstack([0.4 * force, gain * response[:, : len(time_s)]]) * rng.uniform(0.6, 1.4)
        return signals + rng.normal(0, 2e-4, signals.shape)
