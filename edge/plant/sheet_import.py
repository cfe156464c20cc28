"""Plans the import of the saw line's sheet: which block each row is for, and what problems the sheet has."""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

from edge.plant.crack_places import outside_block
from edge.plant.sheet_mapping import SheetMapping, remembered_mapping
from edge.plant.sheet_rows import Row, read_rows
from edge.plant.store.blocks import block_finder
from edge.plant.store.findings import NO_PLACE, CrackPlace, ids_with_leading_zeros
from edge.plant.store.pieces import parent_of
from edge.plant.store.store import Store
from edge.plant.vocabulary import Vocabulary
from edge.protocol.messages import Result
from edge.protocol.retests import doubt_about, split_by_block
from edge.reports.language import _
from models.files.tables import label_key


class Problem(NamedTuple):
    place: str
    specimen: str
    kind: str
    text: str


@dataclass
class Plan:
    """What an import would do. A change labels a result's block, and an escape is a block's pass with its finding.

    `words` are the sheet's own, each once: those for the blocks that were matched, and those that are skipped.
    """

    changes: list[tuple[Result, str, CrackPlace]] = field(default_factory=list)
    escapes: list[tuple[Result, str]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    sheets_left_out: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    matched_blocks: int = 0
    unchanged: int = 0


class _UnplacedError(Exception):
    """A row cannot be given to one block. The arguments are the problem's kind and its cause."""


def plan_import(store: Store, path: Path, mapping: SheetMapping | None = None) -> Plan:
    mapping = mapping or remembered_mapping(store.folder)
    rows, left_out = read_rows(path, mapping)
    plan, vocabulary = Plan(sheets_left_out=left_out), Vocabulary(store, mapping)
    known, skipped = vocabulary.labels, [row.word for row in rows if mapping.skips(row.word)]
    for word in sorted({row.word for row in rows if row.word}, reverse=True):  # so that sano comes before Sano
        vocabulary.learn(word)
    finder = _BlockFinder(store, mapping, rows)
    claims: dict[str, tuple[list[Result], list[Row]]] = {}
    unplaced: dict[tuple[str, ...], Problem] = {}  # one for a block, however many slabs it has
    for row in (row for row in rows if row.word and not mapping.skips(row.word)):
        try:
            block = finder.block_for(row)
            claims.setdefault(block[0].id, (block, []))[1].append(row)
        except _UnplacedError as error:
            kind, cause = error.args
            problem = Problem(row.place, row.specimen, kind, _skipped(cause))
            unplaced.setdefault((mapping.block_of(row.specimen) or row.specimen, kind, cause), problem)
    plan.problems += unplaced.values()
    plan.matched_blocks = len(claims)
    words = [row.word for _block, own in claims.values() for row in own]
    plan.words = list({label_key(word): word for word in sorted({*words, *skipped})}.values())
    for block, own in claims.values():
        _weigh(plan, store, vocabulary, known, block, own, finder.are_slabs(own))
    return plan


def _skipped(cause: str) -> str:
    return _("Skipped. {cause}", cause=cause)


class _BlockFinder:
    def __init__(self, store: Store, mapping: SheetMapping, rows: list[Row]) -> None:
        self._store, self._mapping = store, mapping
        self._blocks = cache(lambda specimen: split_by_block(store.results_of(specimen)))
        self._padded = defaultdict(list)
        for specimen in ids_with_leading_zeros(store.database):
            self._padded[specimen.lstrip("0")].append(specimen)
        # A sheet with any leading zero in it has not lost them.
        ids = (mapping.block_of(row.specimen) or row.specimen for row in rows)
        self._keeps_zeros = any(re.fullmatch(r"0\d+", each) for each in ids)

    def are_slabs(self, rows: list[Row]) -> bool:
        return any(row.slab or not self._blocks(row.specimen) for row in rows)

    def block_for(self, row: Row) -> list[Result]:
        specimen = self._specimen(row.specimen)
        blocks = [block for block in self._blocks(specimen) if _fits_dates(block, row)]
        twins = [other for other in self._padded.get(specimen.lstrip("0"), []) if len(other) > len(specimen)]
        if twins and (not blocks or not self._keeps_zeros):
            ids = f" {_('or')} ".join(twins)
            cause = _("It may be {ids} with its leading zeros dropped; format the column as text.", ids=ids)
            raise _UnplacedError("zeros", cause)
        if not blocks:
            ids = f" {_('or')} ".join(dict.fromkeys([row.specimen, specimen]))
            cause = _("No result has the ID {ids}.", ids=ids)
            if self._blocks(specimen):
                cause = _("No test of {ids} fits this row's dates.", ids=specimen)
            raise _UnplacedError("unmatched", cause)
        if len(blocks) > 1:
            days = ", ".join(block[0].time[:10] for block in blocks)
            raise _UnplacedError(
                "re-used", _("It was tested on {days}; say which in a column named tested.", days=days)
            )
        if doubt_about(blocks[0]):
            cause = _("Its tests disagree, so two blocks may share this ID. If not, enter the finding on its page.")
            raise _UnplacedError("two blocks", cause)
        return blocks[0]

    def _specimen(self, cell: str) -> str:
        """The block's ID, from its own or a slab's."""
        # A piece's ID can have the form of a slab's, but what is found in it is not its parent's finding.
        if not (within := self._mapping.block_of(cell)) or parent_of(self._store, cell):
            return cell
        if self._blocks(cell) and self._blocks(within):
            cause = _("It may be a slab of {block}; enter the finding on the page.", block=within)
            raise _UnplacedError("slab or block", cause)
        return cell if self._blocks(cell) else within


def _fits_dates(block: list[Result], row: Row) -> bool:
    days = [date.fromisoformat(result.time[:10]) for result in block]
    # The saw line writes its own date, which can be a day behind UTC.
    first = min(*days, datetime.fromisoformat(block[0].time).astimezone().date())
    return (not row.tested or min(days) <= row.tested <= max(days)) and (not row.sawn or first <= row.sawn)


def _weigh(
    plan: Plan,
    store: Store,
    vocabulary: Vocabulary,
    known: list[str],
    block: list[Result],
    rows: list[Row],
    slabs: bool,
) -> None:
    """Add to the plan one block's finding, or else the conflict between its rows."""

    def object_that(kind: str, text: str) -> None:
        plan.problems.append(Problem(rows[0].place, block[0].specimen, kind, text))

    labels = [vocabulary.spelt(row.word) for row in rows]
    if len(set(labels)) > 1 and not slabs:
        *others, final = sorted(set(labels))
        object_that(
            "conflict", _skipped(_("This file says both {others} and {last}.", others=", ".join(others), last=final))
        )
        return
    label, findings = vocabulary.worst(labels), store.findings(block)
    word = vocabulary.tidied(rows[labels.index(label)].word)
    earlier = [vocabulary.spelt(each.label) for each in findings]
    last, last_place = (earlier[-1], findings[-1].place) if findings else (None, NO_PLACE)
    if slabs and last and vocabulary.is_sound(label) and not vocabulary.is_sound(last):
        # One block's slabs can fall in two months' files.
        cause = _("These slabs are {label}, but it was found {last}, which stands.", label=word, last=last)
        object_that("conflict", _skipped(cause))
        return
    if not vocabulary.is_sound(label) and (test := block_finder(store)(block[0]).deciding).verdict == "pass":
        plan.escapes.append((test, label))
    places = [row.crack for row, own in zip(rows, labels, strict=True) if own == label and row.crack != NO_PLACE]
    if problem := _doubt_about_places(places, block, vocabulary.is_sound(label), slabs):
        object_that("place", _("The crack's place is left out. {cause}", cause=problem))
    place = NO_PLACE if problem else _middle_of(places)
    if last == label and place in (NO_PLACE, last_place):
        plan.unchanged += 1
        return
    if last == label and last_place != NO_PLACE:
        object_that("conflict", _("Its crack was {before}, and becomes {after}.", before=last_place, after=place))
    if earlier and last != label:
        said = _("It was {before}, and becomes {after}.", before=findings[-1].label or _("withdrawn"), after=word)
        undoing = _("That undoes a correction: is this an old file?")
        object_that("conflict", f"{said} {undoing}" if label in earlier else said)
    if word not in known:
        object_that("new class", _about_new_word(word, vocabulary.is_sound(word), known))
        known.append(word)
    plan.changes.append((block[0], word, place))


def _about_new_word(word: str, is_sound: bool, known: list[str]) -> str:
    if is_sound:
        return _("{word} has not been used before, and counts as sound.", word=repr(word))
    hints = [_("Did you mean {label}?", label=repr(close)) for close in get_close_matches(word, known, n=1)]
    return " ".join([_("{word} has not been used before, and counts as a defect.", word=repr(word)), *hints])


def _doubt_about_places(places: list[CrackPlace], block: list[Result], is_sound: bool, slabs: bool) -> str | None:
    if places and is_sound:
        return _("A sound block has no crack.")
    if len(set(places)) > 1 and not slabs:
        return _("This file gives more than one. Keep that of the largest crack.")
    if outside := next((place for place in places if outside_block(place, block)), None):
        return _("{place} is outside the block. Give centimetres from the marked corner.", place=outside)
    return None


def _middle_of(places: list[CrackPlace]) -> CrackPlace:
    """The middle of a crack that shows in several slabs."""
    given_mm = ([mm for mm in axis if mm is not None] for axis in zip(*places, strict=True))
    return CrackPlace(*(round(statistics.mean(axis), 3) if axis else None for axis in given_mm))
