"""Previews a yard's sheet, and takes it into the store."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache

from edge.plant.store.store import Store
from edge.plant.store.work_list import ids_tested_like, padded_ids, save_listings
from edge.plant.work_list.density import MOST_BLOCKS, Densities, densities_of, size_of
from edge.plant.work_list.matching import Answer, Match, Unclear, match_rows
from edge.plant.work_list.sheet import Problem, Row, Sheet
from edge.protocol.specimen_ids import specimen_key
from edge.reports.language import _
from edge.runtime.database import LOCK_RETRY_S
from models.errors import InputError
from models.files.tables import label_key

IDS_IN_A_COMMIT = 1000  # so that the collector never waits long


@dataclass
class Plan:
    """What a sheet does to the list."""

    matches: list[Match] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def unclear(self) -> int:
        return sum(isinstance(problem, Unclear) for problem in self.problems)

    @property
    def tested(self) -> int:
        return sum(bool(match.listing.block) for match in self.matches)

    @property
    def left_out(self) -> int:
        return sum(problem.is_left_out for problem in self.problems)

    @property
    def summary(self) -> str:
        changes = Counter(match.change for match in self.matches)
        return _(
            "New on the list: {added}. Updated: {updated}. Unchanged: {unchanged}. Rows left out: {left_out}.",
            added=changes["added"],
            updated=changes["updated"],
            unchanged=changes["unchanged"],
            left_out=self.left_out,
        )

    def extend(self, store: Store, groups: list[list[Row]], answer: Answer | None) -> list[Match]:
        found = [each for rows in groups for each in match_rows(store, rows, answer, self.time)]
        self.problems += [each for each in found if isinstance(each, Problem)]
        self.matches += (matches := [each for each in found if isinstance(each, Match)])
        return matches


def preview(store: Store, sheet: Sheet, answer: Answer | None = None) -> Plan:
    plan = Plan(problems=[*sheet.problems])
    plan.extend(store, _by_id(store, sheet, plan), answer)
    plan.problems += _doubts(store, plan.matches)
    left_out = {each.line for each in plan.problems if each.is_left_out}
    plan.problems = sorted(each for each in plan.problems if each.is_left_out or each.line not in left_out)
    return plan


def take_in(store: Store, sheet: Sheet, answer: Answer | None, file: str, person: str | None = None) -> Plan:
    """Store the rows that can be matched. Doing it twice changes nothing, so one that is cut short can be repeated."""
    if "id" not in sheet.columns:
        raise InputError(_("Choose the column that holds the block's ID."))
    plan = Plan(problems=[*sheet.problems])
    groups = _by_id(store, sheet, plan)
    for start in range(0, len(groups), IDS_IN_A_COMMIT):
        with store.database:
            store.database.execute("BEGIN IMMEDIATE")  # so that no result slips in between the match and the write
            matches = plan.extend(store, groups[start : start + IDS_IN_A_COMMIT], answer)
            save_listings(store, [match.listing for match in matches if match.listing != match.before], file, person)
        time.sleep(2 * LOCK_RETRY_S)  # a writer that waits gets its turn
    return plan


def _by_id(store: Store, sheet: Sheet, plan: Plan) -> list[list[Row]]:
    """The rows of each ID. One that may have lost its leading zeros becomes a problem, since 007 is not 7."""
    keeps_zeros = sheet.id_digits or any(re.fullmatch(r"0\d+", row.listing.specimen) for row in sheet.rows)
    padded = {} if keeps_zeros else {each.lstrip("0"): each for each in padded_ids(store)}
    groups = defaultdict(list)
    for row in sheet.rows:
        if twin := padded.get(specimen := row.listing.specimen):
            text = _("It may be {twin} without its leading zeros. Say how many digits an ID has.", twin=twin)
            plan.problems.append(Problem(row.line, specimen, text))
        else:
            groups[specimen_key(specimen)].append(row)
    return list(groups.values())


def _doubts(store: Store, matches: list[Match]) -> Iterator[Problem]:
    """What a person should look at in rows that are taken all the same."""
    by_stone = defaultdict(list)
    for match in matches:
        if match.listing.weight_kg:
            by_stone[label_key(match.listing.stone)].append(match.listing)

    @cache
    def densities(stone: str) -> Densities:
        return densities_of(store, stone, by_stone[label_key(stone)][-MOST_BLOCKS:])

    for line, listing, _before in matches:
        size_mm = size_of(store, listing) if listing.weight_kg else None
        if size_mm and (misfit := densities(listing.stone).misfit(listing.weight_kg, size_mm)):
            yield Problem(line, listing.specimen, misfit, is_left_out=False)
        if not listing.block and (alike := ids_tested_like(store, listing.specimen)):
            text = _("A block was tested as {other}. If this is that block, spell its ID so.", other=alike[0])
            yield Problem(line, listing.specimen, text, is_left_out=False)
