"""Reads recordings into hits."""

from dataclasses import replace
from pathlib import Path

from models.files.sound import read_sound
from models.impact.hit import Hit


def read_hits(path: Path, hammer_channel: int | None) -> list[Hit]:
    return [replace(read_sound(path), hammer_channel=hammer_channel)]
