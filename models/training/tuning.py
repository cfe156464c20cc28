"""Sets a trained model's trade-off and merges its labels."""

from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from models.errors import InputError
from models.files.tables import read_table
from models.impact.model import Model
from models.training.options import TradeOff


def read_merge(path: Path) -> dict[str, str]:
    table = read_table(path, ["label", "merged"])
    merge: dict[str, str] = {}
    for row, (label, merged) in enumerate(zip(table.column("label"), table.column("merged"), strict=True)):
        if not label or not merged or merge.setdefault(label, merged) != merged:
            raise table.error(row, "each label needs one name to be merged into. Fill in or remove the row.")
    return merge


def merged_name(label: str, merge: dict[str, str]) -> str:
    """What a label is reported as: by its own row, or else by the first pattern that matches, such as crack_*."""
    return merge.get(label) or next((name for pattern, name in merge.items() if fnmatchcase(label, pattern)), label)


def tune(model: Model, trade_off: TradeOff) -> Model:
    policy = model.policy
    if trade_off.merge:
        defects = [label for label in model.labels if label != model.sound_label]
        merged = {label: name for label in defects if (name := merged_name(label, trade_off.merge)) != label}
        if model.sound_label in merged.values():
            raise InputError("Merging a defect into the sound label needs training again, with `train --merge`.")
        policy = replace(policy, merged=merged)
    rates = (trade_off.miss_rate, trade_off.false_reject_rate)
    if any(rates) or trade_off.defect_rate:
        if not policy.defect_rate:
            raise InputError("Rates can be set only on an auto or modal model that was trained with defective blocks.")
        defect_rate = trade_off.defect_rate or policy.defect_rate
        threshold = model.held_out.threshold(defect_rate, *rates)
        # A low defect rate makes sound likelier, but must not by itself let more defective blocks through.
        least = threshold if any(rates) else max(threshold, policy.pass_evidence)
        policy = replace(policy, defect_rate=defect_rate, pass_evidence=least)
    return replace(model, policy=policy)
