"""tapstone plant audit and saw-sheet"""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer

from edge.cli.console import check_output, print_table
from edge.cli.plant import STORE, StoreFolder

app = typer.Typer()
Language = Annotated[Literal["en", "es"], typer.Option(help="The language of the file that is written.")]


@app.command()
def audit(
    specimen: str,
    store: StoreFolder = STORE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The default is certificate-ID.html.")] = None,
    language: Language = "en",
) -> None:
    """Recompute a specimen's verdicts, and write its certificate. Earlier blocks with the ID get a file each."""
    from edge.plant.audit import audit, known_blocks
    from edge.plant.store.intake import ask_again
    from edge.plant.store.store import Store
    from edge.plant.web.certificate import certificate_page
    from edge.reports.export import listing
    from edge.reports.language import speaking

    check_output(output := output or _file_named("certificate", specimen))
    blocks = known_blocks(opened := Store.for_reading(store), specimen)
    for block in reversed(blocks):
        file = output if block is blocks[-1] else output.with_stem(f"{output.stem}.block-{block.number}")
        tests = audit(opened, block)
        with speaking(language):
            file.write_text(certificate_page(opened, block, tests), "utf-8")
        print_table(["block", "standing", ""], [(block.number, block.standing.state, block.standing.sentence)])
        rows = [(test.result.time, test.result.station, test.result.verdict, test.check.text) for test in tests]
        print_table(["time", "station", "verdict", "check"], rows)
        print(f"Wrote {file}.{listing('Damaged', opened.damaged)}")
    ask_again(opened)


@app.command()
def saw_sheet(
    specimen: str,
    store: StoreFolder = STORE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The default is saw-sheet-ID.html.")] = None,
    language: Language = "en",
) -> None:
    """Write the sheet that shows a block's crack and the lines to chalk. Of blocks with one ID, it takes the latest."""
    from edge.plant.audit import known_blocks
    from edge.plant.block_view import block_view, read_saws
    from edge.plant.findings import found_defect
    from edge.plant.store.store import Store
    from edge.plant.web.saw_sheet import saw_sheet_page
    from edge.reports.language import speaking

    check_output(output := output or _file_named("saw-sheet", specimen))
    block = known_blocks(opened := Store.for_reading(store), specimen)[-1]
    view, defect = block_view(block, read_saws(store)), found_defect(opened, block.results)
    with speaking(language):
        output.write_text(saw_sheet_page(view, defect), "utf-8")
    print(f"The saw found a defect in this block: {defect!r}." if defect else view.sentence)
    print(f"Wrote {output}.")


def _file_named(kind: str, specimen: str) -> Path:
    return Path(f"{kind}-{quote(specimen, safe='')[:200]}.html")
