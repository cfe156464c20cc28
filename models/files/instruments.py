"""LabVIEW's LVM and TDMS, and Universal File Format 58, through the libraries that are made for them."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from models.files.grids import count_lines, read_text
from models.files.limits import MAX_CELLS, MAX_TABLE_BYTES, require_small_enough
from models.files.rates import rate_of_step, unit_s
from models.files.signal_file import (
    SPECTRUM_WORDS,
    Rate,
    SignalFile,
    Unreadable,
    cut_short,
    from_records,
    holds_spectra,
    side_by_side,
)
from models.files.time_axis import MIN_RECORD_FRAMES, TIME_NAME, mostly_rises, rates_of_times, record_starts

LVM_ROUNDING_S = 0.5e-6  # LabVIEW writes Delta_X with six decimals, unless told otherwise
TRANSFORM_NAME = re.compile(r"\b(FFT|PSD|(power|magnitude|amplitude) spectrum)\b|/ ?(sqrt\W*)?Hz\b", re.IGNORECASE)
SLOWEST_RATE_HZ = 20  # a step that is longer than this allows is a spectrum's, in hertz, or a slow logger's
UFF_GENERAL, UFF_TIME_RESPONSE, UFF_FREQUENCY = 0, 1, 18  # data set 58's codes: two function types, and an axis type


def read_lvm(path: Path) -> SignalFile:
    import lvm_read

    text = read_text(path, MAX_TABLE_BYTES)
    if count_lines(text) + (text.count("\t") or text.count(",")) > MAX_CELLS:
        raise Unreadable(f"has over {MAX_CELLS:,} cells, which is the limit. Export a shorter stretch, or use TDMS")
    # Given a path, the library would load a pickle that lies beside the file.
    content = lvm_read.read_str(text)
    segments = [content[place] for place in range(content["Segments"])]
    first, data = segments[0], np.concatenate([segment["data"] for segment in segments])
    names = first["Channel names"]
    # LabVIEW may leave a spectrum's X_Dimension as Time, and say FFT only in the channel's name or unit.
    labels = [*names, *first.get("Y_Unit_Label", [])]
    if any(map(SPECTRUM_WORDS.search, first.get("X_Dimension", []))) or any(map(TRANSFORM_NAME.search, labels)):
        raise holds_spectra()
    filled = [place for place in range(min(len(names), data.shape[1])) if not np.isnan(data[:, place]).all()]
    places = [place for place in filled if names[place] not in ("X_Value", "Comment")]
    if np.isnan(data[-1, places]).any():
        raise cut_short("its last line is not whole")
    axes = [data[:, place] for place in filled if names[place] == "X_Value"]
    rates = [rate for times in axes for rate in rates_of_times(times, _step_unit(times[1:2] - times[0]))]
    for step in {step for segment in segments for step in segment.get("Delta_X", []) if step > 0}:
        slack = LVM_ROUNDING_S / step if step == round(step, 6) else 0
        rates += rate_of_step("its Delta_X", step, _step_unit(step), slack)
    _require_steps_in_time(rates)
    starts = record_starts(axes[0]) if axes else [0]
    return SignalFile(side_by_side(list(data.T[places])), rates, [names[place] for place in places], starts)


def _require_steps_in_time(rates: list[Rate]) -> None:
    """Refuse steps that are far too long for a tap. They are the only sign of a spectrum whose channel was renamed."""
    if rates and (fastest_hz := max(rate.hz for rate in rates)) < SLOWEST_RATE_HZ:
        raise Unreadable(
            f"has a step of {1 / fastest_hz:.4g} s, so it holds a spectrum or a slow log. Export the tap's time record"
        )


def _step_unit(step: Any) -> float | None:
    """These formats give steps in seconds, but a program that was told no step writes 1."""
    return None if np.all(step == 1) else 1


def read_tdms(path: Path) -> SignalFile:
    import nptdms
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)
    with nptdms.TdmsFile.open(path) as file:
        if file.file_status.incomplete_final_segment:
            raise cut_short("its last segment is not whole")
        channels = [
            each for group in file.groups() for each in group.channels() if len(each) and each.dtype.kind in "iufc"
        ]
        require_small_enough(sum(map(len, channels)))
        # Settings are stored as channels too, with a few values each.
        channels = [each for each in channels if len(each) >= MIN_RECORD_FRAMES] or channels
        channels = [each for each in channels if not _is_spectrum(each)]
        if not channels and any(len(each) for group in file.groups() for each in group.channels()):
            raise holds_spectra()
        longest = {each.name: each for each in sorted(channels, key=len)}
        rates, signals, names = [], [], []
        for channel in (each for each in channels if not _is_preview(each, longest[each.name])):
            values, properties = channel[:], channel.properties
            if TIME_NAME.search(channel.name) and mostly_rises(values):
                rates += rates_of_times(values, unit_s(f"{channel.name} {properties.get('unit_string', '')}"))
                continue
            step = properties.get("wf_increment", 0)
            unit = _step_unit(step) and (unit_s(str(properties.get("wf_xunit_string", ""))) or 1)
            rates += rate_of_step(f"its channel {channel.path}", step, unit)
            signals.append(values)
            names.append(channel.name)
        _require_steps_in_time(rates)
        return from_records(signals, names, rates, names)


def _is_spectrum(channel: Any) -> bool:
    axis, unit = (str(channel.properties.get(key)) for key in ("wf_xname", "unit_string"))
    return bool(SPECTRUM_WORDS.search(axis) or TRANSFORM_NAME.search(f"{channel.name} {unit}"))


def _is_preview(channel: Any, full: Any) -> bool:
    """Whether a TDMS channel is a thinned copy of another: it spans the same time with far fewer frames."""
    step_s, full_step_s = (each.properties.get("wf_increment", 0) for each in (channel, full))
    return step_s >= 2 * full_step_s > 0 and abs(len(channel) * step_s - len(full) * full_step_s) <= step_s


def read_uff(path: Path) -> SignalFile:
    import pyuff

    with path.open("rb") as raw:
        raw.seek(max(0, path.stat().st_size - 200))
        if not raw.read().rstrip(b" \r\n\0\x1a").endswith(b"-1"):
            raise cut_short("its last data set is not closed")
    file = pyuff.UFF(str(path))
    functions = [file.read_sets(place) for place, kind in enumerate(file.get_set_types()) if kind == 58]
    if not functions:
        raise Unreadable("has no data set 58. Export the time records as type 58")
    in_time = [
        each for each in functions
        if each["func_type"] in (UFF_GENERAL, UFF_TIME_RESPONSE) and each["abscissa_spec_data_type"] != UFF_FREQUENCY
    ]  # fmt: skip
    if not in_time:
        raise holds_spectra()
    if any(len(each["data"]) < each["num_pts"] for each in in_time):
        raise cut_short("a data set has fewer points than it states")
    rates = []
    for number, each in enumerate(in_time, 1):
        unit = unit_s(each["abscissa_axis_units_lab"]) or 1
        if each["abscissa_spacing"]:
            rates += rate_of_step(
                f"its record {number}", each["abscissa_inc"], _step_unit(each["abscissa_inc"]) and unit
            )
        else:
            rates += rates_of_times(each["x"], unit)
    channels = [each["data"][: each["num_pts"]] for each in in_time]
    sensors = [(each["id1"], each["rsp_node"], each["rsp_dir"], each["ordinate_spec_data_type"]) for each in in_time]
    return from_records(channels, sensors, rates, [each["id1"] for each in in_time])
