"""Learns what a rig does on every hit. Only hum and echoes can be habits: clipping and dead channels never are."""

from collections.abc import Sequence

import numpy as np

from models.documents import Floats
from models.files.manifest import Specimen
from models.impact.checks.habits import NO_HABITS, Habits, UsualEcho
from models.impact.checks.hum import HUM_BAND_HZ, HUM_SHARE_OF_PEAK, hum_shares
from models.impact.checks.quality import refusal_of
from models.impact.checks.second_blow import ECHO_HEIGHT, Echo, echoes_of
from models.impact.hit import Hit

# Enough to tell "always" from "often", and few enough to read twice.
STUDIED_SPECIMENS, MIN_HITS = 60, 8
# A habit shows on this share of the hits.
ALWAYS = 0.9
# Later hits may show it this many times as strongly.
MARGIN = 1.4
# Stronger hum could be taken for the start of the blow.
MAX_HUM_SHARE = 0.2
# An echo's delay varies this much with where the specimen lies, and with its wave speed.
DELAY_SPREAD = 0.08


def learn_habits(specimens: Sequence[Specimen]) -> Habits:
    """Study one hit each of some specimens, or more where the specimens are few."""
    rng = np.random.default_rng(0)
    takes = [
        specimens[place].takes[number]
        for place in rng.permutation(len(specimens))[:STUDIED_SPECIMENS]
        for number in rng.permutation(len(specimens[place].takes))[: max(1, STUDIED_SPECIMENS // len(specimens))]
    ]
    hums, echoes, clear_of_hum = [], [], []
    for hit in (hit for take in takes for hit in take.hits()):
        if (refused := refusal_of(hit)) and refused.code not in ("mains_hum", "double_hit"):
            continue
        hums.append(hum_shares(hit))
        clear_of_hum.append(bool(hums[-1].any()) and _rings_far_above_hum(hit))
        echoes.append(echoes_of(hit, ECHO_HEIGHT / 2) if hit.hammer_channel is None else [])
    if len(hums) < MIN_HITS or len(set(map(len, hums))) > 1:
        return NO_HABITS
    return Habits(_usual_hum(hums) if np.mean(clear_of_hum) >= ALWAYS else (), _usual_echoes(echoes))


def describe_habits(habits: Habits) -> list[str]:
    """A sentence for the model's notes on each habit."""
    hum = [f"The rig always hums, far below the ring. Hum of up to {max(habits.hum_shares, default=0):.0%} is allowed."]
    return (hum if habits.hum_shares else []) + [
        f"The rig always echoes after {1000 * echo.earliest_s:.3g} to {1000 * echo.latest_s:.3g} ms. "
        "That echo is not taken for a second blow."
        for echo in habits.echoes
    ]


def _rings_far_above_hum(hit: Hit) -> bool:
    """Whether under a twentieth of the ring lies in the octave above the hum's band."""
    power = (np.abs(np.fft.rfft(hit.centred[hit.sensor_channels])) ** 2).sum(axis=0)
    first = round(HUM_BAND_HZ * hit.frames / hit.sample_rate_hz)
    return bool(power[first : 2 * first].sum() < 0.05 * power[first:].sum())


def _usual_hum(shares: Sequence[Floats]) -> tuple[float, ...]:
    least, most = np.quantile(np.array(shares), [1 - ALWAYS, ALWAYS], axis=0)
    # Hum is steady, so its share varies as much as the blows do. A wider spread is a fault that comes and goes.
    limits = np.minimum(MARGIN * most, 4 * least).clip(HUM_SHARE_OF_PEAK, MAX_HUM_SHARE)
    return tuple(limits.round(4).tolist()) if (limits > HUM_SHARE_OF_PEAK).any() else ()


def _usual_echoes(echoes_by_hit: list[list[Echo]]) -> tuple[UsualEcho, ...]:
    """Start from each echo that would refuse a hit, the highest first, and look for its like in all the others."""
    found, left = [], [set(echoes) for echoes in echoes_by_hit]
    for seed in sorted((e for echoes in left for e in echoes if e.is_like_a_blow), key=lambda echo: -echo.height):
        if not any(seed in echoes for echoes in left):
            continue
        likes = [like for echoes in left if (like := _like_of(seed, echoes))]
        if len(likes) < ALWAYS * len(left):
            continue
        delays_s, heights = np.array([(like.delay_s, like.height) for like in likes]).T
        earliest_s, latest_s = np.quantile(delays_s, [0.05, 0.95]).tolist()
        margin_s = max(0.01 * latest_s, (latest_s - earliest_s) / 4)
        found.append(
            UsualEcho(earliest_s - margin_s, latest_s + margin_s, MARGIN * float(np.quantile(heights, ALWAYS)))
        )
        left = [echoes - set(likes) for echoes in left]
    return tuple(found)


def _like_of(seed: Echo, echoes: set[Echo]) -> Echo | None:
    near = [e for e in echoes if abs(e.delay_s / seed.delay_s - 1) <= DELAY_SPREAD and e.height >= 0.6 * seed.height]
    return max(near, key=lambda echo: echo.height, default=None)
