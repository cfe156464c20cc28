"""NumPy and MATLAB files, in which channels, times and rate are told apart by name and shape."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.files.limits import require_small_enough
from models.files.signal_file import SPECTRUM_WORDS, SignalFile, Unreadable, holds_spectra, side_by_side
from models.files.time_axis import even_interval, is_axis, one_rate

RATE_NAME = re.compile(r"fs|sr|rate|.*sampl(e|ing)_?(rate|freq\w*?)(_hz)?", re.IGNORECASE)
# Cells and structs are left unread, since their shapes say nothing of how much they unpack to.
MAT_NUMBERS = re.compile(r"double|single|u?int\d+|logical")
TIME_NAME = re.compile(r"t|times?(_s|_domain|_axis)?", re.IGNORECASE)


def read_numpy(path: Path, variables: Sequence[str]) -> SignalFile:
    if path.suffix.lower() == ".npy":
        return _choose({"array": np.load(path, mmap_mode="r", allow_pickle=False)}, [])
    with np.load(path, allow_pickle=False) as archive:
        # A sample unpacks to 8 bytes at most. Those of narrower kinds are counted once they are loaded.
        require_small_enough(sum(member.file_size for member in archive.zip.infolist()) // 8)
        return _choose(dict(archive), variables)


def read_mat(path: Path, variables: Sequence[str]) -> SignalFile:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] == 2:
        raise Unreadable("is a MATLAB 7.3 file. Save it with -v7")
    shapes = {name: shape for name, shape, kind in scipy.io.whosmat(path) if MAT_NUMBERS.fullmatch(kind)}
    require_small_enough(sum(map(math.prod, shapes.values())))
    arrays = scipy.io.loadmat(path, variable_names=list(shapes))
    return _choose({name: array for name, array in arrays.items() if not name.startswith("__")}, variables)


def _choose(arrays: dict[str, NDArray[Any]], variables: Sequence[str]) -> SignalFile:
    require_small_enough(sum(array.size for array in arrays.values()))
    numeric = {name: np.squeeze(array) for name, array in arrays.items() if array.dtype.kind in "iufc"}
    rates_hz = (float(array) for name, array in numeric.items() if not array.ndim and RATE_NAME.fullmatch(name))
    rate_hz = next(rates_hz, None)
    signals = {name: array for name, array in numeric.items() if array.ndim in (1, 2)}
    if axes := [name for name, array in signals.items() if TIME_NAME.fullmatch(name) and is_axis(array.ravel())]:
        times = signals.pop(axes[0])
        rate_hz = rate_hz or one_rate([even_interval(times.astype(float))])
        variables = variables or [name for name, array in signals.items() if max(array.shape) == len(times)]
    elif not variables and any(SPECTRUM_WORDS.match(name) for name in signals):
        raise holds_spectra()
    if not variables and len(signals) == 1:
        variables = list(signals)
    if not variables or not set(variables) <= set(signals):
        found = ", ".join(f"{name} {array.shape}" for name, array in signals.items()) or "none of one or two dimensions"
        raise Unreadable(f"has these arrays: {found}. Name the channels with --variable, once for each")
    if any(SPECTRUM_WORDS.match(name) for name in variables):
        raise holds_spectra()
    # Time runs along the longer side.
    chosen = [signals[name] for name in variables]
    tables = [np.atleast_2d(each.T if each.shape[0] > each.shape[-1] else each) for each in chosen]
    if len(tables[0]) > 1 and not np.iscomplexobj(tables[0]) and is_axis(tables[0][0]):
        rate_hz = rate_hz or (one_rate([interval]) if (interval := even_interval(tables[0][0])) < 0.05 else None)
        tables[0] = tables[0][1:]
    channels = [channel / 2**15 if channel.dtype == np.int16 else channel for table in tables for channel in table]
    return SignalFile(side_by_side(channels), rate_hz, list(variables) if len(variables) == len(channels) > 1 else [])
