"""Sample rates as files and users state them, and the one check that they agree."""

import math
import re
from collections.abc import Sequence

from models.files.signal_file import Rate, Unreadable

TOLERANCE = 0.002  # covers a rate that was written with few digits, but not 44,000 for 44,100
# Taps are hardly ever recorded outside these rates. With no unit, a number below the first may be in kHz, and a step
# may be in ms unless that takes the rate past the second.
SLOWEST_HZ, FASTEST_HZ = 1e3 * (1 - TOLERANCE), 1e7 * (1 + TOLERANCE)
SECONDS = {
    **dict.fromkeys(["s", "sec", "second", "seconde", "sekunden"], 1.0),
    **dict.fromkeys(["ms", "msec", "milli", "millisec", "millisecond"], 1e-3),
    **dict.fromkeys(["us", "μs", "usec", "μsec", "micro", "microsec", "microsecond"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanosecond"], 1e-9),
}
HERTZ = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
SETTING = re.compile(
    r"(?<![a-z])(?:(?P<rate>(?:sampl(?:e|ing)|scan)[ _]?(?:rate|freq[a-z]*)|(?:fs|sr)(?! ?\d|\W+\d+ ?V)|srate|^rate)"
    r"|(?:sampl(?:e|ing)|time|[xt]|^)[ _]?(?:interval|increment)|(?:sampl(?:e|ing)|time)[ _]?(?:period|step)"
    r"|[xt]inc|delta[ _]?[xt]|x-axis delta|hresolution|dt)"
    r"(?P<unit>_[a-zµμ]+| ?[(\[][^)\]]{1,12}[)\]])?(?![a-z])",
    re.IGNORECASE,
)
_VALUE = re.compile(r'[\s:=,;"]+(?:ch\d: ?)?\+?(\d+(?:[.,]\d+)*(?:e[+-]?\d+)?)[ \t,;"]*([^\W\d]*)', re.IGNORECASE)


def unit_s(title: str) -> float | None:
    """The seconds in the unit of time that a title such as `Time (ms)` or `timeMs` names."""
    words = re.findall(r"[^\W_\d]+", re.sub(r"(?<=[Tt]ime)(?=[A-Z])", " ", title).casefold())
    return next((SECONDS[each] for word in words for each in (word, word.removesuffix("s")) if each in SECONDS), None)


def rate_of_step(source: str, step: float, unit: float | None, slack: float = 0) -> list[Rate]:
    """The rate, if any, that a step in time states. A bare 1 is a count, or what LabVIEW writes when told no step."""
    if not 0 < step < math.inf or (unit is None and math.isclose(step, 1)):
        return []
    hz = float(f"{1 / (step * (unit or 1)):.6g}")  # six digits, as files state the step
    return [Rate(source, hz, bool(unit), slack, must_be_seconds=not unit and 1000 * hz > FASTEST_HZ)]


def rates_in(setting: str, decimal_commas: bool = False) -> list[Rate]:
    """The rates in a line such as `Sample Rate: 44.1 kHz` or `dt = 1e-5`."""
    rates = []
    for name in SETTING.finditer(setting):
        if not (value := _VALUE.match(setting, name.end())):
            continue
        source, unit = f"its {name[0].strip()!r}", f"{name['unit'] or ''} {value[2]}"
        # 44,100 and 44.100 may each be a little over 44, or a thousand times that.
        grouped = re.fullmatch(r"([1-9]\d{0,2}[.,]\d{3})([.,]\d+)*", value[1])
        digits = grouped[1] if grouped else value[1] if decimal_commas else value[1].split(",")[0]
        number = float(digits.replace(",", "."))
        if not name["rate"] or (value[2].islower() and unit_s(value[2])):  # loggers call a step a rate too
            rates += rate_of_step(source, number, unit_s(unit))
        elif number:
            hertz = re.search(r"(?<![a-z])([kmg]?)(hz|sa?|sps|samples)\b", unit.lower())
            scale = HERTZ[hertz[1]] if hertz else 1
            in_doubt = grouped and (scale == 1 or "," in value[1])
            is_known = not in_doubt and (bool(hertz) or number >= SLOWEST_HZ)
            rates.append(Rate(source, number * scale, is_known))
    return rates


def agreed_rate(rates: Sequence[Rate]) -> Rate:
    """The first of the most exact rates, provided that all the others agree with it."""
    usable = [rate for rate in rates if rate.unit_is_known] or [rate for rate in rates if rate.must_be_seconds]
    best = min(usable, key=lambda rate: rate.slack, default=None)
    if not best:
        doubt = f" in a known unit: {rates[0]}" if rates else ""
        raise Unreadable(
            f"does not state its sample rate{doubt}. "
            "Give it with --sample-rate, or in a manifest's sample_rate_hz column"
            + ", or put the unit in the file, as in `Time (ms)`"
            * bool(rates)
        )
    for rate in rates:
        scales = [1] if rate.unit_is_known else [1, 1e3, 1e6, 1e9]
        if not any(math.isclose(rate.hz * scale, best.hz, rel_tol=TOLERANCE + rate.slack) for scale in scales):
            raise Unreadable(
                f"has sample rates that disagree: {best}, but {rate}. Remove or correct the wrong one. "
                "If times are not in seconds, put the unit in their name, such as `time (ms)` or `time_ms`"
            )
    return best
