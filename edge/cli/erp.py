"""tapstone plant blocks"""

from pathlib import Path
from typing import Annotated

import typer

from edge.cli.plant import STORE, StoreFolder

app = typer.Typer()


@app.command()
def blocks(
    output: Annotated[Path, typer.Option("--output", "-o", help="An xlsx or CSV file to write.")],
    store: StoreFolder = STORE,
) -> None:
    """Write one row a block: its standing, crack, saleable volume and the work list's columns."""
    from edge.plant.block_table import block_table
    from edge.plant.store.changes import blocks_after
    from edge.plant.store.store import Store
    from edge.reports.export import listing
    from models.files.table_writer import require_room, write_table

    opened = Store.for_reading(store)
    require_room(output, len(numbers := blocks_after(opened, 0)))
    write_table(output, *block_table(opened, numbers))
    print(f"Wrote {len(numbers)} blocks to {output}.{listing('Damaged', opened.damaged)}")
