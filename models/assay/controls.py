"""Finds the blanks, standards and duplicates with which a lab checks its own work. They are no one's kaolin."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from models.files.tables import Table, column_key

Kind = Literal["sample", "blank", "standard", "duplicate"]
_QUALIFIER = r"(?:(?:lab|field|pulp|coarse|prep|method|reagent|check|internal|certified|qc)[\W_]*)?"
_END = r"(?![^\W\d_])"  # of a word, which a number may follow with no space
_SURE = r"blanks?|[cs]rm|qa\W?qc|reference material|oreas|nist|gbw|sarm|dup|dupl|duplicates?|duplicado"
# These also name blocks, products and places, so they mark no check where most rows have them.
_UNSURE = r"blk|blanco|std|standards?|est[aá]ndar|patr[oó]n|qc|control"
_REPEAT = r"rep|rpt|repeat|replicate"
_CHECK_ID = re.compile(rf"\W*{_QUALIFIER}(?:{_SURE}|(?P<unsure>{_UNSURE})){_END}", re.IGNORECASE)
_CHECK_KIND = re.compile(
    rf"{_QUALIFIER}(?:{_SURE}|{_REPEAT}|[fpl]dup|(?P<unsure>{_UNSURE}|ref|reference|check)){_END}", re.IGNORECASE
)
_SECOND_ASSAY = re.compile(rf"(?<![^\W\d_])(?:dupl?|duplicate|duplicado|({_REPEAT}))[\W\d_]*$", re.IGNORECASE)
_ROUTINE = re.compile(r"routine|original|orig|primary|regular|sample|unknown|unk|muestra", re.IGNORECASE)
_KIND_COLUMN = re.compile(
    r"(sample|samp|(qa/?)?qc|control)(type|kind|class|category|code|flag)|(qa/?)?qc|tipo(de)?muestra"
    r"|(?P<vague>type|kind|class|category|tipo|description)"
)
_BLANK = re.compile(rf"\W*{_QUALIFIER}(?:blanks?|blk|blanco){_END}", re.IGNORECASE)
_DUPLICATE = re.compile(rf"\W*{_QUALIFIER}(?:[fpl]?dupl?|duplicates?|duplicado|{_REPEAT}){_END}", re.IGNORECASE)
_DUPLICATE_MARKS = [
    re.compile(rf"^{_DUPLICATE.pattern}(\W+(of|de)\b)?", re.IGNORECASE),
    _SECOND_ASSAY,
    re.compile(r"(?i)[bdr]\d?$"),
]
_ORIGINAL_COLUMN = re.compile(
    r"(original|orig|parent|primary)(sample)?(id|no\.?)?|(dup|duplicate|repeat|duplicado)(of|de)"
)


def control_rows(table: Table, ids: list[str], free: list[int]) -> dict[int, Kind]:
    """The rows that their ID marks as checks, or a column such as Sample type. `free` columns have no other role."""
    checks = {row: _kind(ids[row]) for row in _marked(ids, _CHECK_ID)}
    checks |= dict.fromkeys(_second_assays(ids), "duplicate")
    declared, routine = dict[int, Kind](), set[int]()
    for place in free:
        if column := _KIND_COLUMN.fullmatch(column_key(table.names[place])):
            cells = [row[place] for row in table.rows]
            ordinary = set(filter(_ROUTINE.fullmatch, set(cells)))
            is_sure = any(kind and not kind["unsure"] for kind in map(_CHECK_KIND.match, set(cells)))
            if is_sure or ordinary or not column["vague"]:  # under Type alone, Standard may be a product
                marked = _marked(cells, _CHECK_KIND, beside_routine=bool(ordinary))
                declared |= {row: _kind(cells[row], checks.get(row, "standard")) for row in marked}
                routine.update(row for row, cell in enumerate(cells) if cell in ordinary)
    # Labs leave the default kind on checks too, so it outweighs only an unsure ID.
    unsure = {row for row in checks.keys() & routine if (found := _CHECK_ID.match(ids[row])) and found["unsure"]}
    return {row: kind for row, kind in checks.items() if row not in unsure} | declared


def originals(checks: Table, ids: list[str], kinds: list[Kind], sample_ids: list[str]) -> list[str]:
    """For each duplicate, the sample that it repeats, if a column says so or its own ID holds that sample's."""
    known = {column_key(name): name for name in sample_ids} if "duplicate" in kinds else {}
    stated = checks.column(next(filter(names_originals, checks.names), "Duplicate of"))

    def original(name: str, given: str) -> str:
        guesses = (mark.sub("", name).strip(" -_/().:") for mark in _DUPLICATE_MARKS)
        return given or next((known[key] for key in map(column_key, [name, *guesses]) if key in known), "")

    return [original(*own) if kind == "duplicate" else "" for kind, *own in zip(kinds, ids, stated, strict=True)]


def names_originals(name: str) -> bool:
    return bool(_ORIGINAL_COLUMN.fullmatch(column_key(name)))


def _kind(text: str, otherwise: Kind = "standard") -> Kind:
    return "blank" if _BLANK.match(text) else "duplicate" if _DUPLICATE.match(text) else otherwise


def _marked(cells: list[str], pattern: re.Pattern[str], beside_routine: bool = False) -> Iterator[int]:
    words = {row: (found["unsure"] or "").lower() for row, found in enumerate(map(pattern.match, cells)) if found}
    counts = Counter(words.values())
    return (row for row, word in words.items() if not word or beside_routine or counts[word] <= len(cells) / 2)


def _second_assays(ids: list[str]) -> Iterator[int]:
    """IDs such as `S2 DUP`. `S2 repeat` counts only beside S2, since it may stand in for a failed assay."""
    known = set(ids)
    for row, found in enumerate(map(_SECOND_ASSAY.search, ids)):
        if found and (not found[1] or ids[row][: found.start()].rstrip(" -_/(.") in known):
            yield row
