"""A training set: specimens whose hits passed the checks. Recordings are streamed, never all held."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from models.documents import Array, Ints
from models.errors import InputError, did_you_mean
from models.files.manifest import Specimen
from models.impact.checks.hit_limits import UNTRAINED, HitLimits
from models.impact.checks.refusals import Checks, refusal_of
from models.impact.hit import Hit
from models.impact.model import AnyRecipe, Example, Training
from models.impact.pick import NO_PICK, Pick
from models.impact.reasons import Reason
from models.impact.recipe import MIN_WINDOW_SHARE
from models.training.em import UNLABELLED
from models.training.hit_limits import Measured, describe_limits, learn_limits
from models.training.options import Options

# With fewer, a limit comes out wide enough for small defects, and a mislabelled block is hard to single out.
MIN_SOUND_BLOCKS = 8
# A side that is off by more than this share moves the modes as far as a defect does.
SAME_SIZE = 0.02
# Wraps a sequence in a progress display, given a few words on what is being done.
Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def quietly(items: Sequence[Any], _doing: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Entry:
    """A good hit, as number `place` in its specimen's recording number `take`, with its length and band."""

    take: int
    place: int
    sample_rate_hz: float
    lead_s: float
    ring_s: float
    usable_band_hz: float
    simulated: bool
    fingerprint: str

    @classmethod
    def of(cls, hit: Hit, take: int, place: int) -> "Entry":
        # Uneven timing varies from hit to hit, so a model must not ask for all that this one had.
        band_hz = hit.usable_band_hz * (0.8 if hit.timing_error_s else 1)
        rate_hz = hit.sample_rate_hz
        return cls(take, place, rate_hz, hit.onset / rate_hz, hit.ring_s, band_hz, hit.simulated, hit.fingerprint)


@dataclass(frozen=True)
class Sample:
    """A specimen and its good hits."""

    specimen: Specimen
    entries: list[Entry]

    def first(self, hits: int) -> "Sample":
        return replace(self, entries=self.entries[:hits])

    def first_hit(self) -> Hit:
        return self.first(1).hits()[0]

    def examples(self, recipe: AnyRecipe) -> list[Example]:
        """As much as the recipe reads of the first hit, or of the first at each place if the hammer roves."""
        firsts = {hit.place: hit for hit in reversed(self.hits() if recipe.is_roving else [self.first_hit()])}
        window, shape = recipe.window, self.specimen.block_shape
        return [
            Example(Array.of(hit.window(window.lead_s, window.window_s)), hit.sample_rate_hz, shape, place)
            for place, hit in sorted(firsts.items())
        ]

    def hits(self) -> list[Hit]:
        takes = {number: self.specimen.takes[number].hits() for number in {entry.take for entry in self.entries}}
        return [takes[entry.take][entry.place] for entry in self.entries]


