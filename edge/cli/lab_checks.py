"""tapstone assay checks"""

from functools import partial
from pathlib import Path

import typer

from edge.cli import assay_options as lab
from edge.cli import options as opt
from edge.cli.console import check_output, print_json, print_table, say

app = typer.Typer()


@app.command()
def checks(
    table: Path,
    model: lab.ModelFile = None,
    limits: lab.LimitsFile = None,
    customer: lab.Customer = None,
    sheet: lab.Sheet = None,
    id_column: lab.IdColumn = None,
    lot: lab.LotColumn = None,
    date: lab.DateColumn = None,
    date_order: lab.DateOrder = None,
    report: opt.Report = None,
    as_json: opt.Json = False,
) -> None:
    """Judge the lab's own standards, blanks and duplicates, and draw control charts."""
    from edge.reports.lab_checks import ChecksReport
    from models.assay.contract import Contract
    from models.assay.samples import read_samples

    if report:
        check_output(report, table, *filter(None, [model, limits]))
    contract = Contract.read(model, limits, customer) if model or limits or customer else Contract(None, None)
    read = partial(read_samples, table, contract.variables, id_column, contract.id_column, lot, date, sheet)
    samples, _ = read(date_order=date_order, every_column=True, limits=contract.limits, needs_tonnes=False)
    found = ChecksReport(samples, contract)
    for note in samples.notes:
        say(note)
    if report:
        report.write_text(found.html(table.name), "utf-8")
        say(f"Wrote {report}.")
    if as_json:
        print_json(found.record())
        return
    print_table(
        ["variable", "duplicates", "repeatability", "stated"],
        [
            [it.variable, it.pairs, *(sd and f"{sd:.3g}" for sd in (it.measured, it.stated))]
            for it in found.repeatabilities
        ],
    )
    if standards := found.standards:
        print_table([], [[""]])
        print_table(
            ["standard", "variable", "certified", "mean", "results", "failed"],
            [[it.name, it.variable, it.certified, f"{it.mean:.4g}", it.results, it.failed] for it in standards],
        )
    lines = [f"In doubt: {', '.join(it.samples)}, since {it.doubts[0].finding}." for it in found.batches]
    verdict = "No batch is in doubt." if found.is_checked else "No standard or blank can be judged."
    print_table([], [[line] for line in ["", *(lines or [verdict])]])
