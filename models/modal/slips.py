"""Diagnoses an operator's slips, such as swapped cables, each of which would make a sound block look cracked.

Each possible slip is undone in turn, and ranked by its initial estimate. The recipe then fits the likeliest in full.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.documents import Floats
from models.impact import reasons
from models.impact.reasons import Reason
from models.impact.sizes import impossible_size
from models.modal.block import Block
from models.modal.fit import Fit
from models.modal.initial_estimate import mount_attenuation
from models.modal.trial import Trial
from models.physics.shape import Shape, turned_places

SIDES = Reason("length", "length"), Reason("width", "width"), Reason("height", "height")
# How far off a taped side may be. The fit takes up what lies between these.
SIDE_FACTORS = (0.8, 0.9, 1.11, 1.25)
# A tape and uneven faces do not change a side's mean by this share, against the other sides.
MAX_SIZE_ERROR = 0.07
# A rough body is enough to rank sizes.
ROUGH_DEGREE = 7
# A slip is fitted only if undoing it removes this share of the initial mismatch, and leaves a fair match.
LEAST_GAIN, FAIR_MATCH, MAX_TRIED = 0.15, 0.7, 2
# A hit is moved only to a place that matches better by this much, since some places ring much alike.
OWN_PLACE_MARGIN = 0.05
# Places this close, where an edge runs from -1 to 1, are one.
SAME_PLACE = 0.1
# With fewer transfer functions, a crack has too many places to hide.
MIN_TRANSFER_FUNCTIONS = 3
# A mount is sought at these multiples of the band's top, with this damping ratio. It is soft below the last multiple.
MOUNT_FREQUENCIES, MOUNT_DAMPING_RATIO, SOFT_FREQUENCY = np.r_[np.inf, np.geomspace(0.4, 1.3, 9)], 0.1, 2.5
# The sizes that are tried in other units: each side so many times as long as was given.
MISTAKEN_FACTORS = (0.1, 10, 25.4, 304.8, 1000)


class Slip(NamedTuple):
    """`undone` is the test as it would have been without the slip, and `match` is its initial estimate's."""

    match: float
    reason: Reason
    undone: Trial


def rig_slips(trial: Trial) -> Iterator[Slip]:
    """The slips with the hammer or the sensors that could explain a test."""
    yield from _likeliest(trial, _wrong_places(trial))
    yield from _soft_mounts(trial)
    yield from _likeliest(trial, _sensor_slips(trial))


def size_slips(trial: Trial) -> list[Slip]:
    """The slips in taping a block that could explain a test."""
    return [] if trial.block.is_scanned else _likeliest(trial, _other_sizes(trial))


def missed_places(trial: Trial) -> Reason | None:
    """Why a test cannot vouch for a block, if a place has no hit. The limits hold only for the whole rig."""
    missed = sorted(set(range(len(trial.known_places))) - set(trial.recording.places))
    if not missed:
        return None
    places = ", ".join(str(place + 1) for place in missed)
    return Reason.of(
        reasons.MISSED_PLACE, "it has no good hit at place {places}; strike each place in turn", places=places
    )


def wrong_side(fit: Fit) -> Reason | None:
    """Why a taped size is not the block's, if the sound fit had to stretch one side."""
    block = fit.layout.block
    faces_m = np.tensordot(fit.amounts[block.variations.moving] + block.face_amounts, block.variations.faces_m, 1)
    stretches = (faces_m[:, 1, 0, 0] - faces_m[:, 0, 0, 0]) / block.shape.size_m
    errors = np.abs(stretches - np.median(stretches))
    return _another(SIDES[errors.argmax()]) if errors.max() > MAX_SIZE_ERROR else None


def mistaken_unit(trial: Trial) -> Reason | None:
    """Why the size cannot be this block's, if it rings better as one ten times larger, or the like."""
    best, found = max(FAIR_MATCH, trial.match), None
    for factor in MISTAKEN_FACTORS:
        scaled = replace(trial, stone=trial.stone.slowed(factor))
        if scaled.match > best:
            best, found = scaled.match, impossible_size(trial.stone.speed_m_s / scaled.estimate.speed_m_s)
    return found


def _another(side: Reason) -> Reason:
    return Reason.of(reasons.WRONG_SIZE, "it rings like a sound block of another {side}; tape it again", side=side)


def _likeliest(trial: Trial, slips: Iterable[Slip]) -> list[Slip]:
    least = max(FAIR_MATCH, trial.estimate.match + LEAST_GAIN * (1 - trial.estimate.match))
    return sorted((slip for slip in slips if slip.match > least), key=lambda slip: -slip.match)[:MAX_TRIED]


def _wrong_places(trial: Trial) -> Iterator[Slip]:
    """Give each hit the place at which it rings best, of the rig's own and of those turned end for end."""
    if trial.hammer_places is None or (count := len(trial.hammer_places)) == 1:
        return
    places = np.vstack([trial.hammer_places, turned_places(trial.hammer_places, 2)])
    trust = OWN_PLACE_MARGIN * np.eye(len(places))[[hit.place - 1 for hit in trial.hits]]
    by_hit, found = [replace(trial, hits=[hit]).coarse_transfers for hit in trial.hits], []
    for layout in trial.layouts:
        hammers = trial.block.shapes_at(turned_places(places, layout.turn))[:, 0]
        compared = (trial.compared(each, layout.sensors[:, 0], hammers, every=2) for each in by_hit)
        found.append(_best_choices(np.array([each.matches(each.correlations) for each in compared]) + trust[:, None]))
    chosen = max(found, key=lambda each: each[0])[1]
    if wrong := sorted({hit.place for hit, place in zip(trial.hits, chosen, strict=True) if hit.place != place + 1}):
        reason = Reason.of(
            reasons.WRONG_PLACE,
            "it rings like a sound block but the hammer was elsewhere for place {places}; strike each place in turn",
            places=", ".join(map(str, wrong)),
        )
        opposite = places[[count + hit.place - 1 for hit in trial.hits]]
        if np.median(np.linalg.norm(places[chosen] - opposite, axis=1)) < SAME_PLACE:
            reason = Reason(
                reasons.WRONG_PLACE,
                "it rings like a sound block with the hammer's places turned end for end; "
                "count them from the same corner as the sensors",
            )
        hits = [replace(hit, place=int(place) + 1) for hit, place in zip(trial.hits, chosen, strict=True)]
        undone = replace(trial, hits=hits, hammer_places=places)
        yield Slip(undone.match, reason, undone)


