"""tapstone model"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from edge.cli import options as opt
from edge.cli.console import check_output, print_table

if TYPE_CHECKING:
    from models.impact.grader import Grader

app = typer.Typer(help="Tune, sign and roll out models.", no_args_is_help=True)


def describe(grader: "Grader") -> None:
    model, training = grader.model, grader.model.training
    hammer = "no hammer" if model.hammer_channel is None else f"the hammer on channel {model.hammer_channel}"
    extent = f"{1000 * model.spectrum.window_s:.3g} ms, to {model.spectrum.high_hz:.0f} Hz"
    rows = {
        "Model": f"{grader.name}, recipe {model.recipe}" + ", trained only on simulation" * model.simulated,
        "Needs": f"{model.channels} channels, {hammer}, {extent}",
        "Trained on": f"{training.hits} hits; "
        + ", ".join(f"{count} {label}" for label, count in training.specimens.items())
        + f", {training.unlabelled_specimens} unlabelled",
    }
    if model.policy.merged:
        rows["Merges"] = ", ".join(f"{label} into {name}" for label, name in model.policy.merged.items())
    if model.held_out.sound:
        sound, defective = model.held_out.passing(model.policy.pass_evidence)
        rows["Held out"] = (
            f"{sound} of {len(model.held_out.sound)} sound and {defective} of {len(model.held_out.defective)} "
            "defective blocks would pass. These also set the limits; `tapstone evaluate` gives fair figures."
        )
    print_table([], [*rows.items(), *(("Note", note) for note in training.notes)])


@app.command()
def tune(
    model: Path,
    output: opt.Output,
    miss_rate: opt.MissRate = None,
    false_reject_rate: opt.FalseRejectRate = None,
    defect_rate: opt.DefectRate = None,
    merge: opt.Merge = None,
) -> None:
    """Change a model's trade-off, or merge its labels, without training again."""
    from models.documents import encode_document, write_durably
    from models.impact.grader import Grader
    from models.training import tuning

    check_output(output, model)
    tuned = tuning.tune(Grader.load(model).model, opt.trade_off(miss_rate, false_reject_rate, defect_rate, merge))
    write_durably(output, text := encode_document(tuned))
    describe(Grader(text))
