"""The settings that every converter shares."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec.structs import force_setattr

from hw.converters.stream import Adc
from hw.host import Host

Pin = Annotated[int, msgspec.Meta(ge=0, le=27)]
MAX_INPUTS, USUAL_CHANNELS = 32, 8
# Shares of full scale. A hand hammer may give a full-size block only 0.15 g, which is 15 mV of ±5 V at 100 mV/g.
LIGHTEST_BLOW, LIGHTEST_AMPLIFIED_BLOW = 0.003, 0.08
Channel = Annotated[int, msgspec.Meta(ge=0, le=MAX_INPUTS - 1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A section of the configuration file."""


class GpioTrigger(Settings, frozen=True, kw_only=True, tag_field="kind", tag="gpio"):
    pin: Pin = 17
    edge: Literal["rising", "falling"] = "rising"


class LevelTrigger(Settings, frozen=True, kw_only=True, tag_field="kind", tag="level"):
    channel: Channel = 0
    level: Annotated[float, msgspec.Meta(gt=0, lt=1, description="A share of full scale")] | None = None
    """If it is not set, it follows the channel's noise."""


class TerminalTrigger(Settings, frozen=True, kw_only=True, tag_field="kind", tag="terminal"):
    """The blow drives the converter's own trigger input, which only the MCC 172 has."""


class Converter(Settings, frozen=True, kw_only=True, tag_field="backend"):
    """What to record, and when. `channels` and `inputs` each fill the other in, so both can always be read."""

    max_inputs: ClassVar[int] = 8
    has_trigger_terminal: ClassVar[bool] = False

    channels: Annotated[int, msgspec.Meta(ge=1, le=MAX_INPUTS)] = msgspec.field(default_factory=int)
    inputs: Annotated[tuple[Channel, ...], msgspec.Meta(min_length=1)] = msgspec.field(default_factory=lambda: ())
    trigger: GpioTrigger | LevelTrigger | TerminalTrigger = LevelTrigger()
    pre_trigger_ms: Annotated[float, msgspec.Meta(ge=0, le=100)] = 5
    window_ms: Annotated[float, msgspec.Meta(ge=1, le=450)] = 55
    hold_off_ms: Annotated[float, msgspec.Meta(ge=1, le=10_000)] = 250
    gpio_library: Literal["gpiod", "RPi.GPIO"] = "gpiod"

    def __post_init__(self) -> None:
        force_setattr(self, "inputs", tuple(self.inputs or range(self.channels or USUAL_CHANNELS)))
        force_setattr(self, "channels", self.channels or len(self.inputs))
        if self.channels != len(self.inputs):
            raise ValueError(f"`channels` is {self.channels}, but `inputs` lists {len(self.inputs)}; remove `channels`")
        if len(set(self.inputs)) < self.channels:
            raise ValueError("`inputs` lists an input twice; each channel needs its own")
        if self.inputs_spanned > self.max_inputs:
            raise ValueError(f"`inputs` or `channels` go past this back end's inputs, 0 to {self.max_inputs - 1}")
        if isinstance(self.trigger, LevelTrigger) and self.trigger.channel >= self.channels:
            raise ValueError(f"`trigger.channel` counts channels, and must be below {self.channels}")
        if isinstance(self.trigger, TerminalTrigger) and not self.has_trigger_terminal:
            raise ValueError("`trigger.kind` cannot be terminal on this back end; use gpio or level")

    @property
    def inputs_spanned(self) -> int:
        """How many inputs there are from the first to the highest in use."""
        return max(self.inputs) + 1

    @property
    def lightest_blow(self) -> float:
        """The peak of the lightest blow, which must stand clear of the noise. Most converters follow an amplifier."""
        return LIGHTEST_AMPLIFIED_BLOW

    @property
    def lead_ns(self) -> float:
        return self.pre_trigger_ms * 1e6

    @property
    def pins(self) -> list[int]:
        """Every header pin that the converter and its trigger take up."""
        return [self.trigger.pin] if isinstance(self.trigger, GpioTrigger) else []

    @abstractmethod
    def open(self, host: Host) -> Adc: ...
