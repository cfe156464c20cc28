"""Hands a data set to its recipe's training. No other module here knows the recipes apart."""

import dataclasses

from msgspec.structs import replace

from models.documents import Floats
from models.errors import InputError
from models.impact.model import Model
from models.modal.recipe import Modal
from models.modal.training.block_fits import BlockFits as BlockFits
from models.modal.training.block_fits import fit_blocks, learn_and_fit
from models.modal.training.recipe import modal_vectors, train_modal
from models.modal.training.starter import rig_of, starter_model
from models.physics.rig import USUAL_SIZE_MM, Rig
from models.spectral.training.auto import train_auto
from models.spectral.training.levels import keeping_levels as keeping_levels
from models.spectral.training.paper import train_paper
from models.spectral.training.selection import safe_choice
from models.spectral.training.spectra import Extent as Extent
from models.training.dataset import MIN_SOUND_BLOCKS, Dataset, Progress, quietly
from models.training.options import Options, TradeOff
from models.training.tuning import merged_name, tune
from models.training.validation import MixtureChoice

DEFAULTS = Options()


def train(
    dataset: Dataset,
    options: Options = DEFAULTS,
    progress: Progress = quietly,
    block_fits: BlockFits | None = None,
    extent: Extent | None = None,
) -> Model:
    """Train a model. The `block_fits` of these blocks, among others, save the modal recipe nearly all its work.

    Given their `extent`, the auto recipe tries the same spectra as for the others.
    """
    dataset = _usable(dataset, options)
    if options.recipe == "auto":
        with keeping_levels(dataset) as kept:
            model = train_auto(kept, options, progress, extent or Extent.of(dataset))
    elif options.recipe == "paper":
        model = train_paper(dataset, options, progress)
    else:
        if not (block_fits and block_fits.covers(dataset)):
            block_fits = learn_and_fit(dataset, options, progress)
        model = train_modal(dataset, options, block_fits)
    training = replace(model.training, fingerprints=sorted({entry.fingerprint for entry in dataset.entries}))
    return tune(replace(model, training=training), options.trade_off)


def starter(options: Options) -> Model:
    """A model that has seen no block."""
    if not options.rig or options.recipe != "modal":
        raise InputError("Give a manifest to train on, or --rig with the modal recipe to make a starter model.")
    return tune(starter_model(options.rig, options), options.trade_off)


def options_like(model: Model | None, rig: Rig | None, jobs: int) -> Options:
    """How to train a model's successor: with its labels, and with its rig or else the one given."""
    if model and isinstance(modal := model.recipe, Modal) and modal.hammer_places:
        rig = rig_of(modal, Rig(size_mm=modal.size_mm or USUAL_SIZE_MM))
    options = Options("modal" if rig else "auto", jobs=jobs, rig=rig)
    if not model:
        return options
    return dataclasses.replace(options, sound_label=model.sound_label, trade_off=TradeOff(merge=model.policy.merged))


def shared_fits(dataset: Dataset, options: Options, progress: Progress = quietly) -> BlockFits | None:
    """The work that models trained on parts of this data set can share, if the recipe has any."""
    return learn_and_fit(_usable(dataset, options), options, progress) if options.recipe == "modal" else None


def fits_by_model(model: Model, dataset: Dataset, options: Options, progress: Progress) -> BlockFits | None:
    """The same work, as a model that is already trained does it."""
    return fit_blocks(dataset, model.recipe, options.jobs, progress) if isinstance(model.recipe, Modal) else None


def default_vectors(
    dataset: Dataset, options: Options, block_fits: BlockFits | None
) -> tuple[Dataset, list[Floats], MixtureChoice]:
    """The specimens that have vectors, each one's vectors, and a mixture for them, all at safe default settings."""
    if block_fits:
        return modal_vectors(dataset, block_fits)
    choice = safe_choice(dataset, Extent.of(dataset), options.sound_label)
    return dataset, [choice.spectrum.measure(each.hits()).vectors for each in dataset.samples], choice.mixture


def shared_extent(dataset: Dataset, options: Options) -> Extent | None:
    """The window and band for `auto` models trained on parts of this data set. No label goes into them."""
    # Of real and simulated hits, each part may keep either kind.
    is_of_one_kind = len({entry.simulated for entry in dataset.entries}) == 1
    return Extent.of(dataset) if options.recipe == "auto" and is_of_one_kind else None


def _usable(dataset: Dataset, options: Options) -> Dataset:
    # Defects are learnt apart and merged afterwards, which is more accurate. Only sound must be settled first.
    merged = {label: merged_name(label, options.trade_off.merge) for label in dataset.label_names}
    dataset = dataset.relabelled({label: name for label, name in merged.items() if name == options.sound_label})
    if options.recipe != "modal":
        if not dataset.is_of_one_size:
            raise InputError(
                "The blocks differ in size, so their spectra cannot be compared, and few would pass. "
                "Give --rig, to train with the modal recipe."
            )
        dataset.require_label(options.sound_label)
    dataset = _real_or_simulated(dataset, options.sound_label)
    if len(dataset.samples) < 2:
        raise InputError("There is only one specimen with a good hit. Record at least two, and better twenty.")
    if options.recipe == "paper" and len(dataset.label_names) < 2:
        raise InputError("With one label, the paper recipe would pass every block. Use auto, or label some defects.")
    return dataset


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
