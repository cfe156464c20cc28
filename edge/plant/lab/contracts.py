"""The limits and the model that the lab keeps in the store's folder."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.plant.store.store import Store
from edge.protocol.messages import utc_text
from models.assay.contract import Contract
from models.documents import write_durably
from models.errors import InputError

LIMITS, MODEL = "limits.yaml", "model.json"


def kept_file(store: Store, name: str) -> Path | None:
    return path if (path := store.folder / "lab" / name).exists() else None


def lab_contract(store: Store, customer: str | None = None) -> Contract | None:
    """None if the lab has set neither limits nor a model."""
    files = kept_file(store, MODEL), kept_file(store, LIMITS)
    return _read(*files, customer or None, *(path and path.read_bytes() for path in files)) if any(files) else None


@lru_cache(maxsize=16)
def _read(model: Path | None, limits: Path | None, customer: str | None, *_contents: bytes | None) -> Contract:
    """The files are read afresh each time, but parsed only when their contents change."""
    return Contract.read(model, limits, customer)


def keep(store: Store, name: str, content: bytes | None) -> None:
    """Put a file in force, or with no content remove it. The one before it is kept.

    Raises InputError, and changes nothing, unless the limits and the model can then be read together.
    """
    with TemporaryDirectory() as folder:
        files = {each: kept_file(store, each) for each in (MODEL, LIMITS)} | {name: None}
        if content is not None:
            files[name] = tried = Path(folder, name)
            tried.write_bytes(content)
        try:
            if any(files.values()):
                Contract.read(files[MODEL], files[LIMITS])
        except InputError as error:
            raise InputError(str(error).replace(f"{folder}/", "").replace(f"{store.folder}/lab/", "")) from error
    (earlier := store.folder / "lab" / "earlier").mkdir(parents=True, exist_ok=True)
    if old := kept_file(store, name):
        write_durably(earlier / f"{utc_text().replace(':', '')}-{name}", old.read_bytes())
    if content is not None:
        write_durably(earlier.parent / name, content)
    elif old:
        old.unlink()
