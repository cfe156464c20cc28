"""Each table that the page takes reads the same, however a spreadsheet saved it."""

import csv
import random
import zipfile
from datetime import date

import msgspec
import pytest
import xlsxwriter
import xlwt

from edge.plant.sheet_mapping import SheetMapping
from edge.plant.sheet_rows import headers_of, read_rows
from edge.plant.work_list.sheet import Choices, read_sheet
from models.assay.contract import Contract
from models.assay.limits import Limits
from models.assay.samples import read_samples
from models.assay.stock import read_stock
from models.errors import InputError
from models.files.dates import read_day, read_month

DAYS = [date(2027, 1, 2), date(2027, 1, 13), date(2027, 2, 1)]
NUMBERED_IDS = {"007": (7, "000"), "012": (12, "000"), "B-03": (3, '"B-"00')}
CONTRACT = Contract(None, msgspec.convert({"grades": {"top": {"Fe2O3": {"max": 0.7}}}}, Limits))


def work_list(path):
    sheet = read_sheet(path, Choices())
    fields = "specimen", "stone", "order", "weight_kg", "size_mm"
    return [tuple(getattr(row.listing, name) for name in fields) for row in sheet.rows] + sheet.problems


def findings(path):
    assert headers_of(path) == TABLES[findings][0]
    return [(row.specimen, row.word, row.sawn, *row.crack) for row in read_rows(path, SheetMapping())[0] if row.word]


def lab(path):
    found, _ = read_samples(path, CONTRACT.variables, every_column=True, limits=CONTRACT.limits)
    return list(zip(found.ids, found.lots, found.days, found.tonnes, *found.values.T, strict=True))


def stock(path):
    return [(it.lot.name, it.tonnes, it.cost, it.lot.values["Fe2O3"]) for it in read_stock(path, CONTRACT, "top").piles]


# The first two rows share their second cell, which a spreadsheet merges.
TABLES = {
    work_list: [
        ["Block", "Stone", "Order", "Weight", "Length", "Width", "Height"],
        ["007", "Añil", "P7", 13200, 2600, 1500, 1250],
        ["012", "Añil", "P7", 9850.5, 2440, 980, 1320],
        ["B-03", "Gris; fino", "P8", 11000, 2750, 1480, 990],
    ],
    findings: [
        ["specimen", "label", "sawn", "along_length_mm", "Along width (m)", "along_height_cm"],
        ["007", "cañón", DAYS[0], 1885, 1.25, 40],
        ["012", "cañón", DAYS[1], 900, 0.5, 101.5],
        ["B-03", "crack", DAYS[2], 1200, 1, 7],
    ],
    lab: [
        ["Sample", "Lot", "Date", "Tonnes", "Fe2O3", "Al2O3"],
        ["007", "Añil-1", DAYS[0], 1250, 0.45, 36.5],
        ["012", "Añil-1", DAYS[1], 980.5, 0.625, 37.125],
        ["S-3", "L-2", DAYS[2], 2400, 1.125, 35],
    ],
    stock: [
        ["Lot", "Cost", "Tonnes", "Fe2O3"],
        ["007", 1100, 1250, 0.45],
        ["012", 1100, 980.5, 0.625],
        ["Añil-1", 80, 2400, 1.125],
    ],
}
EXPECTED = {
    work_list: [(*row[:4], tuple(row[4:])) for row in TABLES[work_list][1:]],
    findings: [(*row[:4], 1000 * row[4], 10 * row[5]) for row in TABLES[findings][1:]],
    lab: list(map(tuple, TABLES[lab][1:])),
    stock: [(lot, tonnes, cost, iron) for lot, cost, tonnes, iron in TABLES[stock][1:]],
}


