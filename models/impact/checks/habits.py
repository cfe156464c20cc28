"""What a rig does on every hit, and is therefore no fault. Training learns it, and the model keeps it."""

import msgspec


class UsualEcho(msgspec.Struct, frozen=True):
    """One echo, such as a wall's. Its height is a share of the blow."""

    earliest_s: float
    latest_s: float
    max_height: float


class Habits(msgspec.Struct, frozen=True):
    hum_shares: tuple[float, ...] = ()
    """The most mains hum that each channel may carry, as a share of its peak. Empty if the rig does not hum."""
    echoes: tuple[UsualEcho, ...] = ()


NO_HABITS = Habits()
