"""tapstone plant"""

import os
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import print_table, start_logging, stop_signal
from models.errors import InputError

app = typer.Typer(help="Keep the plant's records: results, labels, audits and the page.", no_args_is_help=True)
# Typer would refuse an unreadable default even where the command then needs no store.
StoreFolder = Annotated[
    Path, typer.Option("--store", envvar="TAPSTONE_STORE", readable=False, help="The collector's folder.")
]
LOCAL_STORE, SERVICE_STORE = Path("store"), Path("/var/lib/tapstone-collector")


def default_store(local: Path = LOCAL_STORE, service: Path = SERVICE_STORE) -> Path:
    """The service's store where one is installed, unless the current folder has a store of its own."""
    # Unlike Path.exists, this does not raise in a current folder that the user may not read.
    return service if service.is_dir() and not os.access(local, os.F_OK) else local


STORE = default_store()


@app.command()
def collect(broker: opt.BrokerUrl, store: StoreFolder = LOCAL_STORE) -> None:
    """Store every station's results, raw hits and models. Any gaps are sent again."""
    start_logging()
    stop = stop_signal()
    from edge.mqtt.settings import parse_broker_url
    from edge.plant.collector import Collector

    Collector(parse_broker_url(broker), store).run(stop)


@app.command()
def labels(
    file: Path,
    store: StoreFolder = STORE,
    mapping: Annotated[
        Path | None, typer.Option(help="A YAML file that says how to read the sheet. The store remembers it.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Import, though there are problems.")] = False,
) -> None:
    """Import the saw line's findings from a table, and name each escape."""
    from edge.plant.sheet_import import plan_import
    from edge.plant.sheet_mapping import SheetMapping, remember_mapping
    from edge.plant.store.findings import add_findings
    from edge.plant.store.store import Store
    from models.settings import read_settings

    plan = plan_import(Store.for_reading(store), file, read_settings(mapping, SheetMapping) if mapping else None)
    if plan.sheets_left_out:
        print(f"Sheets that were not read: {', '.join(plan.sheets_left_out)}.")
    if plan.problems:
        print_table(["line", "specimen", "problem", ""], plan.problems)
    if not plan.matched_blocks:
        raise InputError(
            f"No row of {file} gives a finding for a block in {store}. Check the IDs and the store; "
            "for the IDs of slabs, set slab_id in a mapping."
        )
    question = f"Import {len(plan.changes)} labels?"
    if plan.problems and plan.changes and not (yes or (sys.stdin.isatty() and typer.confirm(question))):
        raise InputError(f"Nothing was changed. Mend the file, or add --yes to import {len(plan.changes)} labels.")
    add_findings(Store.for_writing(store).database, plan.changes, file.name)
    if mapping:
        remember_mapping(store, mapping)
    print(f"Imported {len(plan.changes)} labels. {plan.unchanged} were there already.")
    if plan.escapes:
        print(f"\nEscapes, which passed and were found defective: {len(plan.escapes)}.")
        rows = [(each.specimen, label, each.time, each.station, each.model) for each, label in plan.escapes]
        print_table(["specimen", "finding", "passed", "station", "model"], rows)


@app.command()
def export(
    folder: Path,
    store: StoreFolder = STORE,
    source: opt.Sources = None,
    station: Annotated[str | None, typer.Option(help="Only this station's.")] = None,
) -> None:
    """Write a manifest of hits for `train`, and the results as CSV."""
    from edge.plant.store.store import Store
    from edge.plant.training_set import export_store

    print(export_store(Store.for_reading(store), folder, source or ["live"], station))


@app.command()
def serve(
    store: StoreFolder = STORE,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a password.")] = "127.0.0.1",
    port: opt.Port = 8080,
    password_file: Annotated[Path | None, typer.Option(help="A file that holds the password.")] = None,
    # Not TAPSTONE_BROKER: on the office PC that is the collector's sign-in, which may give no commands.
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", envvar="TAPSTONE_PAGE_BROKER", help="Lets the crew's screen open tests."),
    ] = None,
) -> None:
    """Serve the plant's page."""
    from edge.mqtt.settings import parse_broker_url
    from edge.plant.web.server import make_server
    from models.files.grids import read_text

    start_logging()
    password = read_text(password_file, 2**20).strip() if password_file else None
    server = make_server(store, host, port, password, parse_broker_url(broker) if broker else None)
    threading.Thread(target=server.run, daemon=True).start()
    print(f"The page is at http://{f'[{host}]' if ':' in host else host}:{server.effective_port}", flush=True)
    stop_signal().wait()
