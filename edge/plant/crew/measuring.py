"""A block's ID, size and scan, as the crew gives them. Refusals are in the crew's language."""

import shutil
import threading
from collections.abc import Sequence
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO

from edge.protocol.specimen_ids import composed
from edge.reports.language import _
from models.errors import InputError
from models.files.scans import block, read_scan
from models.files.scans.reading import SCAN_SUFFIXES
from models.impact.sizes import SMALLEST_BLOCK_MM, NotASizeError, UnclearSizeError, read_size
from models.physics.shape import Shape, SizeMm

LONGEST_ID = 128
MAX_UPLOAD_MB = 100
_SCANNING = threading.Lock()  # a scan takes seconds and much memory, and the page has few threads


def typed_id(text: str) -> str:
    specimen = composed(text.strip())
    if not (0 < len(specimen) <= LONGEST_ID and specimen.isprintable()):
        raise InputError(_("Type or scan the block's ID, of up to {count} characters.", count=LONGEST_ID))
    return specimen


def taped_size(sides: Sequence[str], unit: str) -> SizeMm | None:
    """The size from a length, a width and a height, in `unit` unless they name their own. None if all are blank."""
    if not any(map(str.strip, sides)):
        return None
    try:
        return read_size(sides, [unit] * len(sides), smallest_mm=SMALLEST_BLOCK_MM)
    except NotASizeError:
        problem = _("Give the length, the width and the height, each as a number such as {side}.", side=148.5)
    except UnclearSizeError as error:
        problem = _("{side} could be thousands or decimals. Write thousands with no mark.", side=error.side)
    except InputError:
        problem = _("No block has that size. Check the numbers, and the unit.")
    raise InputError(problem)


def scanned_shape(file_name: str, content: IO[bytes], size_mm: SizeMm | None) -> Shape:
    if (suffix := PurePath(file_name).suffix.lower()) not in SCAN_SUFFIXES:
        raise InputError(_unreadable())
    if not _SCANNING.acquire(blocking=False):
        raise InputError(_("Another scan is being read. Attach this one again in a moment."))
    try:
        with TemporaryDirectory() as folder:
            with (path := Path(folder, f"scan{suffix}")).open("wb") as copy:
                shutil.copyfileobj(content, copy)
            return read_scan(path, size_mm)
    except InputError as error:
        raise InputError(_refusal(str(error.__cause__))) from error
    finally:
        _SCANNING.release()


def _refusal(cause: str) -> str:
    if "the tape says" in cause:
        return _("The scan and the tape disagree. Check that it is this block's scan, and tape the block again.")
    return {
        block.NO_BLOCK: _("The scan shows no block. Scan the top and the four sides again."),
        block.LACKS_SIDE: _("The scan lacks a side. Scan all round the block, down to its lower edges."),
        block.SEVERAL: _("The scan shows more than one block. Crop it, or give the taped size too."),
    }.get(cause, _unreadable())


def _unreadable() -> str:
    return _("The scan cannot be read. Export it again, as PLY, OBJ, STL or GLB.")
