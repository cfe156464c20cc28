"""The station's configuration file."""

from pathlib import Path
from typing import Annotated

import msgspec

from edge.broker import BrokerSettings
from edge.messages import StationName
from hw.ad7606 import Ad7606BSettings, Ad7606CSettings, Ad7606Settings
from hw.alsa import AlsaSettings
from hw.mcc172 import Mcc172Settings
from hw.mcp3x08 import Mcp3008Settings, Mcp3208Settings
from hw.settings import Channel, Settings


class ReplaySettings(Settings, frozen=True, kw_only=True, tag_field="backend", tag="replay"):
    manifest: Path


Hardware = (
    AlsaSettings
    | Mcc172Settings
    | Ad7606Settings
    | Ad7606BSettings
    | Ad7606CSettings
    | Mcp3208Settings
    | Mcp3008Settings
    | ReplaySettings
)


class IdSettings(Settings, frozen=True, kw_only=True):
    automatic: bool = False


class Config(Settings, frozen=True, kw_only=True):
    station: StationName
    broker: BrokerSettings
    state_dir: Path
    hardware: Hardware
    model: Path | None = None
    hammer_channel: Channel | None = None
    hits_per_test: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    test_timeout_s: Annotated[float, msgspec.Meta(gt=0, le=86_400)] = 120
    ids: IdSettings = IdSettings()

    def __post_init__(self) -> None:
        if not isinstance(self.hardware, ReplaySettings) and (self.hammer_channel or 0) >= self.hardware.channels:
            raise ValueError(f"`hammer_channel` must be below `hardware.channels`, which is {self.hardware.channels}")
