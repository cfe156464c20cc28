"""Finds the cells whose number format changes what they say: 0.019 shown as 1.9%, or 7 as 007 or B-007.

The library that reads the values gives neither their formats nor the merged cells of an ods file.
"""

import io
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from xml.parsers import expat
from zipfile import ZipFile

import xlrd

PERCENT = "%"
BUILT_IN = {"9": "0%", "10": "0.00%", "67": "t0%", "68": "t0.00%"}  # ECMA-376 part 1, 18.8.30
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_ID = re.compile(r"([A-Za-z]+[-/_]?|(?=0))([0-9]{2,20})")  # a whole number with letters or zeros before it
Formats = dict[tuple[int, int], str]  # by row and column, from 0: PERCENT, or an ID's form such as 000 or B-000
Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell and of its last
Tag = tuple[str, dict[str, str]]


def shown(value: float, number_format: str) -> str:
    """The number as text. It keeps the digits that the format would round away, and 7.0 reads as 7."""
    if number_format == PERCENT:
        return f"{100 * value:.15g}%"
    prefix = number_format.rstrip("0")
    return prefix + f"{value:.15g}".zfill(len(number_format) - len(prefix))


def read_formats(path: Path) -> dict[str, Formats]:
    """The formats that matter, by sheet."""
    if path.suffix.lower() == ".xls":
        return _of_xls(path)
    with ZipFile(path) as archive:
        members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

        def tags(name: str) -> Iterator[Tag]:
            return _tags(archive, members[name.lower()]) if name.lower() in members else iter([])

        if "content.xml" in members:
            return _of_ods(_tags(archive, members["content.xml"], with_ids=True))
        return _of_xlsx(tags)


@cache
def _meaning(code: str) -> str:
    """What matters of a format code, if anything. A percent sign in quotes is only text, and scales nothing."""
    bare, unquoted = _LITERALS.sub("", code), re.sub(r'["\\]', "", code)
    if "%" in bare:
        return PERCENT
    return unquoted if re.fullmatch("[-/]?00+", bare) and _ID.fullmatch(unquoted) else ""


def _tags(archive: ZipFile, member: str, with_ids: bool = False) -> Iterator[Tag]:
    """Each opening tag of an XML file, without its prefix, and with its attributes.

    `with_ids` adds a tag named `id` for each text such as 007, whose attribute is its `form`.
    """
    found: list[Tag] = []

    def note_id(text: str) -> None:
        if parts := _ID.fullmatch(text):
            found.append(("id", {"form": parts[1] + "0" * len(parts[2])}))

    parser = expat.ParserCreate()
    parser.buffer_text, parser.CharacterDataHandler = True, note_id if with_ids else None
    parser.StartElementHandler = lambda name, attributes: found.append((name.rpartition(":")[2], attributes))
    with archive.open(member) as file:
        for chunk in iter(partial(file.read, 2**16), b""):
            parser.Parse(chunk)
            yield from found
            found.clear()


def _of_xlsx(tags: Callable[[str], Iterator[Tag]]) -> dict[str, Formats]:
    codes, styles, section = dict(BUILT_IN), [], ""
    for tag, attributes in tags("xl/styles.xml"):
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            codes[attributes["numFmtId"]] = attributes["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            styles.append(_meaning(codes.get(attributes.get("numFmtId", ""), "")))
    if not (meanings := {str(place): meaning for place, meaning in enumerate(styles) if meaning}):
        return {}
    parts = {
        each["Id"]: "xl/" + each["Target"].removeprefix("/").removeprefix("xl/")
        for tag, each in tags("xl/_rels/workbook.xml.rels")
        if tag == "Relationship"
    }
    return {
        sheet["name"]: _of_xlsx_sheet(tags(parts[part]), meanings)
        for tag, sheet in tags("xl/workbook.xml")
        for attribute, part in sheet.items()
        if tag == "sheet" and attribute.endswith(":id")
    }


def _of_xlsx_sheet(tags: Iterator[Tag], meanings: dict[str, str]) -> Formats:
    """A row or cell that does not state its place follows the one before it."""
    found, row, column, meaning = {}, -1, -1, None
    for tag, attributes in tags:
        if tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1
        elif tag == "c":
            column = _column(attributes["r"].rstrip("0123456789")) if "r" in attributes else column + 1
            meaning = meanings.get(attributes.get("s", "0"))
        elif tag == "v" and meaning:
            found[row, column] = meaning
    return found


@cache
def _column(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def read_ods_merges(path: Path) -> dict[str, list[Merge]]:
    """The merged cells, by sheet."""
    sheets: dict[str, list[Merge]] = {}
    with ZipFile(path) as archive:
        for sheet, rows, columns, cell in _ods_cells(_tags(archive, "content.xml")):
            down, across = (int(cell.get(f"table:number-{way}-spanned", 1)) - 1 for way in ("rows", "columns"))
            if down or across:
                first = rows.start, columns.start
                sheets.setdefault(sheet, []).append((first, (rows.start + down, columns.start + across)))
    return sheets


def _of_ods(tags: Iterator[Tag]) -> dict[str, Formats]:
    sheets: dict[str, Formats] = {}
    for sheet, rows, columns, cell in _ods_cells(tags):
        if meaning := {"percentage": PERCENT, "float": cell.get("form")}.get(cell.get("office:value-type", "")):
            sheets.setdefault(sheet, {}).update(dict.fromkeys(product(rows, columns), meaning))
    return sheets


def _ods_cells(tags: Iterator[Tag]) -> Iterator[tuple[str, range, range, dict[str, str]]]:
    """Each cell's sheet, the rows and columns over which it repeats, and its attributes. One that shows an ID comes
    again, with its form.
    """
    sheet, rows, columns, cell = "", range(0), range(0), dict[str, str]()
    for tag, attributes in tags:
        if tag == "table":
            sheet, rows = attributes.get("table:name", ""), range(0)
        elif tag == "table-row":
            rows, columns = range(rows.stop, rows.stop + int(attributes.get("table:number-rows-repeated", 1))), range(0)
        elif tag in ("table-cell", "covered-table-cell"):
            columns = range(columns.stop, columns.stop + int(attributes.get("table:number-columns-repeated", 1)))
            yield sheet, rows, columns, (cell := attributes)
        elif tag == "id":
            yield sheet, rows, columns, cell | attributes


def _of_xls(path: Path) -> dict[str, Formats]:
    book = xlrd.open_workbook(path, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    styles = [_meaning(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    return {
        sheet.name: {
            (row, column): styles[cell.xf_index]
            for row, cells in enumerate(sheet.get_rows())
            for column, cell in enumerate(cells)
            if cell.ctype == xlrd.XL_CELL_NUMBER and styles[cell.xf_index]
        }
        for sheet in book.sheets()
    }
