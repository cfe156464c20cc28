"""Numbers as labs and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

_UNDETECTED = re.compile(r"<\D*|b\.?d\.?l?\.?|bl[dq]|lo[dq]|tr\.?|traces?|not detected", re.IGNORECASE)
_NOT_MEASURED = re.compile(
    r"\W*|>\D*|#\S+|n\W?[adrs]\.?|n\.?s\.?s\.?|i\W?s\.?|ins|[ls]nr|nan|null|none|missing|unknown|pending", re.IGNORECASE
)
# What databases write for no value: -99, -999, -999.25, -5555.
_CODE = re.compile(r"-(99|999+|(\d)\2{3,})([.,](0+|9+0*|250*))?")
_NUMBER = re.compile(r"(?:(?P<below><=?|≤)|(?P<above>>=?|≥))?(?P<digits>[+-]?[.,]?\d[\d.,]*(?:e[+-]?\d+)?)%?", re.ASCII)
# Such as 1,234 or 1.234, which may be a little over one or over a thousand.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MAX_VALUE = 1e30  # beyond any assay, and its square is still finite


class Reading(NamedTuple):
    """What a cell says: the truth lies from `low` to `high`, and `value` stands for it. With no value, that is NaN."""

    value: float = math.nan
    low: float = -math.inf
    high: float = math.inf
    below_limit: bool = False
    in_percent: bool = False


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", cell)).replace("−", "-").lower())  # noqa: RUF001


@lru_cache(2**16)  # a table has the same few numbers many times over
def is_number(cell: str) -> bool:
    return _match(cell) is not None


def is_no_value(cell: str) -> bool:
    """Whether it is blank, or one of the usual marks for a value that was not measured or not detected."""
    return cell != "%" and any(mark.fullmatch(cell) for mark in (_NOT_MEASURED, _UNDETECTED, _CODE))


class NumberReader:
    """Reads a table's numbers, having learnt from all its cells whether the decimal mark is a point or a comma."""

    def __init__(self, cells: Iterable[str]) -> None:
        self.marks: set[str] = set()
        for match in filter(None, map(_match, set(cells))):
            marks = re.findall("[.,]", match["digits"])
            if _CODE.fullmatch(match["digits"]):
                continue  # a code keeps its own spelling
            if marks and marks.count(marks[-1]) == 1 and not _AMBIGUOUS.fullmatch(match["digits"]):
                self.marks.add(marks[-1])

    def ungrouped(self, cell: str) -> str:
        """Without the mark of `1,250`, if the table's decimals have the other one."""
        is_grouped = _AMBIGUOUS.fullmatch(cell) and len(self.marks) == 1 and cell[-4] not in self.marks
        return cell[:-4] + cell[-3:] if is_grouped else cell

    def read(self, cell: str) -> Reading:
        """Half the limit stands for `<0.01`, and the limit for `>10`. A word has no value, but a typo is an error."""
        if is_no_value(cell) or not any(map(str.isdigit, cell)):
            return Reading(below_limit=bool(_UNDETECTED.fullmatch(cell)))
        if not (match := _match(cell)):
            raise ValueError(f"{cell!r} is not a number. Write a number, <LIMIT or >LIMIT, or leave the cell blank")
        if _CODE.fullmatch(digits := match["digits"]):
            return Reading()
        marks = re.findall("[.,]", digits)
        if _AMBIGUOUS.fullmatch(digits) and (self.marks or {"."}) != set(marks):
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
        if match["below"]:
            return Reading(value / 2, 0, value, below_limit=True)
        return Reading(value, value, math.inf if match["above"] else value, in_percent=match[0].endswith("%"))
