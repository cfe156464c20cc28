"""Makes a release: numbers it, repeats every revocation in it, and notes it in the key's ledger."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from edge.protocol.messages import check_station_name
from edge.releases.keys import load_private
from edge.releases.ledger import Ledger, ledgers_beside, read_ledger, write_ledger
from edge.releases.release import Contents, contents_for, sign
from edge.runtime.locking import locked
from models.documents import write_durably
from models.errors import InputError
from models.impact.grader import Grader


def write_release(
    grader: Grader,
    key_path: Path,
    output: Path,
    number: int | None,
    stations: Sequence[str] = (),
    revoke: Sequence[str] = (),
    above: int = 0,
) -> Contents:
    """Sign a release of the model and write it to `output`. With no `number`, it takes the next one `above`."""
    key = load_private(key_path)
    with locked(key_path.parent, "`sign` or `rollback`"):
        ledgers, used = ledgers_beside(key_path), read_ledger(key_path).releases
        next_number = 1 + max([above, *(each for ledger in ledgers for each in ledger.releases)])
        revokes = sorted({*revoke, *(name for ledger in ledgers for name in ledger.models)})
        contents = contents_for(grader, number or next_number, list(map(check_station_name, stations)), revokes)
        text = sign(contents, key)
        sha256 = hashlib.sha256(text).hexdigest()
        if used.get(contents.number, sha256) != sha256:
            raise InputError(f"Another release has version {number}. Leave out --version, and it gets {next_number}.")
        # The ledger goes first: a crash may waste a number, but cannot give one out twice.
        write_ledger(key_path, Ledger(models=revokes, releases=used | {contents.number: sha256}))
        write_durably(output, text)
    return contents
