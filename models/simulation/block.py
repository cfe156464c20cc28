"""What the hammer and the accelerometers record when a simulated block is struck."""

from typing import Annotated

import msgspec
import numpy as np

from models.documents import Floats
from models.physics.modes import Material, Modes, Vector
from models.simulation.defects import draw_voids

Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=0.5)]
BLOW_AT_S = 0.002
# As shares of the block's size: on five faces, and off its planes of symmetry.
USUAL_POINTS = [
    (0.25, 0.3, 0), (0.8, 0.75, 1), (0.82, 0.2, 0), (0.15, 1, 0.12),
    (0.85, 0, 0.57), (0.2, 1, 0.91), (0, 0.8, 0.37), (1, 0.15, 0.82),
]  # fmt: skip


class Rig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A kind of block and the places where it is struck and listened to. The defaults are a marble."""

    size_mm: tuple[Positive, Positive, Positive] = (280, 200, 880)
    young_gpa: Positive = 55
    poisson: Share = 0.28
    density_kg_m3: Positive = 2700
    damping_ratio: Annotated[float, msgspec.Meta(gt=0, lt=0.2)] = 0.003
    wave_speed_spread: Share = 0.02
    defect_scale: Annotated[float, msgspec.Meta(ge=0.1, le=2)] = 1
    hammer_mm: Vector | None = None
    sensors_mm: Annotated[tuple[Vector, ...], msgspec.Meta(min_length=1, max_length=31)] | None = None
    contact_us: Positive = 120
    sample_rate_hz: Annotated[float, msgspec.Meta(ge=1000, le=1e6)] = 100_000
    window_ms: Annotated[float, msgspec.Meta(ge=5, le=1000)] = 50
    degree: Annotated[int, msgspec.Meta(ge=8, le=14)] = 10

    def __post_init__(self) -> None:
        for point_mm in self.points_mm:
            self.normal_axis(point_mm)

    @property
    def points_mm(self) -> list[Vector]:
        """The hammer's, then the sensors'."""
        hammer_mm, *sensors_mm = map(tuple, (np.array(USUAL_POINTS) * self.size_mm).tolist())
        return [self.hammer_mm or hammer_mm, *(self.sensors_mm or sensors_mm)]

    def normal_axis(self, point_mm: Vector) -> int:
        inside = all(0 <= at <= length for at, length in zip(point_mm, self.size_mm, strict=True))
        faces = [axis for axis in range(3) if point_mm[axis] in (0, self.size_mm[axis])]
        if not inside or len(faces) != 1:
            raise ValueError(f"the point {point_mm} must lie on one face of the {self.size_mm} mm block")
        return faces[0]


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
        """Nobody places a sensor or a blow exactly."""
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
