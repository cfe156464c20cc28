"""Writes the store's hits and findings as a set to train on."""

from collections.abc import Collection
from pathlib import Path

from edge.plant.block_view import block_view, read_saws
from edge.plant.store.blocks import block_finder
from edge.plant.store.intake import ask_again
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.reports.export import Records, export


def export_store(store: Store, folder: Path, sources: Collection[str], station: str | None) -> str:
    """Write the manifest and the table of results, and return a summary for the user."""
    block_of, saws, vocabulary = block_finder(store), read_saws(store.folder), Vocabulary(store)
    records = Records(
        store.results_by_specimen,
        store.hit,
        store.damaged,
        lambda tests: (finding := store.label_of(tests)) and vocabulary.spelt(finding),
        lambda tests: block_of(tests[0]).standing.state,
        lambda tests: block_view(block_of(tests[0]), saws).cells(),
    )
    summary = export(records, folder, sources, station)
    ask_again(store)
    return summary
