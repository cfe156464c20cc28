"""tapstone assay certificate"""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.assay_options import Customer
from edge.cli.console import check_output, say
from edge.cli.plant import STORE, StoreFolder
from edge.cli.sheets import Language
from models.errors import InputError


def certificate(
    lot: str,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who releases the lot.")],
    customer: Customer = None,
    buyer: Annotated[str | None, typer.Option(metavar="NAME", help="A customer with no limits of their own.")] = None,
    grade: Annotated[str | None, typer.Option(help="The default is the lot's own.")] = None,
    store: StoreFolder = STORE,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The default is analysis-NUMBER.html.")] = None,
    language: Language = "en",
) -> None:
    """Issue a stored lot's certificate of analysis, by the store's limits. If nothing has changed, write the last."""
    from edge.plant.lab import lab_contract
    from edge.plant.lab.certificates import issue
    from edge.plant.store.store import Store
    from edge.plant.web.lot_certificates import issued_page, sheet
    from edge.plant.web.templating import TEMPLATES
    from edge.reports.language import speaking

    if bool(customer) == bool(buyer):
        raise InputError("Give either --customer, for one with limits of their own, or --buyer.")
    if output:
        check_output(output)
    Store.for_reading(store).close()  # which refuses a folder with no store
    with closing(Store.for_writing(store)) as opened:
        if not lab_contract(opened, customer):  # which refuses a misspelt customer
            raise InputError(f"The store has no limits. Set them on the Lab page, or in {store / 'lab/limits.yaml'}.")
        issued = issue(opened, lot, customer or buyer or "", grade, by, sheet)
        with speaking(language):
            page = TEMPLATES.get_template("lab/certificate.html").render(issued_page(opened, issued), frame="base.html")
    (output := output or Path(f"analysis-{issued.number}.html")).write_text(page, "utf-8")
    replaces = f" It replaces number {issued.replaces}." if issued.replaces else ""
    say(f"Wrote {output}: certificate {issued.number}, released by {issued.person}.{replaces}")
