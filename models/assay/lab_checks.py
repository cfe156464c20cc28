"""What a lab's duplicates, standards and blanks say of its assays."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from models.assay.limits import NO_LIMITS, Limits
from models.assay.run_rules import BASELINE_RESULTS, REJECTING, Control, Rule, broken_rules, control_of, rounding_step
from models.assay.samples import Samples
from models.assay.unit_names import find_variable, value_for
from models.documents import Bools, Floats
from models.files.tables import label_key

MIN_PAIRS, MIN_BLANKS = 5, 3
BETWEEN_BATCHES = 2  # a lab's scatter from day to day is up to twice its repeatability
TOLERANCE = 0.1  # of a certified value, as is usual where the scatter is unknown
BLANK_SHARE, BLANK_DETECTION_LIMITS = 0.1, 5  # a blank may gain a tenth of a sample's content, or five detection limits
# A blank is often quartz, so it says nothing of silica, nor of brightness and the like.
_CONTAMINANT = re.compile(r"(?!si|ph)([a-z]{1,2}\d?(o\d?)?(?![^\W_])|iron|hierro|titani|alumin)", re.IGNORECASE)


@dataclass(frozen=True)
class Series:
    """One variable of one standard, or of the blanks, in order of time. `rows` are among the checks."""

    kind: Literal["standard", "blank"]
    name: str
    variable: str
    rows: list[int]
    values: Floats
    control: Control | None
    rules: list[Rule | None]
    is_certified: bool = False

    @property
    def failed(self) -> list[int]:
        """The places of the results that put their batch in doubt."""
        return [at for at, rule in enumerate(self.rules) if rule in REJECTING]


class Doubt(NamedTuple):
    """A check that failed, and the `rows` of the samples that were assayed with it."""

    kind: Literal["standard", "blank"]
    name: str
    variable: str
    value: float
    expected: float
    batch: str
    day: date | None
    rows: list[int]

    @property
    def finding(self) -> str:
        return f"{self.kind} {self.name} read {self.variable} {self.value:.6g}, where {self.expected:.4g} was expected"


def duplicate_differences(samples: Samples) -> dict[str, Floats]:
    """By variable, how far each duplicate lies from its original, where both are exact."""
    if not (checks := samples.checks):
        return {}
    rows_by_id = defaultdict(list)
    for row, name in enumerate(samples.ids):
        rows_by_id[label_key(name)].append(row)
    pairs = []
    for check, name in enumerate(checks.originals):
        if name and (rows := rows_by_id.get(label_key(name))):
            pairs.append((check, min(reversed(rows), key=lambda row: _distance(samples, row, checks, check))))
    seconds, firsts = np.array(pairs, int).reshape(-1, 2).T
    found = {name: _exact(checks, name)[seconds] - _exact(samples, name)[firsts] for name in samples.variables}
    return {name: own[~np.isnan(own)] for name, own in found.items()}


def _distance(samples: Samples, row: int, checks: Samples, check: int) -> tuple[bool, bool, int]:
    """Of several samples with one ID, a duplicate repeats the one of its batch, of its day, or on the nearest line."""
    batch, day, line = _place(samples, row)
    own_batch, own_day, own_line = _place(checks, check)
    return batch != own_batch, day != own_day, abs(line - own_line)


def _place(samples: Samples, row: int) -> tuple[str, date | None, int]:
    batch, day = samples.batches[row] if samples.batches else "", samples.days[row] if samples.days else None
    return batch, day, samples.lines[row] if samples.lines else 0


def _day_key(samples: Samples, row: int) -> str:
    """A date that could not be read still tells which rows share a day."""
    if samples.days and (day := samples.days[row]):
        return day.isoformat()
    return " ".join(re.findall(r"\d+", samples.dates[row])[:3]) if samples.dates else ""


def _exact(samples: Samples, variable: str) -> Floats:
    low, high = samples.bounds[:, :, samples.place_of(variable)]
    return np.where(low == high, low, np.nan)


def repeatabilities(samples: Samples) -> dict[str, float]:
    """The standard deviation of repeated assays of one sample, for each variable with enough duplicates."""
    differences = duplicate_differences(samples).items()
    return {name: float(np.sqrt(np.mean(own**2) / 2)) for name, own in differences if len(own) >= MIN_PAIRS}


def in_order_of_time(samples: Samples) -> list[int]:
    """The rows by day if each has one, and otherwise as they stand."""
    days = list(filter(None, samples.days))
    rows = range(len(samples.ids))
    return sorted(rows, key=days.__getitem__) if len(days) == len(rows) else list(rows)


def check_series(samples: Samples, limits: Limits | None, variables: Sequence[str] = ()) -> list[Series]:
    """Each standard and the blanks, in the `variables` that a grade depends on: by default, those with limits."""
    if not (checks := samples.checks):
        return []
    limits = limits or NO_LIMITS
    wanted = {find_variable(name, tuple(samples.variables)) for name in variables or limits.variables()}
    variables = [name for name in samples.variables if name in wanted or not wanted]
    standards, blanks = defaultdict[str, list[int]](list), list[int]()
    names: dict[str, str] = {}
    for row in in_order_of_time(checks):
        if checks.kinds[row] == "standard":
            name = _certified_name(checks.ids[row], limits) or checks.ids[row]
            standards[names.setdefault(_letters(name), name)].append(row)
        elif checks.kinds[row] == "blank":
            blanks.append(row)
    per_batch = Counter(_batch_of(checks, row) for rows in standards.values() for row in rows)
    tests = len(variables) * per_batch.total() / max(len(per_batch), 1)
    found = []
    for variable in variables:
        step = rounding_step(np.concatenate([_exact(samples, variable), _exact(checks, variable)]))
        found += [_standard(checks, name, rows, variable, limits, step, tests) for name, rows in standards.items()]
        if _CONTAMINANT.match(variable):
            found.append(_blanks(samples, checks, blanks, variable, limits, step))
    return [each for each in found if each.rows]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _certified_name(check_id: str, limits: Limits) -> str | None:
    """The longest that the ID holds as whole words: `STD K2 (3)` is STD-K2, but `STD-K21` is not."""
    patterns = {name: r"[\W_]*".join(_letters(name)) for name in limits.standards}
    held = [name for name, own in patterns.items() if re.search(rf"(?<![^\W_]){own}(?![^\W_])", check_id.casefold())]
    return max(held, key=len, default=None)


def _batch_of(checks: Samples, row: int) -> str | int:
    return label_key(_place(checks, row)[0]) or _day_key(checks, row) or row


def _standard(
    checks: Samples, name: str, rows: list[int], variable: str, limits: Limits, step: float, tests: float
) -> Series:
    certified = value_for(variable, limits.standards.get(name, {}))
    exact = _exact(checks, variable)
    # Results of one batch agree better than batches do, so only one of each shows the scatter.
    history = list({_batch_of(checks, row): exact[row] for row in rows if not np.isnan(exact[row])}.values())
    control = control_of(np.array(history), step, certified, tests)
    if certified is not None and len(history) < BASELINE_RESULTS:
        stated = limits.property_of(variable).repeatability
        # A few round results do not show that the lab rounds more coarsely than the certificate does.
        least = min(step, rounding_step(np.array([certified]))) / 2
        sd = max(BETWEEN_BATCHES * stated if stated else TOLERANCE * abs(certified) / 3, least)
        control = Control(certified, min(sd, control.sd) if control else sd)
    low, high = checks.bounds[:, rows, checks.place_of(variable)]
    # A result such as <0.01 counts at its nearest to the centre.
    values = np.clip(control.centre, low, high) if control else exact[rows]
    has_value = ~np.isnan(values) & (np.isfinite(low) | np.isfinite(high))
    rows, values = np.array(rows)[has_value].tolist(), values[has_value]
    rules = broken_rules(values, control)
    return Series("standard", name, variable, rows, values, control, rules, certified is not None)


def _blanks(samples: Samples, checks: Samples, rows: list[int], variable: str, limits: Limits, step: float) -> Series:
    place = checks.place_of(variable)
    rows = [row for row in rows if checks.below_limit[row, place] or not np.isnan(checks.values[row, place])]
    is_undetected, highs = checks.below_limit[rows, place], checks.bounds[1, rows, place]
    values = np.where(is_undetected, 0, checks.values[rows, place])
    usual = float(np.median(values)) if len(rows) >= MIN_BLANKS else 0
    contents = samples.values[:, samples.place_of(variable)]
    contents = contents[contents > 0]
    ends = [limit.max or 0 for limit in limits.of_variable(variable).values()]
    content = max(np.median(contents) if len(contents) else 0, min(filter(None, ends), default=0))
    detection_limit = np.max(highs, where=is_undetected & np.isfinite(highs), initial=step)
    scatter = control_of(values, step, usual) if len(rows) >= BASELINE_RESULTS else None
    room = max(BLANK_SHARE * content, BLANK_DETECTION_LIMITS * detection_limit, 3 * scatter.sd if scatter else 0)
    control = Control(usual, float(room) / 3)
    rules: list[Rule | None] = ["1-3s" if value > usual + room else None for value in values]
    return Series("blank", "", variable, rows, values, control, rules)


def doubts(samples: Samples, series: Sequence[Series]) -> list[Doubt]:
    """Each failed check of the series, with its batch.

    That is the lab's own batch where a sample and the check both name one, or else the day. With neither, it is the
    lines between the neighbouring good results.
    """
    failed = [(each, at) for each in series for at in each.failed]
    if not (failed and (checks := samples.checks)):
        return []
    places = [_place(samples, row) for row in range(len(samples.ids))]
    batches = np.array([label_key(batch) for batch, _, _ in places], str)
    days = np.array([_day_key(samples, row) for row in range(len(places))], str)
    lines = np.array([line for *_, line in places])
    found = []
    for each, at in failed:
        batch, day, line = _place(checks, row := each.rows[at])
        is_with = _between_good_results(checks, each, line, lines)
        for keys, key in ((days, _day_key(checks, row)), (batches, label_key(batch))):
            if key:
                is_with = np.where(keys == "", is_with, keys == key)
        value, expected = float(each.values[at]), each.control.centre if each.control else np.nan
        rows = np.flatnonzero(is_with).tolist()
        found.append(Doubt(each.kind, checks.ids[row], each.variable, value, expected, batch, day, rows))
    return found


def _between_good_results(checks: Samples, failed: Series, line: int, lines: Floats) -> Bools:
    """Only the same material vouches for the lines beyond it: another may pass where this one would not."""
    own_lines = np.array([_place(checks, row)[2] for row in failed.rows], float)
    good = np.delete(own_lines, failed.failed)
    return (lines > good[good < line].max(initial=-np.inf)) & (lines < good[good > line].min(initial=np.inf))


def rows_in_doubt(samples: Samples, limits: Limits | None, variables: Sequence[str] = ()) -> dict[int, str]:
    """The rows whose batch has a standard that drifted or a contaminated blank, each with the reason."""
    found = doubts(samples, check_series(samples, limits, variables))
    reasons: dict[int, str] = {}
    for doubt in reversed(found):
        reasons |= dict.fromkeys(doubt.rows, f"its batch is in doubt: {doubt.finding}")
    return reasons
