"""Training a model from a data set."""

from models.errors import InputError
from models.impact.model import Model
from models.training.auto import train_auto
from models.training.dataset import Dataset, Progress, quietly
from models.training.limits import MIN_SOUND_BLOCKS
from models.training.options import Options
from models.training.paper import train_paper
from models.training.tuning import merged_name, tune

DEFAULTS = Options()


def train(dataset: Dataset, options: Options = DEFAULTS, progress: Progress = quietly) -> Model:
    # Defects are learnt apart and merged afterwards, which is more accurate. Only sound must be settled first.
    merged = {label: merged_name(label, options.trade_off.merge) for label in dataset.label_names}
    dataset = dataset.relabelled({label: name for label, name in merged.items() if name == options.sound_label})
    dataset.require_label(options.sound_label)
    dataset = _real_or_simulated(dataset, options.sound_label)
    if len(dataset.samples) < 2:
        raise InputError("There is only one specimen with a good hit. Record at least two, and better twenty.")
    if options.recipe == "paper" and len(dataset.label_names) < 2:
        raise InputError("With one label, the paper recipe would pass every block. Use auto, or label some defects.")
    recipe = train_paper if options.recipe == "paper" else train_auto
    return tune(recipe(dataset, options, progress), options.trade_off)


def _real_or_simulated(dataset: Dataset, sound_label: str) -> Dataset:
    """Keep one kind of hit, so that every limit and rate behind a live pass rests on real blocks."""
    real = dataset.with_hits(lambda entry: not entry.simulated)
    simulated = dataset.with_hits(lambda entry: entry.simulated)
    if not (real.samples and simulated.samples):
        return dataset
    if real.count(sound_label) >= MIN_SOUND_BLOCKS or not simulated.count(sound_label):
        return real.noting(f"Left out {len(simulated.entries)} simulated hits, and learnt from the real ones alone.")
    return simulated.noting(
        f"Left out {len(real.entries)} real hits, and learnt from the simulated ones alone. To pass live blocks, "
        f"a model needs {MIN_SOUND_BLOCKS} real sound blocks, and this set has {real.count(sound_label)}."
    )
