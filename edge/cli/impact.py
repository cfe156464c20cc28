"""tapstone train and classify"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.console import Json, Seed, check_output, print_json, progress, say

app = typer.Typer()


class Recipe(StrEnum):
    auto = "auto"
    paper = "paper"


@app.command()
def train(
    manifest: Path,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL")],
    recipe: Recipe = Recipe.auto,
    hammer_channel: Annotated[int | None, typer.Option(min=0, help="Counted from 0.")] = None,
    sound: Annotated[str, typer.Option(metavar="LABEL", help="The label of blocks that may pass.")] = "sound",
    seed: Seed = 0,
) -> None:
    """Train a model from the recordings that a manifest lists."""
    from models.documents import content_name, encode_document, write_durably
    from models.files.manifest import read_manifest
    from models.training import recipes
    from models.training.dataset import survey

    check_output(output, manifest)
    dataset = survey(read_manifest(manifest, hammer_channel), progress)
    for line in dataset.left_out:
        say(f"Left out {line}")
    text = encode_document(recipes.train(dataset, recipe.value, sound, seed, progress))
    write_durably(output, text)
    print(f"Wrote model {content_name(text)} to {output}.")


@app.command()
def classify(
    model: Path,
    inputs: Annotated[list[Path], typer.Argument(metavar="MANIFEST|FILE...")],
    as_json: Json = False,
) -> None:
    """Grade the specimens of a manifest, or recordings that each hold one specimen."""
    import msgspec

    from models.files.manifest import read_manifest
    from models.impact.grader import Grader

    grader = Grader.load(model)
    for specimen in read_manifest(inputs[0]):
        judgement = grader.grade(specimen.hits())
        print_json({"specimen": specimen.id, **msgspec.structs.asdict(judgement)})
