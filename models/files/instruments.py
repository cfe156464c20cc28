"""LabVIEW's LVM and TDMS, and Universal File Format 58, through the libraries that are made for them."""

import logging
from pathlib import Path

import numpy as np

from models.files.limits import MAX_CELLS, MAX_TABLE_BYTES, require_small_enough
from models.files.signal_file import SPECTRUM_WORDS, SignalFile, Unreadable, cut_short, holds_spectra, side_by_side
from models.files.tables import count_lines, read_text
from models.files.time_axis import even_interval, is_axis, one_rate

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
    if any(map(SPECTRUM_WORDS.search, first.get("X_Dimension", []))):
        raise holds_spectra()
    places = [place for place, name in enumerate(first["Channel names"]) if name not in ("X_Value", "Comment")]
    if np.isnan(data[-1, places]).any():
        raise cut_short("its last line is not whole")
    intervals_s = [interval for interval in first["Delta_X"] if interval > 0]
    names = [first["Channel names"][place] for place in places]
    return SignalFile(side_by_side(list(data.T[places])), one_rate(intervals_s), names)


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
        if any(SPECTRUM_WORDS.search(str(each.properties.get("wf_xname"))) for each in channels):
            raise holds_spectra()
        intervals_s = [each.properties["wf_increment"] for each in channels if "wf_increment" in each.properties]
        if len(channels) > 1 and channels[0].name.casefold().startswith("time") and is_axis(channels[0][:]):
            intervals_s = [even_interval(channels.pop(0)[:])]
        # An increment of 1 is what LabVIEW writes when it was told none.
        rate_hz = one_rate([interval for interval in intervals_s if interval != 1])
        return SignalFile(side_by_side([each[:] for each in channels]), rate_hz, [each.name for each in channels])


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
    intervals_s = [each["abscissa_inc"] if each["abscissa_spacing"] else even_interval(each["x"]) for each in in_time]
    channels = [each["data"][: each["num_pts"]] for each in in_time]
    return SignalFile(side_by_side(channels), one_rate(intervals_s), [each["id1"] for each in in_time])
