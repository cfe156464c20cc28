"""A loaded model, ready to score hits."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from models.documents import content_name, decode_document, read_document
from models.impact.hit import Hit, Refusal
from models.impact.model import FORMAT, Model
from models.impact.quality import check_hit
from models.impact.verdict import Judgement, Score, judge, too_few_hits

# A ring has mostly died away by the end of its window, so a little of it may be missing.
LEAST_WINDOW_SHARE = 0.9


class Grader:
    def __init__(self, text: bytes, origin: object = "The model") -> None:
        self.model = decode_document(text, Model, FORMAT, origin)
        self.text = text
        self.name = content_name(text)
        self._mixture = self.model.gaussians.mixture()

    @classmethod
    def load(cls, path: Path) -> "Grader":
        return cls(read_document(path), path)

    def score(self, hit: Hit) -> Score:
        """Raises a Refusal for a bad hit, or for one that this model cannot read."""
        model = self.model
        hit = self._with_models_channels(hit)
        check_hit(hit)
        if hit.usable_band_hz < model.spectrum.high_hz * (1 - 1e-6):
            raise Refusal(
                f"narrow band: {hit.usable_band_hz:.0f} Hz usable, the model needs {model.spectrum.high_hz:.0f}"
            )
        if hit.ring_s < LEAST_WINDOW_SHARE * (model.spectrum.window_s - model.spectrum.lead_s):
            raise Refusal("too short")
        features = model.spectrum.of(hit)
        if model.alignment:
            features, _ = model.alignment.apply(features)
        point = model.pca_axes.values @ (features.ravel() - model.pca_mean.values)
        return Score(self._mixture.log_joint(point[None])[0])

    def grade(self, hits: Iterable[Hit]) -> Judgement:
        """Pool one specimen's good hits, however few."""
        scores, refusals = [], []
        for hit in hits:
            try:
                scores.append(self.score(hit))
            except Refusal as refusal:
                refusals.append(str(refusal))
        return judge(self.model, scores) if scores else too_few_hits(0, 1, refusals)

    def _with_models_channels(self, hit: Hit) -> Hit:
        model = self.model
        if hit.channels != model.channels:
            raise Refusal(f"wrong channels: the hit has {hit.channels}, and the model needs {model.channels}")
        if hit.hammer_channel == model.hammer_channel:
            return hit
        if hit.hammer_channel is None:
            return replace(hit, hammer_channel=model.hammer_channel)
        trained = "no hammer" if model.hammer_channel is None else f"it on channel {model.hammer_channel}"
        raise Refusal(f"wrong channels: the hammer is on channel {hit.hammer_channel}, and the model has {trained}")
