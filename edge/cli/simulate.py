"""tapstone simulate"""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import progress

app = typer.Typer()


@app.command()
def simulate(
    folder: Path,
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE.yaml", help="Block size, material and sensor positions.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(help="A class to make, such as sound or crack. Repeat it; the default is the published 12."),
    ] = None,
    blocks: Annotated[int, typer.Option(min=1, max=10_000, help="Blocks of each class.")] = 10,
    hits: Annotated[int, typer.Option(min=1, max=100, help="Hits on each block.")] = 3,
    seed: opt.Seed = 0,
) -> None:
    """Write a labelled set of simulated recordings. Use it to plan a rig before buying it."""
    from models.physics.rig import Rig
    from models.settings import read_settings
    from models.simulation import recordings
    from models.simulation.defects import LABELS

    settings = read_settings(rig, Rig) if rig else Rig()
    manifest = recordings.simulate(folder, settings, (label or LABELS) * blocks, hits, seed, progress)
    # Blocks of different sizes can be graded only by their modes, and that needs the rig.
    option = f" --rig {rig}" if settings.size_spread else ""
    print(f"Wrote {manifest}. To see how well this rig would do: tapstone evaluate {manifest}{option}")
