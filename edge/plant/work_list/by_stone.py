"""How the blocks of each stone and bench turned out, which tells a quarry where to cut next."""

from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from edge.plant.store.store import Store
from edge.plant.store.work_list import listed_tallies
from edge.plant.vocabulary import Vocabulary
from models.files.tables import label_key
from models.metrics import Share

MOST_ROWS = 200  # of a table; it keeps those with most blocks


class Group(NamedTuple):
    """`passed`, `rejected` and `reviewed` are of the graded blocks, and `cracked` is of those with a finding."""

    stone: str
    bench: str
    passed: Share
    rejected: Share
    reviewed: Share
    cracked: Share
    ungraded: int


class StoneReport(NamedTuple):
    by_stone: list[Group]
    by_bench: list[Group]
    is_cut_short: bool


def stone_report(store: Store, source: str = "live") -> StoneReport:
    """A bench is counted within its stone, since two quarries may each have a bench 1."""
    is_sound, key_of = cache(Vocabulary(store).is_sound), cache(label_key)
    stones: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    benches: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    spellings: dict[str, str] = {}
    for stone, bench, outcome, finding, blocks in listed_tallies(store, source):
        stone, bench = (spellings.setdefault(key_of(name), name) for name in (stone, bench))
        for counts in (stones[stone, ""], benches[stone, bench]):
            counts[outcome] += blocks
            if finding:
                counts["found sound" if is_sound(finding) else "found cracked"] += blocks
    return StoneReport(_groups(stones), _groups(benches), len(benches) > MOST_ROWS)


def _groups(counted: dict[tuple[str, str], Counter[str]]) -> list[Group]:
    groups = []
    for names in sorted(sorted(counted, key=lambda each: -counted[each].total())[:MOST_ROWS]):
        counts = counted[names]
        graded = counts["pass"] + counts["reject"] + counts["review"]
        passed, rejected, reviewed = (Share(counts[verdict], graded) for verdict in ("pass", "reject", "review"))
        cracked = Share(counts["found cracked"], counts["found cracked"] + counts["found sound"])
        groups.append(Group(*names, passed, rejected, reviewed, cracked, counts["ungraded"]))
    return groups
