"""Finds the frequencies, damping and strength of the modes in a recording of one or more taps on an unknown piece.

Candidates are the peaks of tapered spectra of many lengths and, for modes that die too soon for a taper, fitted
exponentials. Either kind may come from a thump, a rattling support or the room. So a candidate is kept only if it
starts at the blow, was not there before it, and is shared by the taps.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.fft import prev_fast_len, rfft
from scipy.ndimage import percentile_filter
from scipy.signal import find_peaks
from scipy.signal.windows import hann

from models.documents import Floats
from models.impact.hit import Hit
from models.impact.pole_fit import fit_poles

MIN_WINDOW_FRAMES, MAX_WINDOW_FRAMES = 128, 2**20
STEP_SHARE = 1 / 8  # how much later the second window starts
# The floor is the lower quartile of this many bins, on a peak's louder side. Noise never stands so far above it.
FLOOR_BINS, MIN_CLARITY_DB = 41, 21
# Summed taps have a smoother floor. And at a frequency that is already known, still less shows that a tap has it.
MIN_SUMMED_CLARITY_DB, HEARD_DB = 17, 12
MIN_PROMINENCE_DB = 6  # a doubling: less is noise on a slope
# The taper spreads a tone over this many bins each way, and fewer cycles cannot be told from rumble.
LOBE_BINS, MIN_CYCLES = 2, 8
MAX_DAMPING_RATIO = 0.04  # more is a thud
# The least and the usual damping of stone, and a clarity that the blow's own clatter seldom reaches.
MIN_BRIEF_DAMPING_RATIO, USUAL_DAMPING_RATIO, MIN_BRIEF_CLARITY = 0.002, 0.008, 20
# A fitted exponential is checked over this many time constants. Others this many half-widths away are the same tone.
BRIEF_NEPERS, BRIEF_WIDTHS = 8, 1.5
# These shares of the decay are fitted. Two of the fits must agree on a mode to within this many half-widths.
FITTED_SHARES, STABLE_WIDTHS = (1, 1 / 2, 1 / 4, 1 / 8), 0.1
# A bounce or an echo can swell a tone after the blow, but its start keeps this share of its greatest amplitude.
START_SHARE = 0.3
BACKGROUND_SHARE = 0.5
# A mode must be in two taps, and in this share of them. Taps on different faces do not bring out the same modes.
TAP_SHARE = 1 / 3
# The mains and its harmonics, for recordings that start too late to hear them before the blow.
HUM_HZ, HUM_DAMPING_RATIO = np.outer([50, 60], np.arange(1, 13)), 1e-4
# Weaker than this beside the loudest tone, a peak is distortion or rounding.
RANGE_DB = 70
# A bounce or an echo leaves ripples on a tone's flanks: peaks this near to it, and this much weaker.
FLANK_SHARE, FLANK_DB = 0.015, 15


@dataclass(frozen=True)
class Tone:
    """`strength_db` is the amplitude just after the blow, against the strongest tone's. `taps` counts those with it."""

    frequency_hz: float
    damping_ratio: float
    strength_db: float
    taps: int


@dataclass(frozen=True)
class _Candidate:
    """A possible mode, and the length of the window after the blow in which it was found."""

    cycles_a_frame: float
    damping_ratio: float
    clarity_db: float
    frames: int

    @property
    def nepers_a_frame(self) -> float:
        return 2 * math.pi * self.cycles_a_frame * max(self.damping_ratio, 1e-9)

    def covers(self, other: "_Candidate") -> bool:
        return abs(other.cycles_a_frame / self.cycles_a_frame - 1) < BRIEF_WIDTHS * self.damping_ratio


def find_tones(whole: Hit, blows: Sequence[int]) -> list[Tone]:
    """The tones of a recording of one piece, lowest first. `blows` are the frames at which it was struck."""
    rate_hz = whole.sample_rate_hz
    lead, *decays = np.split(np.nan_to_num(whole.centred[whole.sensor_channels], posinf=0, neginf=0), blows, axis=1)
    decays = [decay for decay in decays if decay.shape[1] > MIN_WINDOW_FRAMES and decay.any()]
    if not decays:
        return []
    longest = max(decays, key=np.size)
    peaks = _spectral_peaks(decays)
    poles = [list(_fitted_poles(decay, rate_hz)) for decay in decays]
    briefs: list[_Candidate] = []
    for pole in sorted((pole for own in poles for pole in own), key=lambda pole: -pole.clarity_db):
        if pole.clarity_db > 20 * math.log10(MIN_BRIEF_CLARITY) and not any(map(pole.covers, peaks + briefs)):
            briefs.append(pole)
    struck = (_with_slow_damping(tone, longest) for tone in peaks + briefs if not _is_background(tone, lead, decays[0]))
    candidates = sorted((tone for tone in struck if not _is_hum(tone, rate_hz)), key=lambda tone: tone.cycles_a_frame)
    return _shared_tones(candidates, decays, poles, rate_hz) if candidates else []


