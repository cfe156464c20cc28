"""Two models' verdicts on the same specimens."""

from collections.abc import Iterable
from dataclasses import dataclass

from models.files.manifest import Specimen
from models.files.tables import label_key
from models.impact.grader import Grader
from models.impact.hit import Hit
from models.impact.pick import Pick
from models.impact.verdict import Judgement
from models.physics.shape import Shape

# The kinds of change, the most dangerous first.
KINDS = ["Known defects that the new model passes", "Others that it newly passes", "Other changes"]


@dataclass(frozen=True)
class Case:
    """A specimen with its hits at hand, and its finding if it has one.

    `old_hits` are the same blows as the old model reads them, if it picks other channels.
    """

    specimen: str
    label: str | None
    hits: list[Hit]
    shape: Shape | None
    old_hits: list[Hit] | None = None

    @classmethod
    def of(cls, specimen: Specimen, old: Pick, new: Pick) -> "Case":
        old_hits = None if old == new else list(specimen.picking(old).hits())
        return cls(specimen.id, specimen.label, list(specimen.picking(new).hits()), specimen.block_shape, old_hits)


@dataclass(frozen=True)
class Change:
    kind: str
    specimen: str
    label: str | None
    old: Judgement
    new: Judgement


def compare(old: Grader, new: Grader, cases: Iterable[Case]) -> tuple[list[Change], int]:
    """The changed verdicts, the most dangerous first, and the number of cases.

    Every known defect that the new model passes is listed, changed or not.
    """
    changes, count = [], 0
    for each in cases:
        specimen, label, hits, count = each.specimen, each.label, each.hits, count + 1
        before, after = old.grade(each.old_hits or hits, each.shape), new.grade(hits, each.shape)
        if after.verdict == "pass" and label and label_key(label) != label_key(new.model.sound_label):
            changes.append(Change(KINDS[0], specimen, label, before, after))
        elif after.verdict != before.verdict:
            changes.append(Change(KINDS[1 if after.verdict == "pass" else 2], specimen, label, before, after))
    return sorted(changes, key=lambda change: KINDS.index(change.kind)), count
