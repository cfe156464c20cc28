"""Says in plain words whether a new model should be used."""

from dataclasses import dataclass

from edge.plant.store.jobs import Graded, Job
from edge.reports.language import _

# Of the held-out blocks, so many fewer may pass by chance.
CHANCE_SHARE = 0.05


@dataclass(frozen=True)
class Advice:
    """`objections` are the reasons against the model. `changes` has the blocks to look at, the most dangerous first."""

    objections: list[str]
    facts: list[str]
    changes: list[Graded]

    @property
    def headline(self) -> str:
        return _("Do not use the new model.") if self.objections else _("Use the new model.")


def advice_on(job: Job) -> Advice:
    cracked = [each for each in job.graded if each.is_cracked]
    held_out = [each for each in job.graded if each.was_held_out]
    others = [each for each in held_out if not each.is_cracked]
    old_passes, new_passes = sum(each.old == "pass" for each in others), sum(each.new == "pass" for each in others)
    escapes = [each for each in cracked if each.new == "pass"]

    objections = []
    if newly := [each for each in escapes if each.old != "pass"]:
        objections.append(_("These known cracks would now pass: {blocks}.", blocks=_names(newly)))
    if unproven := [each for each in others if (each.old, each.new, each.finding) == ("reject", "pass", None)]:
        objections.append(
            _(
                "These rejected blocks would now pass. Saw them, to learn who is right: {blocks}.",
                blocks=_names(unproven),
            )
        )
    if not others:
        objections.append(_("No block is new to both models, so they cannot be compared. Test more blocks first."))
    elif not new_passes:
        objections.append(_("It passes none of the blocks that it was tried on. Test more blocks, and train again."))
    elif old_passes - new_passes > CHANCE_SHARE * len(others):
        objections.append(_("It would hold more blocks that are not known to be cracked."))

    changed = [each for each in held_out if each.old != each.new]
    facts = [
        _("Blocks that it learnt from: {count}.", count=job.blocks_trained_on),
        _(
            "Blocks that neither model had seen: {count}. Verdicts that change among them: {changed}.",
            count=len(held_out),
            changed=len(changed),
        ),
        _(
            "Of the {count} that are not known to be cracked, the old model passes {old} and the new one {new}.",
            count=len(others),
            old=old_passes,
            new=new_passes,
        ),
        _(
            "Known cracks: {count}, of which {unseen} were new to both models. The new model passes {passed}.",
            count=len(cracked),
            unseen=sum(each.was_held_out for each in cracked),
            passed=len(escapes),
        )
        if cracked
        else _("No crack is known yet, so this shows nothing about cracks. Keep your usual inspection."),
    ]
    rest = sorted((each for each in changed if each not in escapes), key=lambda each: each.new != "pass")
    return Advice(objections, facts, [*escapes, *rest])


def _names(blocks: list[Graded]) -> str:
    return ", ".join(each.specimen for each in blocks)
