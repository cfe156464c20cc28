"""Units, lots, dates and tonnes, as labs write them."""

from datetime import date
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
import xlwt
from xlsxwriter import Workbook

from edge.reports.assay_table import with_lab_columns
from models.assay.limits import Limit, Limits, Property
from models.assay.lots import current_rows
from models.assay.samples import read_samples, read_training_samples
from models.errors import InputError
from models.files.dates import AmbiguousDatesError, DateError, read_days
from tests.support.processes import tapstone

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture
def read(tmp_path):
    def read(text, variables=("Fe2O3",), **options):
        (tmp_path / "lab.csv").write_text(text, "utf-8")
        return read_samples(tmp_path / "lab.csv", list(variables), **options)[0]

    return read


@pytest.mark.parametrize("name", ["Fe2O3 (%)", "Fe2O3 %", "Fe2O3, wt%", "Fe2O3_pct", "Fe₂O₃ [% m/m]", "%Fe2O3"])
def test_a_name_finds_its_column_with_or_without_a_unit(read, name):
    assert read(f"Sample;{name}\nA;0,4\n").values == read("Sample,Fe2O3\nA,0.4\n", [name]).values == 0.4


@pytest.mark.parametrize(
    ("wanted", "given"),
    [("Fe2O3", "Fe2O3 (error)"), ("Under 2 µm", "Under 2 mm"), ("Brightness (ISO)", "Brightness (GE)")],
)
def test_another_measurement_is_not_taken_for_it(read, wanted, given):
    with pytest.raises(InputError, match=r"no column|cannot be turned"):
        read(f"Sample,{given}\nA,4\n", [wanted])


@pytest.mark.parametrize("header", ["Sample,Fe2O3 (ppm)", "Sample,Fe2O3\nUnit,mg/kg"])
def test_ppm_are_converted_to_a_stated_unit_and_otherwise_refused(read, header):
    text, limits = f"{header}\nA,6000\nB,<100\n", Limits({}, properties={"Fe2O3": Property("%")})
    for samples in (read(text, ["Fe2O3 (%)"]), read(text, limits=limits)):
        assert samples.bounds[:, :, 0].tolist() == [[0.6, 0], [0.6, 0.01]]
    with pytest.raises(InputError, match="properties"):
        read(text)


def test_a_trace_element_in_ppm_needs_a_stated_unit_only_where_it_could_pass_wrongly(read):
    assert read("Sample,Ca (ppm)\nA,40\n", ["Ca"], limits=Limits({"top": {"Ca": Limit(max=50)}})).values == 40
    with pytest.raises(InputError, match="properties"):
        read("Sample,Ca (ppm)\nA,40\n", ["Ca"], limits=Limits({"top": {"Ca": Limit(min=30)}}))


@pytest.mark.parametrize("variables", [["Fe2O3"], ["Fe2O3", "LOI"], []])
@pytest.mark.parametrize(
    "text",
    [
        "Report 7\nAnalyte;Unit;LOD;A1;A2\nLot;;;L1;L2\nFe2O3;%;0,01;0,4;1,4\nLOI;%;0,1;12;11\n",
        "Lote,L1,L2\nMuestra,A1,A2\nFe2O3 (%),0.4,1.4\nLOI,12,11\n",
        "No.,Ref,Lot #,Fe2O3,LOI\n1,A1,L1,0.4,12\n2,A2,L2,1.4,11\n",
        "Serial No,Ref,Lot/Batch,Fe2O3,LOI\n17,A1,L1,0.4,12\n18,A2,L2,1.4,11\n",
        "ID,Sample,N.º Lote,Fe2O3,LOI\n1,A1,L1,0.4,12\n2,A2,L2,1.4,11\n",
        "S.No;Field ID;Nº de lote;Fe2O3;LOI\n1;A1;L1;0,4;12\n2;A2;L2;1,4;11\n",
    ],
)
def test_ids_and_lots_are_found(read, text, variables):
    samples = read(text, variables, every_column=True)
    assert (samples.ids, samples.lots) == (["A1", "A2"], ["L1", "L2"])
    assert (samples.variables, samples.values.tolist()) == (["Fe2O3", "LOI"], [[0.4, 12], [1.4, 11]])


def test_a_title_gives_the_lot_and_date_unless_there_are_several(read):
    text = "Lot: L-7\nDate,13/01/2027\nSample,Fe2O3,LOI\nA,0.4,12\n"
    assert (read(text).lots, read(text).days) == (["L-7"], [date(2027, 1, 13)])
    samples = read(text + "Lot: L-8\nB,0.5,12\n")
    assert not any(samples.lots)
    assert "more than once" in samples.notes[0]


