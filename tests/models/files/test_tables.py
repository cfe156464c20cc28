import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.assay.samples import read_training_samples
from models.errors import InputError
from models.files.limits import MAX_TABLE_BYTES
from models.files.manifest import read_manifest
from models.files.numbers import NumberReader
from models.files.table_writer import write_table
from models.files.tables import read_table

CLEAN = "ID,Fe2O3,LOI,Grade\n007,0.5,12.25,très bon\n8,1.25,11,poor\n"
SAVED = {
    "clean": CLEAN.encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "accents apart": CLEAN.replace("è", "e\u0300").encode(),
    "windows": CLEAN.encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode(),
    "titles and gaps": ("Lab report, week 3\n\n" + CLEAN.replace("\n", ",,\n,,,\n")).encode(),
    "units": CLEAN.replace("Grade\n", "Grade\n,%,%,\n").encode(),
    "other names and order": " grade , loi,Fe₂O₃ ,id\ntrès bon,12.25 %,0.5,007\npoor, 11,1.25,8".encode(),
}


def contents(path):
    samples = read_training_samples(path, "Grade")
    return samples.ids, samples.values.tolist(), samples.grades


@pytest.mark.parametrize("form", [*SAVED, "xlsx"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    path = tmp_path / ("lab.xlsx" if form == "xlsx" else "lab.csv")
    if form == "xlsx":
        write_table(
            path,
            ["Report"],
            [[], ["ID", "Fe2O3", "LOI", "Grade"], ["007", 0.5, 12.25, "très bon"], [8, 1.25, 11, "poor"]],
        )
    else:
        path.write_bytes(SAVED[form])
    assert contents(path) == (["007", "8"], [[0.5, 12.25], [1.25, 11]], ["très bon", "poor"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("ID,Fe2O3,Grade\n", "no rows"),
        (CLEAN.replace("Grade", "Grades"), "no column 'Grade'.*Did you mean 'Grades'"),
        (CLEAN.replace("0.5", "0,5"), "line 2: 5 cells under a header of 4"),
        (CLEAN.replace("12.25", '"1,225"'), "line 2.*'1,225'.*decimals or thousands"),
        (CLEAN + "9,O.5,3,poor\n10,1,1,poor", "line 4.*'O.5' is not a number"),
        (CLEAN.replace("LOI", "fe2o3"), "2 columns named"),
        (CLEAN.replace("007", '"007'), "Check its quotes"),
        (CLEAN + "9,1,3,Poor", "both 'poor' and 'Poor'"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, text, message):
    (tmp_path / "lab.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        contents(tmp_path / "lab.csv")


def test_an_oversized_table_is_refused(tmp_path):
    with (tmp_path / "lab.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        contents(tmp_path / "lab.csv")


@pytest.mark.parametrize(
    ("cell", "beside", "value"),
    [
        ("1,234", "0,5", 1.234),
        ("1.234", "7", 1.234),
        ("1.234,5", "1", 1234.5),
        ("1 234", "1", 1234),
        ("−2e-3", "1", -0.002),
        ("< 0,02", "1", 0.01),
    ],
)
def test_numbers(cell, beside, value):
    assert NumberReader([cell, beside]).read(cell)[0] == value
    assert math.isnan(NumberReader([]).read("n/a")[0])


@given(
    st.lists(st.text("=+-@';\"\t, 07aé", min_size=1).filter(lambda text: text == text.strip()), min_size=1, max_size=4)
)
def test_written_text_comes_back_as_it_was_and_never_starts_a_formula(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(path, ["name", "number"], [[cell, -1] for cell in cells])
    assert read_table(path, ["name", "number"]).column("name") == cells
    assert not any(line[1] in "=+-@" for line in path.read_text().splitlines())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,1,sound\nb.wav,1,crack", "line 3: the label is 'crack', but 'sound'"),
        ("a.wav,1,sound\n./a.wav,2,sound", "line 3.*already listed"),
        ("c.wav,1,sound", "line 2: there is no file"),
        ("a.wav,,sound", "line 2: the specimen is blank"),
    ],
)
def test_a_manifest_that_could_put_a_hit_on_the_wrong_block_is_refused(tmp_path, rows, message):
    (tmp_path / "a.wav").touch()
    (tmp_path / "b.wav").touch()
    (tmp_path / "manifest.csv").write_text(f"file,specimen,label\n{rows}")
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "manifest.csv")
