"""Names that a person can read for the models, whose own names are hashes."""

import sqlite3
from collections import Counter

from edge.reports.language import _, local_date


def note_model_use(database: sqlite3.Connection, model: str | None, time: str) -> None:
    if model:
        database.execute(
            "INSERT INTO models VALUES (?1, ?2) ON CONFLICT DO UPDATE SET first_time = ?2 WHERE first_time > ?2",
            (model, time),
        )


def model_names(database: sqlite3.Connection) -> dict[str, str]:
    """Each model's name, by its hash: the local day of its first use, numbered if it was not that day's first."""
    names, on_day = {}, Counter[str]()
    for model, day in database.execute("SELECT name, date(first_time, 'localtime') FROM models ORDER BY first_time"):
        on_day[day] += 1
        names[model] = _("first used {day}", day=local_date(day)) + (f" ({on_day[day]})" if on_day[day] > 1 else "")
    return names
