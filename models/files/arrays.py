"""NumPy and MATLAB files, whose arrays come with no word on what they are."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.files.signal_file import (
    SPECTRUM_WORDS,
    SignalFile,
    Unreadable,
    even_interval,
    holds_spectra,
    is_axis,
    one_rate,
    require_small_enough,
    side_by_side,
)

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
    rate_hz = next(
        (float(array) for name, array in numeric.items() if not array.ndim and RATE_NAME.fullmatch(name)), None
    )
    signals = {name: array for name, array in numeric.items() if array.ndim in (1, 2)}
    times = next(
        (signals.pop(name) for name in list(signals) if TIME_NAME.fullmatch(name) and is_axis(signals[name].ravel())),
        None,
    )
    if times is not None:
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
    blocks = [
        np.atleast_2d(each.T if each.shape[0] > each.shape[-1] else each)
        for each in map(signals.__getitem__, variables)
    ]
    if len(blocks[0]) > 1 and not np.iscomplexobj(blocks[0]) and is_axis(blocks[0][0]):
        rate_hz = rate_hz or (one_rate([interval]) if (interval := even_interval(blocks[0][0])) < 0.05 else None)
        blocks[0] = blocks[0][1:]
    channels = [channel / 2**15 if channel.dtype == np.int16 else channel for block in blocks for channel in block]
    return SignalFile(side_by_side(channels), rate_hz, list(variables) if len(variables) == len(channels) > 1 else [])
