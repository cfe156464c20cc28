"""tapstone assay"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import blend, lab_checks
from edge.cli import options as opt
from edge.cli.assay_options import Customer, DateColumn, DateOrder, IdColumn, LimitsFile, LotColumn, Sheet, TonnesColumn
from edge.cli.assay_training import evaluate, train
from edge.cli.console import check_output, print_json_lines, print_table, rounded, say
from edge.cli.lot_certificate import certificate
from edge.cli.lots import lots
from models.errors import InputError

app = typer.Typer(help="Grade the rows of lab tables with a fuzzy classifier or contract limits.", no_args_is_help=True)
app.command()(train)
app.command()(evaluate)
app.command()(lots)
app.command()(certificate)
app.add_typer(blend.app)
app.add_typer(lab_checks.app)


def _store_rows(folder: Path, lab: str, messages: list[bytes]) -> None:
    from edge.plant.lab.intake import take_in
    from edge.plant.store.store import FILE_NAME, Store
    from edge.protocol.messages import check_station_name

    check_station_name(lab)
    if not (folder / FILE_NAME).exists():
        raise InputError(f"There is no store in {folder}. Give the folder that `tapstone plant collect` uses.")
    with closing(Store.for_writing(folder)) as store:
        say(take_in(store, lab, messages).summary)


@app.command("grade")
def grade_rows(
    files: Annotated[
        list[Path], typer.Argument(metavar="[MODEL] TABLE", help="With --limits, the model may be left out.")
    ],
    limits_file: LimitsFile = None,
    customer: Customer = None,
    sheet: Sheet = None,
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
    lot: LotColumn = None,
    date: DateColumn = None,
    date_order: DateOrder = None,
    tonnes_column: TonnesColumn = None,
    as_json: opt.Json = False,
) -> None:
    """Grade each row of a table, by a model, by contract limits, or by both."""
    import msgspec

    from edge.mqtt.assay_publisher import publish
    from edge.protocol.assay_results import assay_messages
    from edge.reports.assay_table import as_table, lab_columns, with_lab_columns
    from models.assay.contract import Contract
    from models.assay.samples import read_samples
    from models.files.table_writer import write_table

    if len(files) > 2 or (len(files) == 1 and not limits_file):
        raise InputError("Give a model and then a table, or a table and --limits, or all three.")
    if publishes:
        broker = opt.broker_for("--publish", broker)
    if output:
        check_output(output, *files, *filter(None, [limits_file]))
    contract = Contract.read(files[0] if len(files) == 2 else None, limits_file, customer)
    grades = contract.model_grades
    is_kept = bool(broker or store)
    whole, table = read_samples(
        *(files[-1], contract.variables, id_column, contract.id_column, lot, date, sheet),
        date_order=date_order,
        tonnes_column=tonnes_column,
        every_column=is_kept,
        limits=contract.limits,
        needs_dates=is_kept,
        needs_tonnes=is_kept,
    )
    samples = whole.with_variables(contract.variables) if is_kept else whole
    for note in [*samples.notes, *contract.notes]:
        say(note)
    gradings = contract.grade(samples)
    if output:
        write_table(output, *with_lab_columns(*as_table(grades, gradings), table, samples))
    messages = assay_messages(contract.model_name, whole, gradings, contract.variables) if is_kept else []
    if store:
        _store_rows(store, lab, messages)
    if broker:
        publish(broker, lab, messages)
    if as_json:
        columns = lab_columns(table).items()
        print_json_lines(
            msgspec.structs.asdict(grading) | {"columns": {name: cells[place] for name, place in columns}}
            for grading, cells in zip(gradings, table.rows, strict=True)
        )
    else:
        header, rows = as_table(grades, gradings)
        print_table(header, rounded(rows))
