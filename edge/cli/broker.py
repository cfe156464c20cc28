"""tapstone broker init, add, remove, list and refresh"""

import typer

app = typer.Typer(help="Set up Mosquitto on this machine, and say who may use it.", no_args_is_help=True)
