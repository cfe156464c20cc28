"""tapstone plant quality and sample"""

from datetime import date
from typing import Annotated, Literal

import typer

from edge.cli.console import print_table
from edge.cli.plant import STORE, StoreFolder

app = typer.Typer()
OneSource = Annotated[Literal["live", "replay", "simulated"], typer.Option(help="Count the blocks of this source.")]


@app.command()
def quality(
    store: StoreFolder = STORE,
    month: Annotated[str, typer.Option(help="A month, such as 2027-01 or Jan 2027. The default is all months.")] = "",
    source: OneSource = "live",
) -> None:
    """Report escapes, false rejects and reviews, by month, station and model, and how far off the cracks were."""
    from edge.plant.quality_report import Rates, quality_report
    from edge.plant.store.store import Store
    from models.files.dates import read_month

    def shares(rates: Rates) -> list[object]:
        found = [rates.escapes, rates.false_rejects, rates.audited_false_rejects, rates.reviews]
        return [rates.graded, *(share if share.total else "not known" for share in found)]

    report = quality_report(Store.for_reading(store), read_month(month), source)
    names = ["blocks graded", "escapes", "false rejects", "false rejects in the audit", "reviews"]
    print(report.title)
    print_table([], zip(names, shares(report.total), strict=True))
    if report.cracks.rows:
        print()
        print_table([], report.cracks.rows)
    print("", *report.cautions, *report.notes, sep="\n")
    for name, table in report.tables.items():
        print()
        print_table([name, *names], ([key or "no model", *shares(rates)] for key, rates in table.items()))
    lists = {
        "latest escapes": report.escapes,
        f"released, then found defective: {report.released_defect_count}": report.released_defects,
        "to saw for the audit": report.picks_to_saw,
    }
    for name, blocks in lists.items():
        if blocks:
            print()
            print_table([name, "tested", "station", "model", "finding"], (block[:5] for block in blocks))


@app.command()
def sample(
    store: StoreFolder = STORE,
    month: Annotated[str, typer.Option(help="A month, such as 2027-01 or Jan 2027. The default is this one.")] = "",
    chance: Annotated[float, typer.Option(min=0.001, max=1, help="Each reject's chance of being picked.")] = 0.1,
    source: OneSource = "live",
) -> None:
    """Pick rejected blocks at random, to be sawn as an audit."""
    from edge.plant.audit_sample import draw_sample
    from edge.plant.quality_report import checked_month
    from edge.plant.store.outcomes import picks_to_saw
    from edge.plant.store.store import Store
    from models.files.dates import read_month

    month = checked_month(read_month(month) or f"{date.today():%Y-%m}")
    Store.for_reading(store).close()  # refuses a wrong folder, where writing would start a new store
    picked, rejected = draw_sample(opened := Store.for_writing(store), source, month, chance)
    print(f"The draw picks {picked} of the {rejected} blocks that were rejected in {month}.")
    if waiting := picks_to_saw(opened, source, month):
        print_table(["to saw", "tested", "station"], (block[:3] for block in waiting))
