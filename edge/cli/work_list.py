"""tapstone plant work-list and quality-by-stone"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.cli.console import print_table
from edge.cli.plant import STORE, StoreFolder
from models.errors import InputError

app = typer.Typer()


@app.command()
def work_list(
    file: Path,
    store: StoreFolder = STORE,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=HEADER",
            help="The column of the id, stone, bench, weight, order, length, width, height or size. Repeat it.",
        ),
    ] = None,
    sheet: Annotated[str, typer.Option(help="The workbook's sheet. The default is the likeliest.")] = "",
    weight_unit: Annotated[Literal["t", "kg", "lb"] | None, typer.Option(help="For cells that name none.")] = None,
    size_unit: Annotated[Literal["m", "cm", "mm", "in"] | None, typer.Option(help="For cells that name none.")] = None,
    id_digits: Annotated[int, typer.Option(min=0, max=20, help="Put back leading zeros, up to so many digits.")] = 0,
    tested_ids: Annotated[
        Literal["same", "new"] | None,
        typer.Option(help="Whether rows with the IDs of tested blocks are those same blocks, or new ones."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and change nothing.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Import, though some rows are left out.")] = False,
) -> None:
    """Import the yard's own sheet of blocks, with their stone, bench, weight, order and any other columns."""
    from edge.plant.store.store import Store
    from edge.plant.work_list.importing import preview, take_in
    from edge.plant.work_list.sheet import Choices, read_sheet

    columns = {meaning.strip().lower(): name.strip() for meaning, _, name in (c.partition("=") for c in column or [])}
    units = {"weight": weight_unit or "", "size": size_unit or ""}
    opened, read = Store.for_reading(store), read_sheet(file, Choices(sheet, columns, units, id_digits))
    if "id" not in read.columns:
        raise InputError(
            f"Say which column holds the ID, with --column id=HEADER. {file} has: {', '.join(read.names)}."
        )
    if others := [name for name in read.sheets if name != read.name]:
        print(f"Read the sheet {read.name}, and not: {', '.join(others)}. --sheet chooses another.")
    print_table(
        ["field", "column", "unit"], ((each, name, read.units.get(each)) for each, name in read.columns.items())
    )
    plan = preview(opened, read, tested_ids)
    if plan.problems:
        print()
        rows = (
            (each.line, each.specimen, "left out" if each.is_left_out else "taken", each.text) for each in plan.problems
        )
        print_table(["line", "specimen", "row", "problem"], rows)
    if plan.tested:
        print(f"\nRows that go to blocks already tested: {plan.tested}. For new blocks, give --tested-ids new.")
    if dry_run:
        print(f"\n{plan.summary} This was a dry run, so nothing was imported.")
    elif not plan.matches or (plan.left_out and not yes):
        remedy = "Give --tested-ids same or --tested-ids new" if plan.unclear else "Correct them"
        others_too = ", or give --yes to import the others" * bool(plan.matches)
        raise InputError(f"Nothing was imported, because of the rows that are left out. {remedy}{others_too}.")
    else:
        print(f"\n{take_in(Store.for_writing(store), read, tested_ids, file.name).summary}")


@app.command()
def quality_by_stone(
    store: StoreFolder = STORE,
    source: Annotated[
        Literal["live", "replay", "simulated"], typer.Option(help="Count this source's blocks.")
    ] = "live",
) -> None:
    """Report which share of each stone and bench passed, was rejected, and was found cracked at the saw."""
    from edge.plant.store.store import Store
    from edge.plant.work_list.by_stone import MOST_ROWS, stone_report

    report = stone_report(Store.for_reading(store), source)
    if not report.by_stone:
        print(f"No {source} block on the work list has been tested. `tapstone plant work-list FILE` imports the list.")
        return
    names = ["passed", "rejected", "review", "found cracked", "ungraded"]
    print_table(["stone", *names], ((group.stone, *group[2:]) for group in report.by_stone))
    print()
    print_table(["stone", "bench", *names], report.by_bench)
    print("\nBrackets hold 95% intervals. Found cracked is any defect, among the blocks that have a finding.")
    if report.is_cut_short:
        print(f"Only the {MOST_ROWS} benches with most blocks are shown.")
