"""Lays graded assay rows out as a table."""

from models.assay.grading import Grading


def as_table(grades: list[str], gradings: list[Grading]) -> tuple[list[str], list[list[object]]]:
    header = ["id", "grade", "nearest", *(f"membership {grade}" for grade in grades), "limited by", "remarks"]
    rows: list[list[object]] = []
    for each in gradings:
        remarks = [each.reason] if each.reason else []
        remarks += [
            f"{kind}: {', '.join(names)}"
            for kind, names in [("blank", each.missing), ("below limit", each.below_limit)]
            if names
        ]
        limiting = each.limiting.get(each.nearest or "")
        rows.append([each.id, each.grade, each.nearest, *each.memberships.values(), limiting, "; ".join(remarks)])
    return header, rows
