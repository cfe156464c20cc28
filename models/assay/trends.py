"""A variable's results in order of time, ready for a control chart."""

from collections import defaultdict
from datetime import date
from typing import Literal, NamedTuple

import numpy as np

from models.assay.lab_checks import Series, in_order_of_time
from models.assay.run_rules import MIN_RESULTS, Control, Rule, broken_rules, control_of, rounding_step
from models.assay.samples import Samples
from models.documents import Floats
from models.files.tables import label_key


class Trend(NamedTuple):
    """Each point has a name, a day, and a value. That of a lot is the mean of samples from `lows` to `highs`."""

    kind: Literal["samples", "lots", "standard", "blank"]
    names: list[str]
    days: list[date | None]
    values: Floats
    lows: Floats
    highs: Floats
    control: Control | None
    rules: list[Rule | None]


def product_trend(samples: Samples, variable: str) -> Trend:
    """By lot where there are enough, since the samples of one lot are alike and would break every run rule."""
    column = samples.values[:, samples.place_of(variable)]
    rows = [row for row in in_order_of_time(samples) if not np.isnan(column[row])]
    lots = defaultdict(list)
    for row in rows if samples.lots else ():
        lots[label_key(samples.lots[row])].append(row)
    by_lot = len(lots) >= MIN_RESULTS and "" not in lots
    groups, numbers = list(lots.values()) if by_lot else [[row] for row in rows], column.tolist()
    results = [[numbers[row] for row in group] for group in groups]
    values, lows, highs = np.array([(sum(own) / len(own), min(own), max(own)) for own in results]).reshape(-1, 3).T
    # A plant's clay changes with the pit's face, so no early stretch is its baseline.
    control = control_of(values, rounding_step(column), float(np.median(values))) if rows else None
    names = [(samples.lots if by_lot else samples.ids)[group[0]] for group in groups]
    days = [samples.days[group[0]] if samples.days else None for group in groups]
    rules = broken_rules(values, control)
    return Trend(
        "lots" if by_lot else "samples", names, _if_in_order(samples, days), values, lows, highs, control, rules
    )


def check_trend(checks: Samples, series: Series) -> Trend:
    names, values = [checks.ids[row] for row in series.rows], series.values
    days = _if_in_order(checks, [checks.days[row] if checks.days else None for row in series.rows])
    return Trend(series.kind, names, days, values, values, values, series.control, series.rules)


def _if_in_order(samples: Samples, days: list[date | None]) -> list[date | None]:
    """Where any row has no day, the rows keep the table's order, and the others' days may not follow that."""
    return days if all(samples.days) else [None] * len(days)