@dataclass(frozen=True)
class Dataset:
    """`left_out` has a line for each refused hit, and `notes` go into the model."""

    samples: list[Sample]
    channels: int
    hammer_channel: int | None
    left_out: list[str]
    notes: tuple[str, ...] = ()
    hit_limits: HitLimits = UNTRAINED
    pick: Pick = NO_PICK
    cautions: tuple[str, ...] = ()  # about the files, such as a band that a lossy codec has cut
    levels_folder: Path | None = None

    @property
    def entries(self) -> list[Entry]:
        return [entry for sample in self.samples for entry in sample.entries]

    @cached_property
    def owners(self) -> Ints:
        """Each hit's place in `samples`."""
        return np.repeat(np.arange(len(self.samples)), [len(sample.entries) for sample in self.samples])

    @property
    def label_names(self) -> list[str]:
        return sorted({sample.specimen.label for sample in self.samples if sample.specimen.label})

    @cached_property
    def labels(self) -> Ints:
        """Each specimen's place in `label_names`, or UNLABELLED."""
        places: dict[str | None, int] = {name: place for place, name in enumerate(self.label_names)}
        return np.array([places.get(sample.specimen.label, UNLABELLED) for sample in self.samples])

    @property
    def groups(self) -> list[str]:
        return [sample.specimen.group or sample.specimen.id for sample in self.samples]

    @property
    def sample_rate_hz(self) -> float:
        return float(np.quantile([entry.sample_rate_hz for entry in self.entries], 0.5, method="lower"))

    @property
    def is_of_one_size(self) -> bool:
        """Whether most blocks are of one size, as far as their sizes are known."""
        sizes_mm = np.array([shape.size_mm for sample in self.samples if (shape := sample.specimen.block_shape)])
        if not len(sizes_mm):
            return True
        return bool(np.quantile(np.abs(sizes_mm / np.median(sizes_mm, axis=0) - 1).max(axis=1), 0.8) <= SAME_SIZE)

    def with_sizes(self) -> "Dataset":
        """If any block has a size, leave out those that have none."""
        sized = [bool(sample.specimen.block_shape) for sample in self.samples]
        return self.keeping(sized, "have no size") if any(sized) else self

    def only(self, places: Iterable[int]) -> "Dataset":
        return replace(self, samples=[self.samples[place] for place in places])

    def relabelled(self, names: Mapping[str, str]) -> "Dataset":
        return self._changed(lambda specimen: replace(specimen, label=names.get(specimen.label or "", specimen.label)))

    def ungrouped(self) -> "Dataset":
        return self._changed(lambda specimen: replace(specimen, group=None))

    def covering(self, ring_s: float, band_hz: float) -> "Dataset":
        """Drop the hits that are shorter or narrower than this."""
        return self.with_hits(
            lambda entry: entry.ring_s >= MIN_WINDOW_SHARE * ring_s and entry.usable_band_hz >= band_hz
        )

    def with_hits(self, wanted: Callable[[Entry], bool]) -> "Dataset":
        samples = [Sample(sample.specimen, list(filter(wanted, sample.entries))) for sample in self.samples]
        return replace(self, samples=[sample for sample in samples if sample.entries])

    def noting(self, note: str) -> "Dataset":
        """Add a sentence for the model's notes, on what was left out and why."""
        return replace(self, notes=(*self.notes, note))

    def keeping(self, kept: Sequence[bool], fault: str) -> "Dataset":
        """Leave out the specimens that are not `kept`, with a note that names them and their `fault`."""
        names = [sample.specimen.id for sample, keep in zip(self.samples, kept, strict=True) if not keep]
        note = f"Left out {len(names)} blocks that {fault}: {', '.join(names)}."
        return self.only(np.flatnonzero(kept)).noting(note) if names else self

    def with_rows_of_tests(self, labels: Sequence[str | None]) -> "Dataset":
        """Give each specimen one row, as features of a whole test do, and these labels."""
        pairs = zip(self.samples, labels, strict=True)
        return replace(self, samples=[Sample(replace(s.specimen, label=label), s.entries[:1]) for s, label in pairs])

    def usual_extent(self) -> tuple[float, float]:
        """The seconds of ring and the hertz of band that nearly every hit has, so that a few odd ones set no limit."""
        ring_s, band_hz = np.quantile([(e.ring_s, e.usable_band_hz) for e in self.entries], 0.02, 0, method="lower")
        return float(ring_s), float(band_hz)

    def count(self, label: str) -> int:
        return sum(sample.specimen.label == label for sample in self.samples)

    def thinned(self, max_specimens: int, max_hits: int, seed: int) -> "Dataset":
        """Take a subset. Labelled specimens are kept first, and scarce labels before common ones."""
        order = np.random.default_rng(seed).permutation(len(self.samples)).tolist()
        seen: Counter[int] = Counter()
        ranks = {}
        for place in order:
            seen[self.labels[place]] += 1
            ranks[place] = (self.labels[place] == UNLABELLED, seen[self.labels[place]])
        kept = [self.samples[place] for place in sorted(sorted(order, key=ranks.__getitem__)[:max_specimens])]
        hits_each = max(1, max_hits // len(kept))
        return replace(self, samples=[sample.first(hits_each) for sample in kept])

    def description(
        self,
        options: Options,
        recipe: AnyRecipe,
        notes: list[str],
        examples: Sequence[Sample] = (),
        simulated_labels: Sequence[str] = (),
    ) -> dict[str, Any]:
        """The fields of a model that say what it was trained on."""
        counts = Counter(sample.specimen.label or "" for sample in self.samples)
        sound = [sample for sample in self.samples if sample.specimen.label == options.sound_label]
        others = [sample for sample in self.samples if sample.specimen.label not in (None, options.sound_label)]
        return {
            "recipe": recipe,
            "simulated": any(entry.simulated for entry in self.entries),
            "labels": self.label_names,
            "sound_label": options.sound_label,
            "channels": self.channels,
            "hammer_channel": self.hammer_channel,
            "sample_rate_hz": self.sample_rate_hz,
            "hit_limits": self.hit_limits,
            "training": Training(
                specimens={label: counts[label] for label in self.label_names},
                unlabelled_specimens=counts[""],
                hits=len(self.entries),
                seed=options.seed,
                pick=self.pick,
                simulated_labels=list(simulated_labels),
                notes=[*self.notes, *describe_limits(self.hit_limits), *notes],
                examples=[each for sample in examples or sound[:1] + others[:1] for each in sample.examples(recipe)],
            ),
        }

    def _changed(self, change: Callable[[Specimen], Specimen]) -> "Dataset":
        return replace(self, samples=[Sample(change(sample.specimen), sample.entries) for sample in self.samples])

    def require_label(self, sound_label: str) -> None:
        names = self.label_names
        if sound_label not in names:
            raise InputError(
                f"No specimen with a good hit is labelled {sound_label!r}; the labels are {names}. "
                f"Label some sound blocks, or name their label with --sound.{did_you_mean(sound_label, names)}"
            )


def survey(specimens: Sequence[Specimen], progress: Progress = quietly) -> Dataset:
    """Check every hit for faults, set the rig's limits from the rest, and leave out those beyond the limits."""
    entries: list[tuple[int, Entry]] = []
    measured: list[Measured] = []
    refused: list[tuple[Path, Reason]] = []
    layouts: dict[tuple[int, int | None], Path] = {}
    picks: set[Pick] = set()
    cautioned: dict[str, list[Path]] = {}
    for owner, specimen in enumerate(progress(specimens, "Checking hits")):
        for number, take in enumerate(specimen.takes):
            if caution := (recording := take.recording()).caution():
                cautioned.setdefault(caution, []).append(take.path)
            for place, hit in enumerate(recording.hits()):
                if fault := (checks := Checks(hit)).fault():
                    refused.append((take.path, fault))
                    continue
                layouts.setdefault((hit.channels, hit.hammer_channel), take.path)
                picks.add(hit.pick)
                entries.append((owner, Entry.of(hit, number, place)))
                measured.append(Measured.of(checks))
    if not entries:
        raise _all_refused(Counter(reason for _, reason in refused).most_common(1)[0][0], specimens[0])
    if len(layouts) > 1:
        found = "; ".join(f"{path} has {count} channels, hammer {at}" for (count, at), path in layouts.items())
        raise InputError(f"The recordings are not from one rig: {found}. Train a model for each rig.")
    (limits, is_beyond), samples = learn_limits(measured), [Sample(specimen, []) for specimen in specimens]
    for (owner, entry), may_be_refused in zip(entries, is_beyond, strict=True):
        take = specimens[owner].takes[entry.take]
        if may_be_refused and (doubt := refusal_of(take.hits()[entry.place], limits)):
            refused.append((take.path, doubt))
        else:
            samples[owner].entries.append(entry)
    samples, left_out = [each for each in samples if each.entries], [f"{path}: {why}" for path, why in refused]
    cautions = tuple(f"{_first_of(paths)}: {caution}" for caution, paths in cautioned.items())
    return Dataset(
        samples, *next(iter(layouts)), left_out, hit_limits=limits, pick=_usual_pick(picks), cautions=cautions
    )


def _first_of(paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {len(paths) - 1} more" if len(paths) > 1 else str(paths[0])


def _all_refused(commonest: Reason, specimen: Specimen) -> InputError:
    advice = specimen.takes[0].recording().dead_channel_advice() or "Look at one with `tapstone inspect`."
    return InputError(f"Every hit was refused, most often as {commonest.text!r}. {advice}")


def _usual_pick(picks: set[Pick]) -> Pick:
    """The pick that a model can remember: the only one made, and on every file that has as many channels."""
    made = {pick for pick in picks if pick.variables or pick.channels}
    if len(made) != 1:
        return NO_PICK
    (usual,) = made
    return NO_PICK if any(pick.file_channels == usual.file_channels for pick in picks - made) else usual