def save_text(path, rows, rng):
    marks = str.maketrans(",.", rng.choice([",.", ".,", " ,", "\xa0,", "'."]))
    number_form = rng.choice(["g", ",g", ",.3f", ".3f", ".6E"])
    date_form = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y 00:00", "%d.%m.%Y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"])
    id_form, separator = rng.choice(["{}", "'{}", '="{}"']), rng.choice(",;\t|")

    def shown(cell):
        if isinstance(cell, str):
            return id_form.format(cell) if cell.isdigit() else cell
        return format(cell, date_form) if isinstance(cell, date) else format(cell, number_form).translate(marks)

    header, *body = ([*map(shown, row)] for row in rows)
    rows = [*rng.choice([[], [["Cantera Sur, enero"], []]]), header, rng.choice([[], ["", "", "", "-"]]), *body, [], []]
    width, margin = len(rows[-3]) + rng.choice([0, 3]), [""] * rng.choice([0, 1])
    with path.open("w", encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]), newline="") as file:
        file.write(rng.choice(["", f"sep={separator}\r\n"]))
        quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\r\n", "\n", "\r"])
        quoting = csv.QUOTE_MINIMAL if id_form == "'{}" else quoting  # in quotes, an apostrophe is text
        writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=ending)
        writer.writerows(margin + row + [""] * (width - len(row)) for row in rows)


def formatted_cells(rows):
    """Each cell's row, column, value and number format, under a title and beside a margin."""
    yield 0, 1, "Cantera Sur, enero", "@"
    for line, row in enumerate(rows, start=2):
        for place, cell in enumerate(row, start=1):
            if isinstance(cell, str):
                value, form = NUMBERED_IDS.get(cell, (cell, "@"))
                yield line, place, value, form
            else:
                yield line, place, cell, "d mmm yy" if isinstance(cell, date) else "#,##0.0"


def save_xlsx(path, rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.merge_range(3, 2, 4, 2, "")
        for line, place, value, form in formatted_cells(rows):
            if (line, place) != (4, 2):
                sheet.write(line, place, value, book.add_format({"num_format": form}))
        book.add_worksheet()


def save_xls(path, rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Hoja1")
    for line, place, value, form in formatted_cells(rows):
        if (line, place) != (4, 2):
            last = line + ((line, place) == (3, 2))
            sheet.write_merge(line, last, place, place, value, xlwt.easyxf(num_format_str=form))
    book.save(path)


def save_ods(path, rows):
    lines = [""] * (len(rows) + 2)
    for line, place, value, form in formatted_cells(rows):
        kind = {"@": "string", "d mmm yy": "date"}.get(form, "float")
        stated = {"date": f' office:date-value="{value}"', "float": f' office:value="{value}"'}.get(kind, "")
        stated += ' table:number-rows-spanned="2"' * ((line, place) == (3, 2))
        text = f"<text:p>{rows[line - 2][place - 1] if line else value}</text:p>"
        cell = f'<table:table-cell office:value-type="{kind}"{stated}>{text}</table:table-cell>'
        lines[line] += "<table:covered-table-cell/>" if (line, place) == (4, 2) else cell
    body = "".join(f"<table:table-row><table:table-cell/>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="Hoja1">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize("read", TABLES)
def test_text_reads_the_same_in_any_locale_and_encoding(tmp_path, read):
    for seed in range(60):
        save_text(path := tmp_path / f"{seed}.csv", TABLES[read], random.Random(seed))
        assert read(path) == EXPECTED[read], path.read_bytes()


@pytest.mark.parametrize("read", TABLES)
@pytest.mark.parametrize(("suffix", "save"), [("xlsx", save_xlsx), ("xls", save_xls), ("ods", save_ods)])
def test_a_spreadsheet_with_formats_and_merged_cells_reads_the_same(tmp_path, read, suffix, save):
    save(path := tmp_path / f"table.{suffix}", TABLES[read])
    assert read(path) == EXPECTED[read]


def test_a_command_takes_a_day_or_a_month_as_it_is_typed():
    assert set(map(read_day, ["2027-01-13", "13 Jan 2027", "13/1/2027", "13 de enero de 2027"])) == {DAYS[1]}
    assert set(map(read_month, ["2027-02", "Feb 2027", "2/2027", "febrero de 2027"])) == {"2027-02"}
    with pytest.raises(InputError, match="02 January 2027 or 01 February 2027"):
        read_day("2/1/2027")
