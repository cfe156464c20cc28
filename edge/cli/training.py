"""tapstone train, evaluate and suggest"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import check_output, print_json, print_table, progress, say
from edge.cli.model import describe, load_grader, tuned

if TYPE_CHECKING:
    from models.files.manifest import Specimen
    from models.training.dataset import Dataset

app = typer.Typer()


def _survey(specimens: "list[Specimen]") -> "Dataset":
    from models.training.dataset import survey

    dataset = survey(specimens, progress)
    for caution in dataset.cautions:
        say(caution)
    for line in dataset.left_out:
        say(f"Left out {line}")
    return dataset


@app.command()
def train(
    output: opt.Output,
    manifest: Annotated[Path | None, typer.Argument(help="Without one, --rig makes a starter model.")] = None,
    rig: opt.RigFile = None,
    recipe: opt.Recipe = None,
    hammer_channel: opt.HammerChannel = None,
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
    sound: opt.Sound = "sound",
    miss_rate: opt.MissRate = None,
    false_reject_rate: opt.FalseRejectRate = None,
    defect_rate: opt.DefectRate = None,
    merge: opt.Merge = None,
    seed: opt.Seed = 0,
    jobs: opt.Jobs = None,
) -> None:
    """Train a model from the recordings that a manifest lists, or make a starter model from the rig alone."""
    from models.documents import encode_document, write_durably
    from models.files.manifest import read_manifest
    from models.impact.grader import Grader
    from models.training import recipes

    check_output(output, *filter(None, (manifest, rig)))
    options = opt.training(
        recipe, rig, sound, seed, jobs, opt.trade_off(miss_rate, false_reject_rate, defect_rate, merge)
    )
    if manifest:
        dataset = _survey(read_manifest(manifest, opt.hints(hammer_channel, sample_rate, variable, channels)))
        model = recipes.train(dataset, options, progress)
    else:
        model = recipes.starter(options)
    grader = Grader(encode_document(model))
    write_durably(output, grader.text)
    print(f"Wrote {output}.")
    describe(grader)


@app.command()
def evaluate(
    manifest: Path,
    report: opt.Report = None,
    model: Annotated[Path | None, typer.Option(help="Judge this model, and train none.")] = None,
    folds: Annotated[int, typer.Option(min=2)] = 5,
    rig: opt.RigFile = None,
    recipe: opt.Recipe = None,
    hammer_channel: opt.HammerChannel = None,
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
    sound: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The manifest's label for blocks that may pass.")
    ] = None,
    miss_rate: opt.MissRate = None,
    false_reject_rate: opt.FalseRejectRate = None,
    defect_rate: opt.DefectRate = None,
    merge: opt.Merge = None,
    seed: opt.Seed = 0,
    jobs: opt.Jobs = None,
) -> None:
    """Print how well unseen blocks are graded. It trains and tests in folds that keep groups apart."""
    from models.files.manifest import read_manifest
    from models.training import evaluation
    from models.training.recipes import fits_by_model, shared_fits

    if report:
        from edge.reports.evaluation import evaluation_page

        check_output(report, manifest)
    trade_off = opt.trade_off(miss_rate, false_reject_rate, defect_rate, merge)
    grader = tuned(load_grader(model), trade_off) if model else None
    given = grader.model if grader else None
    options = opt.training(recipe, rig, given.sound_label if given else sound or "sound", seed, jobs, trade_off)
    specimens = read_manifest(
        manifest, opt.hints(given.hammer_channel if given else hammer_channel, sample_rate, variable, channels)
    )
    if given:
        specimens = [each.picking(given.training.pick) for each in specimens]
        specimens = evaluation.in_the_models_words(specimens, given, sound)
    dataset = _survey(specimens)
    if grader:
        found = evaluation.evaluate_model(grader, progress(specimens, "Grading"))
        block_fits = fits_by_model(grader.model, dataset, options, progress) if report else None
    else:
        block_fits = shared_fits(dataset, options, progress)
        found = evaluation.cross_validate(specimens, dataset, options, folds, progress, block_fits)
    print(found.conclusion())
    if found.missed:
        print(f"Defective blocks that passed: {', '.join(found.missed)}.")
    print(*found.notes, "Ranges are 95 % intervals.\n")
    print_table([], found.summary().items())
    print()
    print_table(["label", "precision", "recall", "F"], found.class_rows())
    print("\nConfusion matrix, a row for each true label:")
    labels, counts = found.confusion.labels, found.confusion.counts
    numbers = [str(place + 1) for place in range(len(labels))]
    print_table(["", "", *numbers], [(n, label, *row) for n, label, row in zip(numbers, labels, counts, strict=True)])
    if report:
        report.write_text(
            evaluation_page(f"Evaluation of {manifest}", found, evaluation.overview(dataset, options, block_fits)),
            "utf-8",
        )
        say(f"Wrote {report}.")


@app.command()
def suggest(
    model: Path,
    manifest: Path,
    count: Annotated[int, typer.Option("--count", "-n", min=1)] = 10,
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
    as_json: opt.Json = False,
) -> None:
    """Rank the unlabelled blocks most worth cutting open. The model would learn most from the first."""
    from models.files.manifest import read_manifest
    from models.impact.grader import Grader
    from models.training import suggestion

    specimens = read_manifest(manifest, opt.hints(None, sample_rate, variable, channels))
    grader = Grader.load(model)
    specimens = [each.picking(grader.model.training.pick) for each in specimens]
    picks = suggestion.suggest(grader, progress(specimens, "Scoring"), count)
    rows = [(pick.specimen, pick.judgement.verdict, pick.judgement.label, round(pick.doubt, 2)) for pick in picks]
    header = ["specimen", "verdict", "label", "doubt"]
    if not rows:
        say("No specimen with a good hit is unlabelled.")
    elif as_json:
        for row in rows:
            print_json(dict(zip(header, row, strict=True)))
    else:
        print_table(header, rows)
