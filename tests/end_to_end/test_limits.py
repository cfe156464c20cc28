"""Small files that would grow without bound, given to the real command with 2 GiB of address space."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest
import scipy.io
import soundfile
from xlsxwriter import Workbook

from models.errors import InputError
from models.files import spreadsheets
from models.files.recordings import Hints, read_recording
from models.files.tables import read_table

ROWS = [["ID", "Fe2O3", "Grade"], ["a", 0.5, "good"], ["b", 0, "poor"]]
LAST_ROW, LAST_COLUMN = 2**20 - 1, 2**14 - 1


def xlsx(path, *stray):
    with Workbook(path) as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet()
        for place, row in enumerate(ROWS):
            sheet.write_row(place + 2, 1, row)
        sheet.write(*stray, "x")


def ods(path, rows, columns):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="float" office:value="1"/>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<table:table table:name="s"><table:table-row table:number-rows-repeated="{rows}">{cell}'
            "</table:table-row></table:table>",
        )


def silent_flac(path):
    with soundfile.SoundFile(path, "w", 48000, 8) as file:
        for _ in range(7):
            file.write(np.zeros((10**6, 8), np.int16))


def text(make):
    return lambda path: path.write_text(make())


def header(columns):
    return "Grade," + ",".join(f"c{place}" for place in range(columns)) + "\n"


def aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "? [*a40]\n: 1"


TOO_MUCH = {
    "corner.xlsx": (lambda path: xlsx(path, LAST_ROW, LAST_COLUMN), "reaches to cell XFD1048576"),
    "repeats.ods": (lambda path: ods(path, 90_000, 1000), "too large to read"),
    "header.table.csv": (text(lambda: header(30_000) + "good,1\n" * 9), "30,001 columns"),
    "padded.table.csv": (text(lambda: header(16_000) + "g\n" * 50_000), "header of 16,001 columns"),
    "lines.table.csv": (text(lambda: header(1) + "g\n" * 2**21), "lines, and the limit"),
    "narrow.npz": (lambda path: np.savez_compressed(path, x=np.zeros(51 * 10**6, np.int8)), "50,000,000 samples"),
    "narrow.mat": (
        lambda path: scipy.io.savemat(path, {"x": np.zeros(51 * 10**6, np.int8)}, do_compression=True),
        "50,000,000 samples",
    ),
    "silent.flac": (silent_flac, "50,000,000 samples"),
    "wide.csv": (text(lambda: ("0.5," * 50_000 + "\n") * 3), "50000 channels"),
    "one line.csv": (text(lambda: "1," * 10**6), "a line of over"),
    "long.csv": (text(lambda: "1\n" * (10**7 + 1)), "10,000,000 lines"),
    "long.lvm": (text(lambda: "1\t" * (10**7 + 1)), "10,000,000 cells"),
    "deep.yaml": (text(lambda: "[" * 100_000), "nested too deeply"),
    "circular.yaml": (text(lambda: "station: &a [*a]"), "nested too deeply"),
    "aliases.yaml": (text(aliases), "aliases are written out"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_file_past_the_limits_is_refused_with_its_cause(tmp_path, name):
    path, (write, message) = tmp_path / name, TOO_MUCH[name]
    write(path)
    if name.endswith(".yaml"):
        command = ["run", path]
    elif name.endswith((".xlsx", ".ods", ".table.csv")):
        command = ["assay", "train", path, "--grade", "Grade", "-o", tmp_path / "model.json"]
    else:
        command = ["inspect", path]
    done = subprocess.run(
        ["prlimit", f"--as={2**31}", sys.executable, "-m", "edge.cli", *command], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(("stray", "lines"), [((LAST_ROW, 1), [4, 5, 2**20]), ((3, LAST_COLUMN), [4, 5])])
def test_a_stray_cell_in_the_last_row_or_column_does_no_harm(tmp_path, stray, lines):
    xlsx(tmp_path / "lab.xlsx", *stray)
    table = read_table(tmp_path / "lab.xlsx", ["Grade"])
    assert (table.column("Fe2O3")[:2], table.lines) == (["0.5", "0"], lines)


def test_a_spreadsheet_that_unpacks_to_too_much_is_not_opened(tmp_path, monkeypatch):
    xlsx(tmp_path / "lab.xlsx", 0, 0)
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", (tmp_path / "lab.xlsx").stat().st_size)
    with pytest.raises(InputError, match="unpacks to over"):
        read_table(tmp_path / "lab.xlsx", ["Grade"])


def test_a_matlab_struct_is_not_unpacked(tmp_path):
    path = tmp_path / "hit.mat"
    scipy.io.savemat(path, {"x": [1.0, -1.0, 0.5], "fs": 8000, "notes": {"long": np.ones(1000)}})
    path.write_bytes(path.read_bytes()[:-4000])  # reading the struct would now fail
    assert read_recording(path, Hints()).whole.samples.tolist() == [[1, -1, 0.5]]
