"""tapstone classify"""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import print_json

app = typer.Typer()


@app.command()
def classify(
    model: Path, inputs: Annotated[list[Path], typer.Argument(metavar="MANIFEST|FILE...")], as_json: opt.Json = False
) -> None:
    """Grade the specimens of a manifest, or recordings that each hold one specimen."""
    import msgspec

    from models.files.manifest import read_manifest
    from models.impact.grader import Grader

    grader = Grader.load(model)
    for specimen in read_manifest(inputs[0]):
        judgement = grader.grade(specimen.hits())
        print_json({"specimen": specimen.id, **msgspec.structs.asdict(judgement)})
