"""The most hum, noise, clipping and echo that a hit may show. Training sets them for its rig, in the model."""

from typing import Annotated

import msgspec

Limit = Annotated[float, msgspec.Meta(gt=0)]


class HitLimits(msgspec.Struct, frozen=True, omit_defaults=True):
    """A limit of 1 is the tightest that training sets. The defaults are for a rig of which nothing is known."""

    hum: Limit = 1
    noise: Limit = 1
    coarseness: Limit = 1
    flat_tops: Limit = 1
    ties: Limit = 1
    second_blow: Limit = 1.5
    echoes: dict[int, Limit] = {}
    """The rig's usual echoes, such as a wall's, by band of delay. A second blow is measured against them."""


UNTRAINED = HitLimits()
