"""Numbers as labs and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

NOT_MEASURED = {
    "",
    "-",
    "\N{EN DASH}",
    "—",
    "--",
    "?",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "#n/a",
    "null",
    "none",
    "nd",
    "n.d.",
    "bdl",
    "b.d.l.",
}
_NUMBER = re.compile(r"(?P<below><=?|≤)?(?P<digits>[+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)%?", re.ASCII)
# Such as 1,234 or 1.234, which may be a little over one or over a thousand.
_TWO_FACED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
LARGEST = 1e30


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace("−", "-").lower())  # noqa: RUF001


def is_number(cell: str) -> bool:
    return _match(cell) is not None


class NumberReader:
    """A table's cells show between them whether its decimal mark is a point or a comma."""

    def __init__(self, cells: Iterable[str]) -> None:
        digits = (match["digits"] for match in map(_match, set(cells)) if match)
        marks = [(re.findall("[.,]", each), each) for each in digits]
        self._marks = {
            found[-1]
            for found, each in marks
            if found and found.count(found[-1]) == 1 and not _TWO_FACED.fullmatch(each)
        }

    def read(self, cell: str) -> tuple[float, bool]:
        """The value, and whether it is below a detection limit. Then half the limit stands for it."""
        if cell.casefold() in NOT_MEASURED:
            return math.nan, False
        if not (match := _match(cell)):
            raise ValueError(f"{cell!r} is not a number. Write a number, <LIMIT, or leave the cell blank")
        digits = match["digits"]
        marks = re.findall("[.,]", digits)
        if _TWO_FACED.fullmatch(digits) and (self._marks or {"."}) != set(marks):
            raise ValueError(
                f"in {cell!r}, {marks[0]!r} may mark decimals or thousands. Use one decimal mark, and no other"
            )
        if len(marks) > 1:
            decimal = "" if marks[0] == marks[-1] else re.escape(marks[-1]) + r"\d+"
            if not re.fullmatch(rf"[+-]?\d{{1,3}}({re.escape(marks[0])}\d{{3}})+{decimal}", digits):
                raise ValueError(f"{cell!r} is not a number. Check its decimal mark")
            digits = digits.replace(marks[0], "")
        value = float(digits.replace(",", "."))
        if abs(value) > LARGEST or (match["below"] and value <= 0):
            raise ValueError(f"{cell!r} is not a possible value. Correct it, or leave the cell blank")
        return (value / 2, True) if match["below"] else (value, False)