def _sensor_slips(trial: Trial) -> Iterator[Slip]:
    """Swap each pair of cables, and leave out each sensor."""
    channels, sensors = trial.hits[0].sensor_channels, list(range(len(trial.sensor_places)))

    def slip(read: list[int], placed: list[int], reason: Reason) -> Slip:
        coarse = replace(trial.coarse_transfers, values=trial.coarse_transfers.values[:, read])
        gains = None if trial.gains is None else trial.gains[placed]
        hits = [hit.with_sensors([channels[each] for each in read]) for hit in trial.hits]
        undone = replace(
            trial, hits=hits, sensor_places=trial.sensor_places[placed], hammer_places=trial.known_places, gains=gains
        )
        estimates = (
            undone.compared(coarse, at.sensors[placed, 0], at.hammers[:, 0], 2).estimate for at in trial.layouts
        )
        return Slip(max(estimate.match for estimate in estimates), reason, undone)

    for a, b in itertools.combinations(sensors, 2):
        reason = Reason.of(
            reasons.SWAPPED_CABLES,
            "it rings like a sound block with channels {one} and {other} swapped; check their cables",
            one=channels[a],
            other=channels[b],
        )
        yield slip([{a: b, b: a}.get(each, each) for each in sensors], sensors, reason)
    for odd in sensors if (len(sensors) - 1) * len(trial.struck_places) >= MIN_TRANSFER_FUNCTIONS else ():
        others = [each for each in sensors if each != odd]
        reason = Reason.of(
            reasons.MISPLACED_SENSOR,
            "it rings like a sound block except on channel {channel}; check its place",
            channel=channels[odd],
        )
        yield slip(others, others, reason)


def _soft_mounts(trial: Trial) -> Iterator[Slip]:
    """Fit every sensor's mount freely, starting from the resonance that best undoes its lag."""
    coarse, found = trial.coarse_transfers, []
    inverses_s = 1 / (MOUNT_FREQUENCIES * trial.block.top * trial.stone.speed_m_s)
    mounts = np.column_stack([2 * MOUNT_DAMPING_RATIO * inverses_s, inverses_s**2])
    for layout in trial.layouts:
        undone = (replace(coarse, values=coarse.values * each) for each in mount_attenuation(mounts, coarse.s))
        compared = [trial.compared(each, layout.sensors[:, 0], layout.hammers[:, 0], every=2) for each in undone]
        found.append(_best_choices(np.abs([each.correlations.mean(axis=1) for each in compared]).T))
    match, chosen = max(found, key=lambda each: each[0])
    if match < FAIR_MATCH:
        return
    freed = replace(trial, hammer_places=trial.known_places, mounts=mounts[chosen])
    squares_s2 = freed.rough_fit.response.mounts[:, 1]
    is_soft = squares_s2 > (SOFT_FREQUENCY * trial.block.top * freed.estimate.speed_m_s) ** -2
    if is_soft.any():
        channels = ", ".join(map(str, np.array(trial.hits[0].sensor_channels)[is_soft]))
        reason = Reason.of(
            reasons.SOFT_MOUNT,
            "it rings like a sound block with a soft mount on channel {channels}; clean the stone and stick it again",
            channels=channels,
        )
        yield Slip(match, reason, freed)


def _best_choices(matches: Floats) -> tuple[float, NDArray[np.intp]]:
    """From matches shaped (items, speeds, choices): the mean match and each item's choice, at the best common speed."""
    means = matches.max(axis=2).mean(axis=0)
    return float(means.max()), matches[:, means.argmax()].argmax(axis=1)


def _other_sizes(trial: Trial) -> Iterator[Slip]:
    """Stretch each side, and swap each pair of sides."""
    size_mm, places = np.array(trial.block.shape.size_mm), np.vstack([trial.struck_places, trial.sensor_places])
    sizes = [
        (size_mm * factor ** np.eye(3)[side], _another(SIDES[side])) for side in range(3) for factor in SIDE_FACTORS
    ]
    for a, b in itertools.combinations(range(3), 2):
        reason = Reason.of(
            reasons.WRONG_SIZE,
            "it rings like a sound block with its {one} and {other} swapped; give the size in order",
            one=SIDES[a],
            other=SIDES[b],
        )
        sizes.append((size_mm[[{a: b, b: a}.get(axis, axis) for axis in range(3)]], reason))
    known = replace(trial, hammer_places=trial.known_places)
    for other_mm, reason in sizes:
        shape, stiffness = Shape(tuple(other_mm)), trial.block.body.stiffness
        match = replace(known, block=Block(shape, stiffness, places, ROUGH_DEGREE)).match
        yield Slip(match, reason, replace(known, block=Block(shape, stiffness, places)))
