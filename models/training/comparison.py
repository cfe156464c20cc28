"""Two models' verdicts on the same specimens."""

from collections.abc import Iterable
from dataclasses import dataclass

from models.files.manifest import Specimen
from models.impact.grader import Grader
from models.impact.verdict import Judgement

KINDS = ["Known defects that the new model passes", "Others that it newly passes", "Other changes"]


@dataclass(frozen=True)
class Change:
    kind: str
    specimen: str
    label: str | None
    old: Judgement
    new: Judgement


def compare(old: Grader, new: Grader, specimens: Iterable[Specimen]) -> list[Change]:
    """List the changed verdicts, the most dangerous first. Every known defect that the new model passes is listed."""
    changes = []
    for each in specimens:
        specimen, label, hits = each.id, each.label, list(each.hits())
        before, after = old.grade(hits, each.size_mm), new.grade(hits, each.size_mm)
        if after.verdict == "pass" and label not in (None, new.model.sound_label):
            changes.append(Change(KINDS[0], specimen, label, before, after))
        elif after.verdict != before.verdict:
            changes.append(Change(KINDS[1 if after.verdict == "pass" else 2], specimen, label, before, after))
    return sorted(changes, key=lambda change: KINDS.index(change.kind))