def _shared_tones(
    candidates: Sequence[_Candidate], decays: Sequence[Floats], poles: Sequence[Sequence[_Candidate]], rate_hz: float
) -> list[Tone]:
    """Keep the candidates that enough taps have. The arrays are shaped (taps, candidates)."""
    measured = [[_amplitude_and_floor(tone, decay) for tone in candidates] for decay in decays]
    amplitudes, floors = np.transpose(measured, (2, 0, 1))
    heard = amplitudes > floors * 10 ** (HEARD_DB / 20)
    heard &= [[_starts_at_blow(tone, decay) for tone in candidates] for decay in decays]
    heard |= [[any(pole.covers(tone) for pole in own) for tone in candidates] for own in poles]
    # A blow with few of the tones was on something else.
    on_piece = heard.sum(axis=1) > heard.sum(axis=1).max() / 2
    heard, amplitudes, floors = heard[on_piece], amplitudes[on_piece], floors[on_piece]
    # A tap too soft to raise a tone clear of its noise does not count against that tone.
    loudness = np.linalg.norm(amplitudes, axis=1, keepdims=True)
    expected = loudness * (heard * amplitudes / loudness).max(axis=0, initial=0)
    able = (heard | (expected > floors * 10 ** (MIN_CLARITY_DB / 20))).sum(axis=0)
    taps = heard.sum(axis=0)
    kept = np.flatnonzero(taps >= np.maximum(np.clip(able, 1, 2), TAP_SHARE * able))
    strengths_db = 10 * np.log10((amplitudes[:, kept] ** 2).sum(axis=0))
    return [
        Tone(candidates[at].cycles_a_frame * rate_hz, candidates[at].damping_ratio, float(db), int(taps[at]))
        for at, db in zip(kept.tolist(), strengths_db - strengths_db.max(initial=-np.inf), strict=True)
    ]


def _level(signals: Floats, cycles_a_frame: float) -> float:
    """The height of the tapered spectrum at one frequency, over all channels."""
    frames = np.arange(signals.shape[1])
    return float(np.linalg.norm(signals @ (hann(len(frames)) * np.exp(-2j * np.pi * cycles_a_frame * frames))))


