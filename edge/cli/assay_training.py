"""tapstone assay train and evaluate"""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edge.cli import options as opt
from edge.cli.assay_options import IdColumn, Sheet
from edge.cli.console import check_output, print_table, progress, say

if TYPE_CHECKING:
    from models.assay.samples import Samples

TUNING = "Tuning the method (seldom needed, as validation chooses what is not set)"
GradeColumn = Annotated[str, typer.Option("--grade", metavar="COLUMN", help="The column of grades.")]
GroupColumn = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Keep rows that share this together. The default is the drill hole."),
]
Ignored = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="A column of numbers that is no assay, such as a sieve number."),
]


def _tuning(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel=TUNING)


def _show_help(context: typer.Context, is_asked: bool) -> None:
    """Print the options under their panels' headings, which Typer does only in its slow, boxed help."""
    if not is_asked:
        return
    page, sections = context.make_formatter(), defaultdict(list)
    context.command.format_usage(context, page)
    context.command.format_help_text(context, page)
    for option in context.command.params:
        if option.param_type_name == "option":
            sections[getattr(option, "rich_help_panel", None) or "Options"].append(option.get_help_record(context))
    for heading, records in sections.items():
        with page.section(heading):
            page.write_dl(list(filter(None, records)))
    print(page.getvalue(), end="")
    raise typer.Exit


def _read(
    table: Path, grade: str, id_column: str | None, group: str | None, ignore: list[str] | None, sheet: str | None
) -> "Samples":
    from models.assay.samples import read_training_samples

    samples = read_training_samples(table, grade, id_column, group, ignore or [], sheet)
    for note in samples.notes:
        say(note)
    say(f"{len(samples.ids)} rows. Variables: {', '.join(samples.variables)}.")
    return samples


def train(
    context: typer.Context,
    table: Path,
    grade: GradeColumn,
    output: opt.Output,
    id_column: IdColumn = None,
    group: GroupColumn = None,
    ignore: Ignored = None,
    sheet: Sheet = None,
    variant: Annotated[Literal["kernel", "histogram"] | None, typer.Option(help="The default is kernel.")] = None,
    sub_classes: Annotated[int | None, _tuning("The most for each grade.")] = None,
    norm: Annotated[
        Literal["euclidean", "mahalanobis"] | None, _tuning("For c-means. The default is euclidean.")
    ] = None,
    bandwidth_factor: Annotated[float | None, _tuning("Widens or narrows the kernels or bins.")] = None,
    transform: Annotated[Literal["1983", "2004"] | None, _tuning("To possibility. The default is 1983.")] = None,
    aggregation: Annotated[
        Literal["blend", "min", "geometric", "density"] | None,
        _tuning("Over variables. With no method option set, it is blend."),
    ] = None,
    combination: Annotated[Literal["max", "sum"] | None, _tuning("Over sub-classes.")] = None,
    ranks: Annotated[bool | None, _tuning("Even out skewed variables.")] = None,
    rotated: Annotated[bool | None, _tuning("Turn each sub-class to its own axes.")] = None,
    seed: opt.Seed = 0,
    _help: Annotated[
        bool, typer.Option("--help", is_eager=True, callback=_show_help, help="Show this message and exit.")
    ] = False,
) -> None:
    """Train a model from a table with a row for each sample."""
    import msgspec

    from models.assay import training
    from models.assay.model import Method
    from models.documents import content_name, encode_document, write_durably

    check_output(output, table)
    # Each field of Method is an option of the same name.
    fixed = {name: context.params[name] for name in Method.__struct_fields__ if context.params[name] is not None}
    model = training.train(_read(table, grade, id_column, group, ignore, sheet), fixed, seed)
    write_durably(output, text := encode_document(model))
    print(f"Wrote {output}: model {content_name(text)}, for {', '.join(model.grades)}.")
    print_table([], msgspec.structs.asdict(model.method).items())


def evaluate(
    table: Path,
    grade: GradeColumn,
    id_column: IdColumn = None,
    group: GroupColumn = None,
    ignore: Ignored = None,
    sheet: Sheet = None,
    repeats: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    report: opt.Report = None,
    seed: opt.Seed = 0,
) -> None:
    """Compare the kernel and histogram variants. They train on 40 % of the rows, and are tested on the rest."""
    from models.assay import evaluation, training

    if report:
        from edge.reports.assay import assay_page

        check_output(report, table)
    samples = _read(table, grade, id_column, group, ignore, sheet)
    comparisons = evaluation.compare(samples, repeats, seed, progress)
    groups = len(set(samples.groups))
    note = f"Mean ± standard deviation over {repeats} splits of {groups} groups, with 40 % for training."
    print(note)
    print_table(evaluation.SUMMARY_HEADER, [comparison.summary() for comparison in comparisons])
    print_table([], [[remark] for remark in evaluation.remarks(samples)])
    if report:
        models = [training.train(samples, {"variant": variant}, seed) for variant in evaluation.VARIANTS]
        report.write_text(assay_page(f"Evaluation of {table}", note, samples, comparisons, models), "utf-8")
        say(f"Wrote {report}.")
