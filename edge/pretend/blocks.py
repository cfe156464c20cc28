"""The blocks that a pretend rig strikes, and the ways in which a blow can go wrong."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from edge.pretend.fault_names import Fault
from models.documents import Floats
from models.impact.model import Model
from models.modal.recipe import Modal
from models.modal.training.starter import rig_of
from models.physics.rig import Rig
from models.physics.shape import Shape, SizeMm
from models.simulation.block import Block
from models.simulation.cracks import YARD_LABELS
from models.simulation.defects import ALL_LABELS
from models.simulation.yard_block import YardBlock

# As in docs/quarry-rig.yaml, which an installed package does not hold.
QUARRY_RIG = Rig(
    size_mm=(2600, 1500, 1250),
    hammer_mm=(0, 100, 1150),
    sensors_mm=(
        (2600, 100, 1130), (2600, 1390, 150), (2490, 0, 140), (110, 1500, 1140),
        (120, 1400, 1250), (2500, 110, 1250), (1700, 1500, 1150),
    ),
    faces="squared",
    size_spread=0.15,
    wave_speed_spread=0.05,
    contact_us=400,
    sample_rate_hz=12_800,
    window_ms=250,
)  # fmt: skip
# As in docs/roving-rig.yaml.
ROVING_RIG = replace(
    QUARRY_RIG,
    hammer_mm=(
        (0, 110, 150), (120, 110, 1250), (900, 0, 1150), (2490, 0, 140), (2600, 100, 1130),
        (2600, 1390, 150), (2480, 1400, 1250), (1700, 1500, 1150), (110, 1500, 140), (0, 1400, 1140),
    ),
    sensors_mm=((110, 0, 1140), (2600, 1400, 1140)),
)  # fmt: skip


def rig_for(model: Model | None) -> Rig:
    """The rig and stone that a modal model knows. Other models get `simulate`'s default, and no model the quarry's."""
    if not model:
        return QUARRY_RIG
    rig = Rig(sample_rate_hz=model.sample_rate_hz, window_ms=1000 * model.recipe.window.window_s)
    if not isinstance(modal := model.recipe, Modal):
        return rig
    sizes = [modal.size_mm, *(example.shape.size_mm for example in model.training.examples if example.shape)]
    size_mm = next(filter(None, sizes), QUARRY_RIG.size_mm)
    usual = resized(QUARRY_RIG, size_mm)
    suited = Rig(size_mm=size_mm).timing  # a starter model knows only the least that it needs
    return replace(
        rig_of(modal, usual),
        faces=usual.faces if modal.needs_size else "ideal",  # pieces of one size are made to it
        wave_speed_spread=rig.wave_speed_spread,
        # A blow's spectrum falls to nothing only at twice the model's highest frequency.
        contact_us=min(1e6 / modal.reads.high_hz, suited.contact_us),
        sample_rate_hz=rig.sample_rate_hz,
        window_ms=max(rig.timing.window_ms, suited.window_ms if model.is_starter else 0),
    )


def resized(rig: Rig, size_mm: SizeMm) -> Rig:
    """The same rig, on blocks of exactly this size."""
    hammer_mm, sensors_mm = (
        tuple(map(tuple, ((places + 1) / 2 * size_mm).tolist())) for places in (rig.hammer_places, rig.sensor_places)
    )
    timing = rig.timing._asdict()
    return replace(rig, size_mm=size_mm, size_spread=0, hammer_mm=hammer_mm, sensors_mm=sensors_mm, **timing)


def block_of(rig: Rig, specimen: str, label: str, scanned: Shape | None) -> Block | YardBlock:
    """An ID fixes the stone and the place of its defect, so a retest meets the same block."""
    rng = np.random.default_rng([0, *specimen.encode()])
    is_ideal = rig.faces == "ideal"
    # Only an ideal block can have voids, and only a yard block a scan or a crack of a named kind.
    if label not in YARD_LABELS or (is_ideal and label in ALL_LABELS and not scanned):
        return Block(rig, label, rng)
    return YardBlock(replace(rig, faces="sawn") if is_ideal else rig, label, rng, scanned)


def _double_hit(signals: Floats, _rate_hz: float) -> None:
    delay = signals.shape[1] // 4
    signals[:, delay:] += 0.4 * signals[:, :-delay]


def _clipped(signals: Floats, _rate_hz: float) -> None:
    signals *= 3 / np.abs(signals[-1]).max()


def _dead_sensor(signals: Floats, _rate_hz: float) -> None:
    signals[-1] = 0


def _mains_hum(signals: Floats, rate_hz: float) -> None:
    signals[-1] += 0.5 * np.abs(signals[-1]).max() * np.sin(2 * np.pi * 50 / rate_hz * np.arange(signals.shape[1]))


# Each spoils a blow's (channels, frames) in place.
FAULTS: dict[Fault, Callable[[Floats, float], None]] = {
    "double-hit": _double_hit,
    "clipped": _clipped,
    "dead-sensor": _dead_sensor,
    "mains-hum": _mains_hum,
}