def _amplitude_and_floor(tone: _Candidate, decay: Floats) -> tuple[float, float]:
    """The tone's amplitude at the blow, and the amplitude that the spectrum's floor beside it would stand for."""
    signals = decay[:, : tone.frames]
    taper = hann(frames := signals.shape[1])
    levels, at = np.linalg.norm(rfft(signals * taper), axis=0), min(round(tone.cycles_a_frame * frames), frames // 2)
    floor = max(np.percentile(side[:FLOOR_BINS], 25) for side in (levels[at:], levels[at::-1]))
    gain = taper @ np.exp(-tone.nepers_a_frame * np.arange(frames)) / 2
    return _level(signals, tone.cycles_a_frame) / gain, floor / gain


def _starts_at_blow(tone: _Candidate, decay: Floats) -> bool:
    """Whether the tone is there at the start of its window. A later sound is not, however well it seems to ring."""
    signals = decay[:, : tone.frames]
    step = signals.shape[1] // 8
    levels = [_level(signals[:, at * step : (at + 2) * step], tone.cycles_a_frame) for at in range(7)]
    # Later levels should have fallen, so part of the fall that the damping claims is undone before they are compared.
    falls = np.exp(-np.minimum(0.5 * tone.nepers_a_frame * step * np.arange(7), 1.5))
    return bool(levels[0] > START_SHARE * (levels / falls).max())


def _is_background(tone: _Candidate, lead: Floats, decay: Floats) -> bool:
    """Whether the tone was about as loud before the blow."""
    frames = min(lead.shape[1], decay.shape[1], int(math.pi / tone.nepers_a_frame))  # until it has fallen by 27 dB
    if frames * tone.cycles_a_frame < MIN_CYCLES:
        return False
    before, after = (_level(part, tone.cycles_a_frame) for part in (lead[:, -frames:], decay[:, :frames]))
    return before > BACKGROUND_SHARE * after


def _is_hum(tone: _Candidate, rate_hz: float) -> bool:
    is_mains = np.isclose(tone.cycles_a_frame * rate_hz, HUM_HZ, rtol=0.004).any()
    return tone.damping_ratio < HUM_DAMPING_RATIO and bool(is_mains)


def _with_slow_damping(tone: _Candidate, decay: Floats) -> _Candidate:
    """A tone that outlasts the recording gets its damping from its whole fall, which echoes hide over a short step."""
    part = decay.shape[1] // 8
    radians = 2 * np.pi * tone.cycles_a_frame * part
    if tone.damping_ratio * radians * 8 > 1:
        return tone
    levels = np.log([_level(decay[:, at * part :][:, :part], tone.cycles_a_frame) + 1e-300 for at in range(8)])
    loudest = levels[:-1].argmax()
    return replace(tone, damping_ratio=max(0, float((levels[loudest] - levels[-1]) / (radians * (7 - loudest)))))


def _fitted_poles(decay: Floats, rate_hz: float) -> Iterator[_Candidate]:
    """Heavily damped modes overlap, and are over before a taper has risen, so they are fitted as exponentials."""
    fits = []
    for share in FITTED_SHARES:
        start = Hit(decay[:, : int(share * decay.shape[1])], rate_hz)
        # A made-up signal with no noise at all can leave a band exactly empty, and then nothing can be fitted.
        with suppress(np.linalg.LinAlgError), np.errstate(divide="ignore", invalid="ignore"):
            fits.append(fit_poles([start], 0, rate_hz / 2, USUAL_DAMPING_RATIO / share))
    for fit, shorter in combinations(fits, 2):
        for hz, damping_ratio, clarity in np.c_[fit.frequencies_hz, fit.damping_ratios, fit.clarities].tolist():
            frames = int(BRIEF_NEPERS * rate_hz / (2 * math.pi * hz * damping_ratio))
            pole = _Candidate(hz / rate_hz, damping_ratio, 20 * math.log10(clarity), frames)
            # A later sound is fitted as a comb of exponentials that cancel until it comes. Only true modes stay put.
            moves = np.hypot(shorter.frequencies_hz / hz - 1, shorter.damping_ratios - damping_ratio)
            is_stable = (moves < STABLE_WIDTHS * damping_ratio).any()
            if damping_ratio > MIN_BRIEF_DAMPING_RATIO and is_stable and _starts_at_blow(pole, decay):
                yield pole


def _spectral_peaks(decays: Sequence[Floats]) -> list[_Candidate]:
    """The peaks in windows of many lengths, each read in the window where it is clearest."""
    peaks: list[_Candidate] = []
    frames = min(MAX_WINDOW_FRAMES, int(max(decay.shape[1] for decay in decays) / (1 + STEP_SHARE)))
    while frames >= MIN_WINDOW_FRAMES:
        frames = prev_fast_len(frames, real=True)
        for peak in _window_peaks(decays, frames):
            reach = LOBE_BINS / frames + peak.cycles_a_frame * peak.damping_ratio
            known = [other for other in peaks if abs(other.cycles_a_frame - peak.cycles_a_frame) < reach]
            # Peaks that a longer window told apart stay apart.
            if len(known) < 2 and all(other.clarity_db < peak.clarity_db for other in known):
                peaks = [*(other for other in peaks if other not in known), peak]
        frames //= 2
    return peaks


def _window_peaks(decays: Sequence[Floats], frames: int) -> Iterator[_Candidate]:
    """The peaks of the taps' summed spectrum. In a slightly later window, phase gives frequency and height damping."""
    step, taper = int(STEP_SHARE * frames), hann(frames, sym=False)
    taps = [decay[:, : frames + step] for decay in decays if decay.shape[1] >= frames + step]
    signals = np.vstack(taps)
    now, later = rfft(signals[:, :frames] * taper), rfft(signals[:, step:] * taper)
    powers = (np.abs(now) ** 2).sum(axis=0)
    levels_db = 10 * np.log10(powers + 1e-300)
    sides = (percentile_filter(levels_db, 25, FLOOR_BINS, origin=side * (FLOOR_BINS // 2)) for side in (-1, 1))
    clarities_db = levels_db - np.maximum(*sides)
    min_clarity_db = max(MIN_CLARITY_DB - 10 * math.log10(len(taps)), MIN_SUMMED_CLARITY_DB)
    peaks = find_peaks(levels_db, height=levels_db.max() - RANGE_DB, prominence=MIN_PROMINENCE_DB)[0]
    for at in peaks[(clarities_db[peaks] > min_clarity_db) & (peaks >= MIN_CYCLES)].tolist():
        flanks = levels_db[int(at * (1 - FLANK_SHARE)) : math.ceil(at * (1 + FLANK_SHARE))]
        change = np.vdot(now[:, at], later[:, at]) / powers[at] * np.exp(-2j * np.pi * at * step / frames)
        exponent = np.log(change + 1e-300) / step + 2j * np.pi * at / frames
        damping_ratio = float(-exponent.real / abs(exponent))
        peak = _Candidate(float(abs(exponent) / (2 * np.pi)), damping_ratio, float(clarities_db[at]), frames)
        is_ring = levels_db[at] > flanks.max() - FLANK_DB and damping_ratio < MAX_DAMPING_RATIO
        if is_ring and any(_starts_at_blow(peak, tap) for tap in taps):
            yield peak
