"""The `tapstone` command. Commands import their work only when run, which keeps `--help` quick."""

import os
import sqlite3
import sys
from typing import Annotated, NoReturn

import typer

from edge.cli import (
    assay,
    backup,
    broker,
    compare,
    decisions,
    demo,
    erp,
    impact,
    model,
    people,
    plant,
    quality,
    releases,
    retrain,
    sheets,
    simulate,
    station,
    training,
    work_list,
)
from edge.cli.terminal import guard_output
from hw.errors import HardwareError
from models.errors import InputError

app = typer.Typer(
    help="Tap-test stone blocks, and grade kaolin from assay tables.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # boxed help takes twice as long to print
)
for group in (demo, training, simulate, impact, station):
    app.add_typer(group.app)
model.app.command()(compare.compare)
model.app.add_typer(releases.app)
plant.app.add_typer(decisions.app)
plant.app.add_typer(sheets.app)
plant.app.add_typer(people.app, name="person")
plant.app.add_typer(releases.plant_app)
plant.app.add_typer(backup.app)
plant.app.add_typer(quality.app)
plant.app.add_typer(work_list.app)
plant.app.add_typer(retrain.app)
plant.app.add_typer(erp.app)
app.add_typer(assay.app, name="assay")
app.add_typer(broker.app, name="broker")
app.add_typer(model.app, name="model")
app.add_typer(plant.app, name="plant")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tapstone {version('tapstone')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Cores are shared out by joblib and by the station's threads; spinning BLAS threads only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    guard_output()
    try:
        app()
    except (InputError, HardwareError) as error:
        _fail(str(error))
    except sqlite3.Error as error:
        _fail(f"The database failed: {error}. Check the disk's space and permissions, or restore a backup.")
    except OSError as error:
        remedy = "Check the path and its permissions" + ", or use sudo" * isinstance(error, PermissionError)
        _fail(f"{error.filename}: {error.strerror}. {remedy}." if error.filename else str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Close other programs, or give it smaller files.")
    except ModuleNotFoundError as error:
        _fail(f"This needs the {error.name} library. Install Tapstone with its `plant` extra: pip install '.[plant]'")
    except Exception as error:
        if os.environ.get("TAPSTONE_DEBUG"):
            raise
        _fail(f"Unexpected {type(error).__name__}: {error}. Run it with TAPSTONE_DEBUG=1, and report what that prints.")


def _fail(message: str) -> NoReturn:
    print(f"tapstone: {message}", file=sys.stderr)
    sys.exit(1)
