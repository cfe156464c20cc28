"""Works out what a test needs, from the station's settings and the rig that is in use."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edge.protocol.messages import Shares
from edge.station.config import Config
from edge.station.grading.sequencer import LONGEST_WAIT_S, Plan
from edge.station.updates.model_store import ModelStore
from models.documents import Floats
from models.modal.recipe import Modal, Place
from models.settings import read_settings

if TYPE_CHECKING:
    from models.physics.rig import Rig

MOUNTING_S = 600
# Between hits. A roving hammer has to be carried round the block.
TIMEOUT_S, ROVING_TIMEOUT_S = 120, 300


class Planner:
    """A modal model knows its own rig. With any other model, or none, the rig is the configured one."""

    def __init__(self, config: Config, models: ModelStore) -> None:
        self._config, self._models = config, models
        self._rig = _read_rig(config.rig) if config.rig else None

    @property
    def sensor_places(self) -> list[Shares]:
        return _shares(rig.sensor_places) if (rig := self._rig_in_use) else []

    @property
    def hammer_places(self) -> list[Shares]:
        return _shares(rig.hammer_places) if (rig := self._rig_in_use) and rig.hammer_places is not None else []

    @property
    def plan(self) -> Plan:
        config, places = self._config, len(self.hammer_places) or 1
        confirm_after_s = config.test_timeout_s or (TIMEOUT_S if config.ids.automatic else MOUNTING_S)
        return Plan(
            hits_each=config.hits_per_test if places == 1 else config.hits_given or 1,
            timeout_s=config.test_timeout_s or (TIMEOUT_S if places == 1 else ROVING_TIMEOUT_S),
            discard_first=config.discard_first_hits,
            places=places,
            confirm_after_s=confirm_after_s,
            # Where blows open their own tests, one that waited on would keep the next blocks from being tested.
            longest_wait_s=max(confirm_after_s, 0 if config.ids.automatic else LONGEST_WAIT_S),
        )

    @property
    def _rig_in_use(self) -> "Modal | Rig | None":
        recipe = self._models.active.model.recipe if self._models.active else None
        return recipe if isinstance(recipe, Modal) else self._rig


def _read_rig(path: Path) -> "Rig":
    from models.physics.rig import Rig  # it loads SciPy, which a spectral model does without

    return read_settings(path, Rig)


def _shares(places: Sequence[Place] | Floats) -> list[Shares]:
    """Convert places from the range -1 to 1 along each edge to shares of that edge, from 0 to 1."""
    return list(map(tuple, ((np.array(places) + 1) / 2).round(4).tolist()))
