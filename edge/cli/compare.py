"""tapstone model compare"""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from edge.cli import options as opt
from edge.cli.console import print_table, progress
from edge.cli.model import load_grader
from edge.cli.plant import STORE, StoreFolder
from edge.cli.quality import OneSource
from models.errors import InputError


def compare(
    old: Path,
    new: Path,
    manifest: Annotated[Path | None, typer.Argument(help="Without one, the store's blocks are used.")] = None,
    store: StoreFolder = STORE,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The store's first day, such as 1 Jan 2027.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The store's last day.")] = None,
    source: OneSource = "live",
    sample_rate: opt.SampleRate = None,
    variable: opt.Variables = None,
    channels: opt.Channels = None,
) -> None:
    """List the specimens whose verdict would change. Known defects that the new model passes come first."""
    from edge.plant.store.outcomes import blocks_between
    from edge.plant.store.store import Store
    from edge.plant.stored_specimens import stored_cases
    from models.files.dates import read_day
    from models.files.manifest import read_manifest
    from models.training.comparison import KINDS, Case, compare

    if manifest and (first or last):
        raise InputError("--from and --to choose blocks in the store. Give them or a manifest, not both.")
    before, after = load_grader(old), load_grader(new)
    cases: Iterable[Case]
    if manifest:
        specimens = read_manifest(manifest, opt.hints(None, sample_rate, variable, channels))
        picks = before.model.training.pick, after.model.training.pick
        wanted, cases = len(specimens), (Case.of(each, *picks) for each in progress(specimens, "Grading"))
    else:
        days = read_day(first) if first else date.min, read_day(last) if last else date.max
        numbers = blocks_between(opened := Store.for_reading(store), source, *days)
        wanted, cases = len(numbers), stored_cases(opened, progress(numbers, "Grading"), after.model.sound_label)
    found, compared = compare(before, after, cases)
    if not compared:
        raise InputError(f"{store} has no {source} block with its hits on those days. Check --from, --to and --source.")
    for kind in KINDS:
        print(f"{kind}: {sum(change.kind == kind for change in found)}")
    if compared < wanted:
        print(f"Left out, since their hits are not in the store: {wanted - compared}")
    print(f"Specimens: {compared}\n")
    if found:
        rows = [
            (each.specimen, each.label, each.old.verdict, each.new.verdict, each.kind, each.new.reason)
            for each in found
        ]
        print_table(["specimen", "label", "old", "new", "kind", "new reason"], rows)
