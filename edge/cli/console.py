"""What the commands share: progress bars, tables, JSON output, logging and stop signals."""

import logging
import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stderr
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from edge.cli.terminal import PrintableStream, printable
from models.errors import InputError

GAP = "  "  # between a table's columns
LINES_AT_ONCE, REMEMBERED_CELLS = 1000, 2**14


def say(message: str) -> None:
    """Print a remark on standard error, so that standard output holds only the answer."""
    print(message, file=sys.stderr)


def progress(items: Sequence[Any], doing: str) -> Iterable[Any]:
    if not sys.stderr.isatty():
        say(f"{doing} ({len(items)})")
        return items
    return _with_bar(items, doing)


def _with_bar(items: Sequence[Any], doing: str) -> Iterator[Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # The bar needs control codes, so it gets the raw stream. It replaces sys.stderr, which is then made printable.
    bar = Progress(console=Console(file=sys.__stderr__), redirect_stdout=False)
    with bar, redirect_stderr(PrintableStream(sys.stderr)):
        yield from bar.track(items, description=escape(printable(doing)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. On a terminal that is too narrow for them, cells are folded."""
    from rich.cells import cell_len, set_cell_size

    # Most cells recur, so each is worked on once, and its copies share their memory.
    one_line, padded = lru_cache(REMEMBERED_CELLS)(_one_line), lru_cache(REMEMBERED_CELLS)(set_cell_size)
    lines = [
        tuple(["" if cell is None else one_line(str(cell)) for cell in row])
        for row in chain([header] if header else [], rows)
    ]
    widths = [
        max(map(cell_len, {line[place] for line in lines if place < len(line)}))
        for place in range(max(map(len, lines), default=0))
    ]
    texts: Iterable[str] = (GAP.join(map(padded, line, widths)) for line in lines)
    if sys.stdout.isatty() and sum(widths) + len(GAP) * (len(widths) - 1) > shutil.get_terminal_size().columns:
        texts = _folded(lines)
    _print_lines(map(str.rstrip, texts))


def _print_lines(lines: Iterator[str]) -> None:
    while some := list(islice(lines, LINES_AT_ONCE)):
        print("\n".join(some))


def _one_line(text: str) -> str:
    return " ".join(printable(text).expandtabs().splitlines())


def _folded(lines: list[tuple[str, ...]]) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table, console = Table(show_header=False, box=None, pad_edge=False), Console(color_system=None)
    for line in lines:
        table.add_row(*(Text(cell, overflow="fold") for cell in line))
    with console.capture() as capture:
        console.print(table)
    return capture.get().splitlines()


def rounded(rows: Iterable[Sequence[object]]) -> Iterator[list[object]]:
    return ([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)


def print_json(record: object) -> None:
    print_json_lines([record])


def print_json_lines(records: Iterable[object]) -> None:
    import msgspec

    _print_lines(msgspec.json.encode(record).decode() for record in records)
    sys.stdout.flush()


def check_output(path: Path, *inputs: Path) -> None:
    """Refuse an output that cannot be written or is also an input. Call it before the work begins."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    if any(path.resolve() == source.resolve() for source in inputs):
        raise InputError(f"{path} is also an input, and would be lost. Choose another name.")


def start_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    if "JOURNAL_STREAM" in os.environ:
        logging.root.handlers[0].setFormatter(_JournalFormatter())


def stop_signal() -> threading.Event:
    """An event that is set when the process is asked to stop."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


class _JournalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        priority = {logging.INFO: 6, logging.WARNING: 4}.get(record.levelno, 3)  # as syslog numbers them
        return f"<{priority}>{super().format(record)}"
