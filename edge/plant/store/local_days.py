"""Turns days and months of this PC's time zone into the UTC times that the store holds."""

from datetime import UTC, date, datetime, time, timedelta

from edge.protocol.messages import utc_text

FIRST_DAY, LAST_DAY = date(1000, 1, 1), date(8999, 12, 31)  # well within what can be moved to another time zone


def span_of_days(first: date | None, last: date | None) -> tuple[str, str]:
    """The start of the first day, and of the day after the last. An open end sorts before or after every time."""
    return _midnight(first) if first else "", _midnight(min(last, LAST_DAY) + timedelta(1)) if last else "~"


def span_of_month(month: str) -> tuple[str, str]:
    """The same for a month such as 2027-01. An empty one stands for all months."""
    if not month:
        return span_of_days(None, None)
    first = date.fromisoformat(f"{month}-01")
    return span_of_days(first, (first + timedelta(31)).replace(day=1) - timedelta(1))


def _midnight(day: date) -> str:
    return utc_text(datetime.combine(min(max(day, FIRST_DAY), LAST_DAY), time()).astimezone(UTC))
