"""Checks that a hit is worth grading. Training and the station apply the same ones."""

import numpy as np

from models.impact.hit import Hit, Refusal

MIN_FRAMES = 64


def check_hit(hit: Hit) -> None:
    """Raise a Refusal that names the first thing wrong with the hit."""
    if hit.recorder_fault:
        raise Refusal(hit.recorder_fault)
    if hit.frames < MIN_FRAMES:
        raise Refusal(f"too short: {hit.frames} frames, where {MIN_FRAMES} are the least")
    for channel, signal in enumerate(hit.samples):
        if not np.isfinite(signal).all():
            raise Refusal(f"not a number: channel {channel} holds NaN or infinity")
        if signal.min() == signal.max():
            raise Refusal(f"dead sensor: channel {channel} is silent")
