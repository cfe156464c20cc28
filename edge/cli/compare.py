"""tapstone model compare"""

from pathlib import Path

from edge.cli import options as opt
from edge.cli.console import print_table, progress
from edge.cli.model import load_grader


def compare(
    old: Path, new: Path, manifest: Path, sample_rate: opt.SampleRate = None, variable: opt.Variables = None
) -> None:
    """List the specimens whose verdict would change. Known defects that the new model passes come first."""
    from models.files.manifest import read_manifest
    from models.training.comparison import KINDS, compare

    specimens = read_manifest(manifest, opt.hints(None, sample_rate, variable))
    found = compare(load_grader(old), load_grader(new), progress(specimens, "Grading"))
    for kind in KINDS:
        print(f"{kind}: {sum(change.kind == kind for change in found)}")
    print(f"Specimens: {len(specimens)}\n")
    if found:
        rows = [
            (each.specimen, each.label, each.old.verdict, each.new.verdict, each.kind, each.new.reason)
            for each in found
        ]
        print_table(["specimen", "label", "old", "new", "kind", "new reason"], rows)
