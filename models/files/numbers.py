"""Numbers as labs and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

_BLANKS = {"", "-", "\N{EN DASH}", "—", "--", "?", "na", "n/a", "n.a.", "nan", "#n/a", "null", "none"}
NOT_MEASURED = _BLANKS | {"nd", "n.d.", "bdl", "b.d.l."}  # not detected, with no limit stated
_NUMBER = re.compile(r"(?P<below><=?|≤)?(?P<digits>[+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)%?", re.ASCII)
# Such as 1,234 or 1.234, which may be a little over one or over a thousand.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MAX_VALUE = 1e30  # beyond any assay, and its square is still finite


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace("−", "-").lower())  # noqa: RUF001


def is_number(cell: str) -> bool:
    return _match(cell) is not None


class NumberReader:
    """Reads a table's numbers, having learnt from all its cells whether the decimal mark is a point or a comma."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._marks: set[str] = set()
        for match in filter(None, map(_match, set(cells))):
            marks = re.findall("[.,]", match["digits"])
            if marks and marks.count(marks[-1]) == 1 and not _AMBIGUOUS.fullmatch(match["digits"]):
                self._marks.add(marks[-1])

    def read(self, cell: str) -> tuple[float, bool]:
        """The value, and whether it is below a detection limit. Then half the limit stands for it."""
        if cell.casefold() in NOT_MEASURED:
            return math.nan, False
        if not (match := _match(cell)):
            raise ValueError(f"{cell!r} is not a number. Write a number, <LIMIT, or leave the cell blank")
        digits = match["digits"]
        marks = re.findall("[.,]", digits)
        if _AMBIGUOUS.fullmatch(digits) and (self._marks or {"."}) != set(marks):
            raise ValueError(
                f"in {cell!r}, {marks[0]!r} may mark decimals or thousands. Use one decimal mark, and no other"
            )
        if len(marks) > 1:
            decimal = "" if marks[0] == marks[-1] else re.escape(marks[-1]) + r"\d+"
            if not re.fullmatch(rf"[+-]?\d{{1,3}}({re.escape(marks[0])}\d{{3}})+{decimal}", digits):
                raise ValueError(f"{cell!r} is not a number. Check its decimal mark")
            digits = digits.replace(marks[0], "")
        value = float(digits.replace(",", "."))
        if abs(value) > MAX_VALUE or (match["below"] and value <= 0):
            raise ValueError(f"{cell!r} is not a possible value. Correct it, or leave the cell blank")
        return (value / 2, True) if match["below"] else (value, False)
