"""tapstone run, open and cancel"""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.console import become_service

app = typer.Typer()
ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The station's YAML file.")]


@app.command()
def run(config: ConfigFile) -> None:
    """Run a station."""
    stop = become_service()
    from edge.station.config import Config
    from edge.station.launch import run_station
    from hw.host import Host
    from models.settings import read_settings

    run_station(read_settings(config, Config), Host(), stop)
