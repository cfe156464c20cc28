"""Training a model from a data set."""

import numpy as np

from models.errors import InputError
from models.impact.model import Model
from models.training.auto import train_auto
from models.training.dataset import Dataset, Progress, quietly
from models.training.limits import MIN_SOUND_BLOCKS
from models.training.modal.recipe import train_modal
from models.training.options import Options
from models.training.paper import train_paper
from models.training.tuning import merged_name, tune

DEFAULTS = Options()
RECIPES = {"auto": train_auto, "modal": train_modal, "paper": train_paper}
# A side that is off by more than this share moves the modes as far as a defect does.
SAME_SIZE = 0.02


def train(dataset: Dataset, options: Options = DEFAULTS, progress: Progress = quietly) -> Model:
    # Defects are learnt apart and merged afterwards, which is more accurate. Only sound must be settled first.
    merged = {label: merged_name(label, options.trade_off.merge) for label in dataset.label_names}
    dataset = dataset.relabelled({label: name for label, name in merged.items() if name == options.sound_label})
    if options.recipe != "modal":
        _require_one_shape(dataset)
        dataset.require_label(options.sound_label)
    dataset = _real_or_simulated(dataset, options.sound_label)
    if len(dataset.samples) < 2:
        raise InputError("There is only one specimen with a good hit. Record at least two, and better twenty.")
    if options.recipe == "paper" and len(dataset.label_names) < 2:
        raise InputError("With one label, the paper recipe would pass every block. Use auto, or label some defects.")
    return tune(RECIPES[options.recipe](dataset, options, progress), options.trade_off)


def _require_one_shape(dataset: Dataset) -> None:
    sizes_mm = np.array([sample.specimen.size_mm for sample in dataset.samples if sample.specimen.size_mm])
    if len(sizes_mm) and np.quantile(np.abs(sizes_mm / np.median(sizes_mm, axis=0) - 1).max(axis=1), 0.8) > SAME_SIZE:
        raise InputError(
            "The blocks differ in size, so their spectra cannot be compared, and few would pass. "
            "Give --rig, to train with the modal recipe."
        )


def _real_or_simulated(dataset: Dataset, sound_label: str) -> Dataset:
    """Keep one kind of hit, so that every limit and rate behind a live pass rests on real blocks."""
    real = dataset.with_hits(lambda entry: not entry.simulated)
    simulated = dataset.with_hits(lambda entry: entry.simulated)
    if not (real.samples and simulated.samples):
        return dataset
    # Where no block is labelled sound, the recipe must find them among the rest.
    if real.count(sound_label) >= MIN_SOUND_BLOCKS or not simulated.count(sound_label):
        return real.noting(f"Left out {len(simulated.entries)} simulated hits, and learnt from the real ones alone.")
    return simulated.noting(
        f"Left out {len(real.entries)} real hits, and learnt from the simulated ones alone. To pass live blocks, "
        f"a model needs {MIN_SOUND_BLOCKS} real sound blocks, and this set has {real.count(sound_label)}."
    )
