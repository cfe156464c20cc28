"""tapstone assay"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.assay_training import IdColumn, evaluate, train
from edge.cli.console import check_output, print_json, print_table, rounded, say
from models.errors import InputError

app = typer.Typer(help="Grade the rows of lab tables with a fuzzy classifier.", no_args_is_help=True)
app.command()(train)
app.command()(evaluate)


def _store_rows(folder: Path, lab: str, messages: list[bytes]) -> None:
    from edge.plant.store.assays import add_assay
    from edge.plant.store.store import FILE_NAME, Store
    from edge.protocol.messages import check_station_name

    check_station_name(lab)
    if not (folder / FILE_NAME).exists():
        raise InputError(f"There is no store in {folder}. Give the folder that `tapstone plant collect` uses.")
    with closing(Store.for_writing(folder)) as store, store.database:
        new = sum(add_assay(store, lab, message) for message in messages)
    say(f"Stored {new} rows. {len(messages) - new} were there already.")


@app.command("grade")
def grade_rows(
    model: Path,
    table: Path,
    id_column: IdColumn = None,
    output: opt.TableOutput = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="Also publish each row on tapstone/LAB/assay.")
    ] = None,
    publishes: Annotated[bool, typer.Option("--publish", help=f"The same, through ${opt.BROKER_VARIABLE}.")] = False,
    store: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also put each row straight into the plant's store.")
    ] = None,
    lab: Annotated[str, typer.Option(help="The name in the topic, and on the page.")] = "lab",
    lot: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of lots.")] = None,
    date: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of dates.")] = None,
    as_json: opt.Json = False,
) -> None:
    """Grade each row of a table."""
    from edge.mqtt.assay_publisher import publish
    from edge.protocol.assay_results import assay_messages, lab_day
    from edge.reports.assay_table import as_table
    from models.assay.grading import grade, load_model
    from models.assay.samples import read_samples
    from models.files.table_writer import write_table

    if publishes:
        broker = opt.broker_for("--publish", broker)
    if output:
        check_output(output, table, model)
    loaded, name = load_model(model)
    variables = [variable.name for variable in loaded.variables]
    samples = read_samples(table, variables, [id_column, loaded.id_column], [id_column] if id_column else [], lot, date)
    if not samples.id_column:
        say("No column of IDs was found, so the rows are numbered from 1. Name one with --id.")
    gradings = grade(loaded, samples)
    header, rows = as_table(loaded.grades, gradings)
    if output:
        write_table(output, header, rows)
    messages = assay_messages(name, samples, gradings) if broker or store else []
    if messages and (unread := next((text for text in samples.dates if text and not lab_day(text)), None)):
        say(f"Dates such as {unread!r} are filed under today. Write them as 2027-01-31, or as a spreadsheet's dates.")
    if store:
        _store_rows(store, lab, messages)
    if broker:
        publish(broker, lab, messages)
    if as_json:
        for grading in gradings:
            print_json(grading)
    else:
        print_table(header, rounded(rows))
