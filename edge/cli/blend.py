"""tapstone assay blend"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.cli import assay_options as lab
from edge.cli import options as opt
from edge.cli.console import check_output, print_json, print_table, say
from models.errors import InputError

if TYPE_CHECKING:
    from models.assay.blending import Blend

app = typer.Typer()


@app.command("blend")
def plan(
    table: Annotated[Path, typer.Argument(metavar="STOCK", help="Each lot's assays, Tonnes and any Cost per tonne.")],
    limits: Annotated[Path, typer.Option(metavar="LIMITS.yaml", help="The limits of each grade.")],
    grade: Annotated[str, typer.Option(metavar="NAME", help="The grade to make.")],
    tonnes: Annotated[float | None, typer.Option(help="The order. Without it, make the most that can be made.")] = None,
    least: Annotated[
        Literal["cost", "good-clay"] | None,
        typer.Option(help="What an order saves. The default is cost, if the stock has any."),
    ] = None,
    customer: lab.Customer = None,
    model: lab.ModelFile = None,
    sheet: lab.Sheet = None,
    lot: lab.LotColumn = None,
    date_order: lab.DateOrder = None,
    output: opt.TableOutput = None,
    as_json: opt.Json = False,
) -> None:
    """Mix lots to make the most of a grade, or to fill an order at least cost or with the least good clay."""
    from edge.reports import blend as report
    from models.assay.blending import Order, plan_blend
    from models.assay.contract import Contract
    from models.assay.stock import read_stock
    from models.files.table_writer import write_table

    if least and tonnes is None:
        raise InputError("--least is for an order. Give its size with --tonnes.")
    if output:
        check_output(output, table, limits, *filter(None, [model]))
    contract = Contract.read(model, limits, customer)
    stock = read_stock(table, contract, grade, sheet, lot, date_order)
    for note in stock.notes:
        say(note)
    blend = plan_blend(contract, stock, Order(grade, tonnes, least))
    answer, remarks = (
        [report.headline(blend), *report.obstacles(blend)],
        [*report.cautions(blend), *report.remarks(blend)],
    )
    if output:
        write_table(output, *report.as_table(blend))
    if as_json:
        say("\n".join(remarks))
        print_json(_record(blend) | {"reason": " ".join(answer) if blend.obstacle else None})
        return
    print("\n".join(answer), end="\n\n")
    if blend.parts:
        print_table(*report.as_table(blend))
        print()
    print("\n".join(remarks))


def _record(blend: "Blend") -> dict[str, object]:
    obstacle, grading = blend.obstacle, blend.grading
    return {
        "grade": blend.order.grade,
        "tonnes": blend.tonnes,
        "parts": {pile.lot.name: tonnes for pile, tonnes in blend.parts},
        "values": blend.values,
        "cost": blend.cost,
        "good_tonnes": blend.good_tonnes,
        "limits": [each._asdict() | {"binds": each in blend.binding} for each in blend.targets],
        "confirm": blend.to_confirm,
        "memberships": grading and grading.memberships,
        "left_out": [each._asdict() for each in blend.left_out],
        "most_tonnes": obstacle and obstacle.most_tonnes,
        "in_the_way": [
            {"variable": each.target.variable, "end": each.target.end, "best": each.best, "by": each.by}
            for each in (obstacle.shortfalls if obstacle else ())
        ],
    }
