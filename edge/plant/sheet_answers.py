"""Turns what a person says of the saw line's sheet into a mapping."""

from collections.abc import Mapping

from msgspec.structs import replace

from edge.plant.sheet_mapping import SheetMapping
from edge.plant.store.store import Store
from edge.plant.vocabulary import USUAL_SOUND_WORDS, Vocabulary
from edge.reports.language import _
from models.errors import InputError
from models.files.tables import label_key

# What a word can mean. SAME_AS is followed by a defect's label.
SOUND, DEFECT, NOTHING, SAME_AS = "sound", "defect", "nothing", "as:"


def meaning_of(word: str, mapping: SheetMapping, vocabulary: Vocabulary) -> str | None:
    """The answer that the mapping already gives for a word of the sheet, if any."""
    if mapping.skips(word):
        return NOTHING
    if not vocabulary.knows(word):
        return None
    if vocabulary.is_sound(word):
        return SOUND
    return DEFECT if label_key(label := vocabulary.spelt(word)) == label_key(word) else SAME_AS + label


def is_settled(word: str, vocabulary: Vocabulary) -> bool:
    """Whether no answer may change a word: it is the sound label, or a defect that a model knows."""
    trained = set(map(label_key, vocabulary.trained)) - USUAL_SOUND_WORDS
    return vocabulary.is_named_sound(word) or label_key(word) in trained


def with_meanings(store: Store, mapping: SheetMapping, meanings: Mapping[str, str]) -> SheetMapping:
    """The mapping in which each of these words has its meaning."""
    vocabulary = Vocabulary(store, mapping)
    changed = {
        word: meaning
        for word, meaning in meanings.items()
        if meaning and meaning != meaning_of(word, mapping, vocabulary) and not is_settled(word, vocabulary)
    }
    if not changed:
        return mapping
    keys, sound = set(map(label_key, changed)), vocabulary.sound_label
    # The known defects are listed first, so that a new word does not outrank them as the worst.
    labels: dict[str, list[str]] = {label: [] for label in [*vocabulary.defects, sound]}
    for label, words in mapping.labels.items():
        kept = [word for word in (label, *words) if label_key(word) not in keys and word not in labels]
        labels[vocabulary.spelt(label)] += kept
    skipped = [word for word in mapping.skip if label_key(word) not in keys]
    # A label that gets another meaning leaves its other words as they were: each a defect.
    for label in [label for label in labels if label_key(label) in keys]:
        labels |= {word: [] for word in labels.pop(label)}
    labels |= {" ".join(word.split()): [] for word, meaning in changed.items() if meaning == DEFECT}
    for word, meaning in changed.items():
        if meaning == NOTHING:
            skipped.append(word)
        elif meaning == SOUND:
            labels[sound].append(word)
        elif meaning != DEFECT:
            if (label := meaning.removeprefix(SAME_AS)) == sound or label not in labels:
                raise InputError(_("{label} is not marked as a defect. Go back, and change an answer.", label=label))
            labels[label].append(word)
    return replace(mapping, labels=labels, sound=sound, skip=skipped)
