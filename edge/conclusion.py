"""What a station adds to the model's judgement. An audit applies the same rules."""

from edge.messages import Source
from models.impact.model import Model
from models.impact.verdict import Judgement


def conclude(judgement: Judgement, model: Model, source: Source, rejected_before: bool) -> Judgement:
    if source == "live" and model.simulated:
        return judgement.doubted("the model was trained only on simulated blocks")
    if rejected_before:
        return judgement.doubted("it was rejected in an earlier test")
    return judgement
