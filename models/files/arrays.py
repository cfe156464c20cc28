"""NumPy and MATLAB files, in which channels, times and rate are told apart by name and shape."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.files.limits import MAX_CHANNELS, require_small_enough
from models.files.rates import SETTING, rates_in, unit_s
from models.files.signal_file import (
    SPECTRUM_WORDS,
    Rate,
    SignalFile,
    Unreadable,
    from_records,
    holds_spectra,
    side_by_side,
)
from models.files.time_axis import is_axis, rates_of_times

# Cells and structs are left unread, since their shapes say nothing of how much they unpack to.
MAT_NUMBERS = re.compile(r"double|single|u?int\d+|logical")
FREQUENCY_NAME = re.compile(r"f(_?(k?hz|axis|vec|vector))?", re.IGNORECASE)
TIME_NAME = re.compile(r"(t|times?)(_?([mun]?s|sec|seconds|domain|axis|vec|vector|stamps?))?", re.IGNORECASE)


def read_numpy(path: Path, variables: Sequence[str], usual: Sequence[str]) -> SignalFile:
    if path.suffix.lower() == ".npy":
        return _choose({"array": np.load(path, mmap_mode="r", allow_pickle=False)}, [])
    with np.load(path, allow_pickle=False) as archive:
        # A sample unpacks to 8 bytes at most. Those of narrower kinds are counted once they are loaded.
        require_small_enough(sum(member.file_size for member in archive.zip.infolist()) // 8)
        return _choose(dict(archive), variables or _if_held(usual, archive))


def read_mat(path: Path, variables: Sequence[str], usual: Sequence[str]) -> SignalFile:
    import scipy.io

    if scipy.io.matlab.matfile_version(path)[0] == 2:
        raise Unreadable("is a MATLAB 7.3 file. Save it with -v7")
    listed = scipy.io.whosmat(path)
    shapes = {name: shape for name, shape, kind in listed if MAT_NUMBERS.fullmatch(kind)}
    variables = variables or _if_held(usual, shapes)
    has_signals = set(variables) <= set(shapes) and any(math.prod(shape) > 1 for shape in shapes.values())
    if not has_signals and (packed := [(name, kind) for name, _, kind in listed if kind in ("struct", "cell")]):
        name, kind = packed[0]
        how = f", as with save('new.mat', '-struct', '{name}')" * (kind == "struct")
        raise Unreadable(f"keeps its arrays in the {kind} {name!r}. Save each as a variable of its own{how}")
    require_small_enough(sum(map(math.prod, shapes.values())))
    arrays = scipy.io.loadmat(path, variable_names=list(shapes))
    return _choose({name: array for name, array in arrays.items() if not name.startswith("__")}, variables)


def _if_held(names: Sequence[str], held: Iterable[str]) -> Sequence[str]:
    return names if set(names) <= set(held) else ()


def _choose(arrays: dict[str, NDArray[Any]], variables: Sequence[str]) -> SignalFile:
    require_small_enough(sum(array.size for array in arrays.values()))
    numeric = {name: np.squeeze(array) for name, array in arrays.items() if array.dtype.kind in "iufc"}
    settings = [f"{name} = {array:.12e}" for name, array in numeric.items() if not array.ndim and SETTING.search(name)]
    rates = [rate for setting in settings for rate in rates_in(setting)]
    # Blows, channels and frames, in that order.
    stacks = {name: arrays[name] for name in numeric if arrays[name].ndim == 3 and np.argmax(arrays[name].shape) == 2}
    signals = {name: array for name, array in numeric.items() if array.ndim in (1, 2)} | stacks
    timed_frames = None
    for name in [name for name, array in signals.items() if TIME_NAME.fullmatch(name) and is_axis(array.ravel())]:
        timed_frames = len(times := signals.pop(name).ravel())
        rates += rates_of_times(times, unit_s(re.sub("(?i)^t(imes?)?", "", name)))
    if not variables and signals:
        signals = _without_spectra(signals, rates, timed_frames)
        variables = [name for name, array in signals.items() if max(array.shape) == timed_frames]
    if not variables and len(signals) == 1:
        variables = list(signals)
    if not variables or not set(variables) <= set(signals):
        found = ", ".join(f"{name} {array.shape}" for name, array in signals.items()) or "none of one or two dimensions"
        raise Unreadable(f"has these arrays: {found}. Name the channels with --variable, once for each")
    if any(SPECTRUM_WORDS.match(name) for name in variables):
        raise holds_spectra()
    if stacked := [name for name in variables if name in stacks]:
        if len(variables) > 1:
            raise Unreadable(f"has whole blows in {stacked[0]!r}. Name only that array with --variable")
        blows, width, frames = (stack := stacks[stacked[0]]).shape
        return from_records(_scaled(stack.reshape(-1, frames)), list(range(width)) * blows, rates, [])
    # Time runs along the longer side.
    chosen = [signals[name] for name in variables]
    tables = [np.atleast_2d(each.T if each.shape[0] > each.shape[-1] else each) for each in chosen]
    if len(tables[0]) > 1 and not np.iscomplexobj(tables[0]) and is_axis(tables[0][0]):
        rates += rates_of_times(tables[0][0], None)
        tables[0] = tables[0][1:]
    if (count := sum(map(len, tables))) > MAX_CHANNELS:
        raise Unreadable(
            f"has {count} channels, and the limit is {MAX_CHANNELS}. If each is a blow, save each to its own file, "
            "or all as one array shaped (blows, channels, frames), such as NumPy's array[:, None, :]"
        )
    channels = [channel for table in tables for channel in _scaled(table)]
    return SignalFile(side_by_side(channels), rates, list(variables) if len(variables) == len(channels) > 1 else [])


def _scaled(table: NDArray[Any]) -> list[NDArray[Any]]:
    return list(table / 2**15 if table.dtype == np.int16 else table)


def _without_spectra(
    arrays: dict[str, NDArray[Any]], rates: list[Rate], timed_frames: int | None
) -> dict[str, NDArray[Any]]:
    """Leave out frequency axes, and the arrays that are spectra by their name or may be spectra along those axes."""
    axes = [array.real for name, array in arrays.items() if _is_along_frequency(name, array.real.ravel())]
    signals = {
        name: array
        for name, array in arrays.items()
        if not SPECTRUM_WORDS.match(name)
        and not any(_may_be_spectrum(array, axis, rates, timed_frames) for axis in axes)
    }
    if not signals:
        raise holds_spectra(", or name it with --variable if it is there")
    return signals


def _is_along_frequency(name: str, values: NDArray[Any]) -> bool:
    """`f` may be a force, so it counts only if it rises, either plainly or in the order of an FFT's bins."""
    if SPECTRUM_WORDS.match(name):
        return True
    return bool(FREQUENCY_NAME.fullmatch(name)) and (is_axis(values) or is_axis(np.fft.fftshift(values)))


def _may_be_spectrum(array: NDArray[Any], axis_hz: NDArray[Any], rates: list[Rate], timed_frames: int | None) -> bool:
    """Whether an array may hold values along a frequency axis, or is that axis."""
    if np.iscomplexobj(array) or is_axis(array.ravel()):
        return True
    # The two-sided spectrum of a real signal mirrors itself, whether as magnitude, level or phase.
    sizes = np.abs(np.moveaxis(array, int(np.argmax(array.shape)), 0).astype(float))
    if np.ptp(sizes) and any(np.allclose(each, each[::-1], atol=1e-4 * sizes.max()) for each in (sizes, sizes[1:])):
        return True
    if len(sizes) == timed_frames:
        return False
    # A one-sided spectrum has as many points as its axis, or half as many if the axis spans the whole rate.
    is_two_sided = any(math.isclose(np.ptp(axis_hz), rate.hz, rel_tol=0.05) for rate in rates)
    return abs(len(sizes) - max(axis_hz.shape) / (2 if is_two_sided else 1)) <= 2 or not array.min() < 0 < array.max()