def write_merged(path):
    rows = [["Sample", "Lot", "Tonnes", "Fe2O3"], ["A", "L1", 30, 0.4], ["B", "", "", 0.5], ["C", "", "", 0.6]]
    if path.suffix == ".ods":
        span, text = (
            ' table:number-rows-spanned="2"',
            '<table:table-cell office:value-type="string"{}><text:p>{}</text:p></table:table-cell>',
        )
        body = "".join(
            "<table:table-row>"
            + "".join(
                text.format(span * (cell in ("L1", 30)), cell) if cell else "<table:covered-table-cell/>"
                for cell in row
            )
            + "</table:table-row>"
            for row in rows
        )
        with ZipFile(path, "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f'<office:document-content><table:table table:name="a">{body}</table:table></office:document-content>',
            )
        return
    book = xlwt.Workbook() if path.suffix == ".xls" else Workbook(path)
    sheet = book.add_sheet("a", cell_overwrite_ok=True) if path.suffix == ".xls" else book.add_worksheet()
    for (line, place), cell in np.ndenumerate(np.array(rows, object)):
        sheet.write(line + 2, place + 1, cell)
    for place, cell in ((2, "L1"), (3, 30)):
        sheet.write_merge(3, 4, place, place, cell) if path.suffix == ".xls" else sheet.merge_range(
            3, place, 4, place, cell
        )
    book.save(path) if path.suffix == ".xls" else book.close()


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_merged_lot_covers_its_rows_and_no_more_and_its_tonnes_count_once(tmp_path, kind):
    write_merged(path := tmp_path / f"lab.{kind}")
    samples, _ = read_samples(path, ["Fe2O3"])
    assert samples.lots == ["L1", "L1", ""]
    np.testing.assert_equal(samples.tonnes, [15, 15, np.nan])


def test_every_day_is_read_in_each_form():
    days = [date(2027, month, day) for month in range(1, 13) for day in (2, 28)]
    for form in [
        "%d/%m/%Y",
        "%m/%d/%y %H:%M",
        "%d.%m.%Y",
        "%Y-%m-%dT%H:%M:%S",
        "%d-%b-%y",
        "%B %d, %Y %I:%M %p",
        "%Y%m%d",
    ]:
        assert list(read_days(f"{day:{form}}" for day in days).values()) == days, form
    assert set(read_days(["1 ene 2027", "1 de enero de 2027", "1 ene. 2027 14:30", "46388"]).values()) == {
        date(2027, 1, 1)
    }


@pytest.mark.parametrize("cells", [["Jan 2027"], ["1 Jan"], ["31/02/2027"], ["week 3"], ["13/01/2027", "01/13/2027"]])
def test_no_date_is_made_up(cells):
    with pytest.raises(DateError):
        read_days(cells)


def test_dates_that_could_be_either_are_asked_about_only_if_needed(read):
    text = "Sample,Lot,Fecha de muestreo,Fe2O3\nA,L1,02/01/2027,0.4\nA,L1,01/02/2027,0.9\n"
    with pytest.raises(AmbiguousDatesError, match="--date-order") as caught:
        read(text)
    assert caught.value.example == "02/01/2027"
    assert read(text, needs_dates=False).days == [None, None]
    assert [current_rows(read(text, date_order=order))[0] for order in ("day-first", "month-first")] == [[1], [0]]


def test_stock_has_tonnes_and_no_cost_or_total_among_its_assays(read):
    stock = read(
        'Lot,Weight (kg),Cost (EUR/t),Fe2O3 %\nL1,"1,250",80,0.4\nL2,3 t,60,0.9\nTotal,4250,70,0.7\n',
        [],
        every_column=True,
    )
    assert (stock.ids, stock.tonnes.tolist(), stock.units) == (["L1", "L2"], [1.25, 3], {"Fe2O3": "%"})
    assert stock.variables == ["Fe2O3"]
    assert read("Sample,Weight (kg),Fe2O3\nA,2.5,0.4\n").tonnes is None
    with pytest.raises(InputError, match=r"line 2.*tonnes"):
        read("Lot,Tonnes,Fe2O3\nL1,-5,0.4\n")


def test_checks_keep_their_kind_line_batch_and_original(read):
    rows = ["S1,,L1,J1,0.4", "DUP S1,,L1,J1,0.41", "S1,Duplicate,L1,J1,0.4x", "BLK-2,,,J2,<0.01", "K7,CRM,,J2,0.8"]
    samples = read("\n".join(["Sample,Sample type,Lot,Batch,Fe2O3", *rows]))
    checks = samples.checks
    assert (checks.kinds, checks.originals) == (["duplicate", "duplicate", "blank", "standard"], ["S1", "S1", "", ""])
    assert (checks.lines, checks.batches) == ([3, 4, 5, 6], ["J1", "J1", "J2", "J2"])
    assert read("Sample,Batch,Fe2O3\nA,7,0.4\n").batch_column is None


def test_an_export_has_one_decimal_mark_and_the_labs_units(tmp_path):
    (path := tmp_path / "lab.csv").write_text(
        "Sample;Pit;Fe2O3 (ppm);LOI;MnO;Tonnes\n1,5;007;4000,5;12,5;<0,01;1.250\n"
    )
    samples, table = read_samples(path, ["Fe2O3 (%)"])
    assert list(with_lab_columns([], [[]], table, samples)[1]) == [["1,5", "007", 4000.5, 12.5, "<0.01", 1250]]


def test_the_example_trains_on_its_assays_alone():
    variables = set(read_training_samples(DOCS / "synthetic-kaolin.csv", "Grade").variables)
    assert {"Brightness", "Under 2 µm", "Fe2O3"} < variables
    assert not variables & {"Tonnes", "Lot", "Date", "Lab batch"}


def test_the_help_of_train_keeps_the_tuning_flags_apart():
    ordinary, tuning = tapstone("assay", "train", "--help").stdout.split("Tuning the method")
    assert all(flag in ordinary for flag in ("--grade", "--variant", "--seed"))
    assert all(flag in tuning and flag not in ordinary for flag in ("--norm", "--rotated"))
