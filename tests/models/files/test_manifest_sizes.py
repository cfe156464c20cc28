import pytest

from models.errors import InputError
from models.files.manifest import read_manifest


def read(folder, *rows, columns="Length mm;width_mm;HEIGHT_MM"):
    for number in range(len(rows)):
        (folder / f"{number}.wav").touch()
    lines = [f"file;specimen;{columns}", *(f"{number}.wav;{row}" for number, row in enumerate(rows))]
    (folder / "manifest.csv").write_text("\n".join(lines))
    return [specimen.size_mm for specimen in read_manifest(folder / "manifest.csv")]


def test_a_size_may_be_on_any_of_a_specimens_rows_and_in_any_spelling(tmp_path):
    rows = "a;;;", "a;2750,5;1480;1320", "a;2750.50;1.48e+03;1320.0", "a;;;", "b;;;"
    assert read(tmp_path, *rows) == [(2750.5, 1480, 1320), None]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("a;2750;1320;1480", "earlier rows"),
        ("c;2750;;1320", "width_mm is blank"),
        ("c;2,75;1,48;1,32", "metres"),
        ("c;275;148;132", "in cm or metres"),
        ("c;2,750;400;400", "thousands or decimals"),
        ("c;2,75 m;1,48;1,32", "cannot be"),
        ("c;2750;n/a;1320", "not a size"),
    ],
)
def test_a_doubtful_size_is_refused_by_its_line(tmp_path, row, problem):
    with pytest.raises(InputError, match=f"line 4: .*{problem}"):
        read(tmp_path, "a;2750;1480;1320", "b;2400;1500;1100", row)


def test_a_missing_column_is_named(tmp_path):
    with pytest.raises(InputError, match="Add height_mm"):
        read(tmp_path, "a;2750;1480", columns="length_mm;width_mm")


@pytest.mark.parametrize(
    ("columns", "row"),
    [
        ("length_mm;width_mm;height_mm", "a;2,440.0;148 cm;1,32 m"),
        ("Length (cm);width_m;Height in mm", "a;244;1,480;1.320"),
        ("length;width;height", "a;2440 mm;148 cm;1.32 m"),
    ],
)
def test_units_may_be_in_the_headers_or_the_cells(tmp_path, columns, row):
    assert read(tmp_path, row, columns=columns) == [(2440, 1480, 1320)]


def test_the_column_settles_a_mark(tmp_path):
    assert read(tmp_path, "a;2,750;400;400", "b;2400.5;400;400")[0] == (2750, 400, 400)


def test_lengths_with_no_unit_are_not_a_size(tmp_path):
    assert read(tmp_path, "a;244;148;132", columns="length;width;height") == [None]
