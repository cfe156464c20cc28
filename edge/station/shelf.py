"""Every model that the station has used, kept under its name so that a result can always be recomputed."""

from pathlib import Path

from models.documents import write_durably
from models.impact.grader import Grader


class Shelf:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "models"
        self._folder.mkdir(exist_ok=True)

    def keep(self, grader: Grader) -> None:
        if self.text(grader.name) != grader.text:
            write_durably(self._folder / f"{grader.name}.json", grader.text)

    def text(self, name: str) -> bytes | None:
        path = self._folder / f"{name}.json"
        return path.read_bytes() if path.exists() else None
