"""The rig file: a kind of block, and where it is struck and listened to."""

from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np

from models.documents import Floats

Vector = tuple[float, float, float]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=0.5)]
Scale = Annotated[float, msgspec.Meta(ge=0.1, le=2)]
# As shares of the block's size: on five faces, and off its planes of symmetry.
USUAL_POINTS = [
    (0.25, 0.3, 0), (0.8, 0.75, 1), (0.82, 0.2, 0), (0.15, 1, 0.12),
    (0.85, 0, 0.57), (0.2, 1, 0.91), (0, 0.8, 0.37), (1, 0.15, 0.82),
]  # fmt: skip

USUAL_SIZE_MM = (280, 200, 880)


class Timing(NamedTuple):
    contact_us: float
    sample_rate_hz: float
    window_ms: float


class Defect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The simulated defect that a label stands for. `scale` widens or narrows its voids."""

    like: str
    scale: Scale = 1


class Rig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A kind of block and the places where it is struck and listened to. The defaults are a marble."""

    size_mm: tuple[Positive, Positive, Positive] = USUAL_SIZE_MM
    size_spread: Share = 0
    faces: Literal["ideal", "sawn", "squared", "rough"] = "ideal"
    supports: Literal["bearers", "stones"] = "bearers"
    young_gpa: Positive = 55
    poisson: Share = 0.28
    density_kg_m3: Positive = 2700
    damping_ratio: Annotated[float, msgspec.Meta(gt=0, lt=0.2)] = 0.003
    wave_speed_spread: Share = 0.02
    defect_scale: Scale = 1
    defects: dict[str, Defect | None] = {}
    hammer_mm: Annotated[tuple[float | Vector, ...], msgspec.Meta(min_length=1, max_length=64)] | None = None
    """One point, or a list of them."""
    hammer: Literal["instrumented", "plain"] = "instrumented"
    """A plain hammer has no force channel."""
    sensors_mm: Annotated[tuple[Vector, ...], msgspec.Meta(min_length=1, max_length=31)] | None = None
    contact_us: Positive | None = None
    sample_rate_hz: Annotated[float, msgspec.Meta(ge=1000, le=1e6)] | None = None
    window_ms: Annotated[float, msgspec.Meta(ge=5, le=1000)] | None = None
    degree: Annotated[int, msgspec.Meta(ge=8, le=14)] = 10

    def __post_init__(self) -> None:
        kinds = [isinstance(each, tuple | list) for each in self.hammer_mm or ()]
        if not all(kinds) and kinds != [False] * 3:
            raise ValueError("`hammer_mm` must be one point, such as [0, 100, 150], or a list of such points")
        for point_mm in self.hammer_points_mm + self.sensor_points_mm:
            self.normal_axis(point_mm)

    @property
    def timing(self) -> Timing:
        """As given. What is left out suits the size, since a block n times as large rings n times as slowly."""
        slower = min(max(1, int((np.prod(self.size_mm) / np.prod(USUAL_SIZE_MM)) ** (1 / 3))), 20)
        return Timing(
            self.contact_us or 120 * slower, self.sample_rate_hz or 100_000 // slower, self.window_ms or 50 * slower
        )

    @property
    def hammer_channel(self) -> int | None:
        return None if self.hammer == "plain" else 0

    @property
    def channels(self) -> int:
        return len(self.sensor_points_mm) + (self.hammer != "plain")

    @property
    def points_mm(self) -> list[Vector]:
        """The hammer's first, then the sensors'."""
        return [self.hammer_points_mm[0], *self.sensor_points_mm]

    @property
    def hammer_points_mm(self) -> list[Vector]:
        points_mm = np.array(self.hammer_mm or np.multiply(USUAL_POINTS[0], self.size_mm))
        return list(map(tuple, points_mm.reshape(-1, 3).tolist()))

    @property
    def sensor_points_mm(self) -> list[Vector]:
        return list(self.sensors_mm or map(tuple, np.multiply(USUAL_POINTS[1:], self.size_mm).tolist()))

    @property
    def hammer_places(self) -> Floats:
        """Shaped (places, 3), from -1 to 1 along each edge."""
        return 2 * np.array(self.hammer_points_mm) / self.size_mm - 1

    @property
    def sensor_places(self) -> Floats:
        """Shaped (sensors, 3), from -1 to 1 along each edge."""
        return 2 * np.array(self.sensor_points_mm) / self.size_mm - 1

    def normal_axis(self, point_mm: Vector) -> int:
        inside = all(0 <= at <= length for at, length in zip(point_mm, self.size_mm, strict=True))
        faces = [axis for axis in range(3) if point_mm[axis] in (0, self.size_mm[axis])]
        if not inside or len(faces) != 1:
            raise ValueError(f"the point {point_mm} must lie on one face of the {self.size_mm} mm block")
        return faces[0]
