"""Options that the commands for lab tables share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelFile = Annotated[Path | None, typer.Option("--model", metavar="MODEL", help="From `assay train`.")]
LimitsFile = Annotated[
    Path | None, typer.Option("--limits", metavar="LIMITS.yaml", help="Contract limits, which override the model.")
]
Customer = Annotated[str | None, typer.Option(metavar="NAME", help="Use this customer's limits.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read, where several have the columns.")]
IdColumn = Annotated[str | None, typer.Option("--id", metavar="COLUMN", help="The column of sample IDs.")]
LotColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of lots.")]
DateColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of dates.")]
DateOrder = Annotated[
    Literal["day-first", "month-first"] | None,
    typer.Option(help="How to read a date such as 02/01/2027, where the table's other dates do not show it."),
]
TonnesColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of tonnes.")]
