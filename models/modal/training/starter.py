"""A model that has seen no block. It knows the rig, and what physics allows any sound stone."""

import math

import numpy as np
from msgspec import structs

from models.errors import InputError
from models.impact.model import Model, Training
from models.impact.policy import Policy
from models.impact.recipe import Window
from models.modal.block import FITTED_MODES
from models.modal.recipe import Modal, Place
from models.modal.slips import MIN_TRANSFER_FUNCTIONS
from models.modal.stone import Stone
from models.modal.training.classes import DEFECT_LABEL, starting_classifier
from models.physics.box import Box
from models.physics.rig import Rig, Vector
from models.physics.stiffness import isotropic
from models.training.options import Options

# A hit must last this many cycles of the usual block's first mode, and reach this one of its modes.
LEAST_CYCLES, LEAST_MODE = 20, FITTED_MODES // 3
INSIDE = 0.999  # keeps a sensor off the edges, where it would be on two faces


def starting_recipe(rig: Rig) -> Modal:
    """The recipe from which every training begins."""
    if len(rig.sensor_places) * len(rig.hammer_places) < MIN_TRANSFER_FUNCTIONS:
        raise InputError(
            f"The modal recipe needs at least {MIN_TRANSFER_FUNCTIONS} sensors, or several hammer places. "
            "It works best with six sensors or more."
        )
    speed_m_s = math.sqrt(rig.young_gpa * 1e9 / rig.density_kg_m3)
    modes_hz = speed_m_s * Box(np.array(rig.size_mm) / 1000, isotropic(rig.poisson), FITTED_MODES).frequencies
    first_hz, least_hz = modes_hz[[0, LEAST_MODE]].tolist()
    return Modal(
        reads=Window(lead_s=1 / first_hz, window_s=LEAST_CYCLES / first_hz, high_hz=least_hz),
        sensor_places=list(map(tuple, rig.sensor_places.tolist())),
        hammer_places=list(map(tuple, rig.hammer_places.tolist())),
        stone=Stone.unknown(speed_m_s, rig.poisson, rig.damping_ratio),
    )


def rig_of(modal: Modal, usual: Rig) -> Rig:
    """The `usual` rig, with a recipe's places and stone. Where the recipe does not know the hammer's, it stays."""
    return structs.replace(
        usual,
        hammer_mm=_points_mm(modal.hammer_places, usual) if modal.hammer_places else usual.hammer_mm,
        sensors_mm=_points_mm(modal.sensor_places, usual),
        young_gpa=usual.density_kg_m3 * modal.stone.speed_m_s**2 / 1e9,
        poisson=modal.stone.poisson,
        damping_ratio=modal.stone.damping_ratio,
    )


def _points_mm(places: list[Place], rig: Rig) -> tuple[Vector, ...]:
    """Where a recipe's places lie, each on just one face."""
    on_face = np.arange(3) == np.abs(places).argmax(axis=1, keepdims=True)
    moved = np.where(on_face, np.sign(places), np.clip(places, -INSIDE, INSIDE))
    return tuple(map(tuple, ((moved + 1) / 2 * rig.size_mm).tolist()))


def starter_model(rig: Rig, options: Options) -> Model:
    """Its recordings have the hammer on channel 0, unless it is a plain one, and then the sensors."""
    labels = sorted([DEFECT_LABEL, options.sound_label])
    return Model(
        recipe=starting_recipe(rig),
        simulated=True,
        labels=labels,
        sound_label=options.sound_label,
        channels=rig.channels,
        hammer_channel=rig.hammer_channel,
        sample_rate_hz=rig.timing.sample_rate_hz,
        training=Training(notes=["It is a starter model. It has seen no block, and so gives no live pass."]),
        policy=Policy(defect_rate=0.5),
        classifier=starting_classifier(labels.index(options.sound_label)),
    )
