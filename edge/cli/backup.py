"""tapstone plant backup and restore"""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.plant import LOCAL_STORE, STORE, StoreFolder

app = typer.Typer()


@app.command()
def backup(destination: Annotated[Path, typer.Argument(metavar="DEST")], store: StoreFolder = STORE) -> None:
    """Back up the store while it runs. A later backup to the same folder copies only the files that are new."""
    from edge.plant.backup import back_up

    print(f"{destination} now holds {back_up(store, destination)}.")


@app.command()
def restore(backup: Path, store: StoreFolder = LOCAL_STORE) -> None:
    """Make a store from a backup. It never writes over a store."""
    from edge.plant import backup as backups

    print(f"{store} now holds {backups.restore(backup, store)}.")
