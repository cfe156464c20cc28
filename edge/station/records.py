"""A station's own journal, for export. The station may be running."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from edge.database import read_database
from edge.export import Records
from edge.messages import Result
from edge.raw_hits import RawHit
from edge.station.journal import FILE_NAME, read_raw_hit


def journal_records(state_dir: Path) -> Records:
    database = read_database(state_dir / FILE_NAME)

    def results() -> Iterator[Result]:
        rows = database.execute("SELECT body FROM results ORDER BY specimen, number")
        return (msgspec.json.decode(body, type=Result) for (body,) in rows)

    def raw_hit(_station: str, hit_id: str) -> RawHit | None:
        body = read_raw_hit(database, hit_id)
        return RawHit.decode(body) if body else None

    return Records(results, raw_hit)
