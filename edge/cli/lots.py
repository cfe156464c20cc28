"""tapstone assay lots"""

from functools import partial
from pathlib import Path

from edge.cli import assay_options as lab
from edge.cli import options as opt
from edge.cli.console import check_output, print_json_lines, print_table, rounded, say


def lots(
    table: Path,
    model: lab.ModelFile = None,
    limits: lab.LimitsFile = None,
    customer: lab.Customer = None,
    sheet: lab.Sheet = None,
    id_column: lab.IdColumn = None,
    lot: lab.LotColumn = None,
    date: lab.DateColumn = None,
    date_order: lab.DateOrder = None,
    tonnes_column: lab.TonnesColumn = None,
    output: opt.TableOutput = None,
    as_json: opt.Json = False,
) -> None:
    """Give each lot a grade from its samples, by a model, by contract limits, or by both."""
    from models.assay.contract import Contract
    from models.assay.lots import current_rows, grade_lots, read_for_lots
    from models.assay.samples import read_samples
    from models.files.table_writer import write_table

    if output:
        check_output(output, table, *filter(None, [model, limits]))
    contract = Contract.read(model, limits, customer)
    read = partial(read_samples, table, contract.variables, id_column, contract.id_column, lot, date, sheet)
    read = partial(read, date_order=date_order, tonnes_column=tonnes_column, limits=contract.limits)
    samples, _ = read_for_lots(read)
    graded = grade_lots(contract, samples)
    for note in [*samples.notes, *contract.notes, *current_rows(samples)[1]]:
        say(note)
    header = ["lot", "grade", "samples", "tonnes", *samples.variables, "reason"]
    rows = [[it.name, it.grade, len(it.samples), it.tonnes, *it.values.values(), it.reason] for it in graded]
    if output:
        write_table(output, header, rows)
    if as_json:
        print_json_lines(
            {"lot": it.name}
            | {name: getattr(it, name) for name in ("grade", "reason", "samples", "values", "tonnes", "broken")}
            for it in graded
        )
    else:
        print_table(header, rounded(rows))
