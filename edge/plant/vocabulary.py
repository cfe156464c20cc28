"""The plant's labels: how each is spelt, which mean sound, and which defect is the worst."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from edge.plant.sheet_mapping import SheetMapping, remembered_mapping
from edge.plant.store.findings import labels_used
from edge.plant.store.store import Store
from models.files.tables import label_key

# Only a whole finding is matched. Words that can also name or answer for a defect are left out: fine, clean, yes, no.
USUAL_SOUND_WORDS = {
    "sound", "good", "ok", "o.k.", "okay", "intact", "flawless", "uncracked", "not cracked", "no crack", "no cracks",
    "no defect", "no defects", "sano", "sana", "bueno", "buena", "bien", "intacto", "intacta", "sin defecto",
    "sin defectos", "sin grieta", "sin grietas", "sin fisura", "sin fisuras",
}  # fmt: skip


class _ModelLabels(msgspec.Struct):
    labels: list[str]
    sound_label: str


class Vocabulary:
    """The labels of the mapping, the stored models and earlier findings. The first of those to spell one wins.

    A usual word for sound is sound, unless the mapping or a model has it as a class beside its own sound label.
    """

    def __init__(self, store: Store, mapping: SheetMapping | None = None) -> None:
        mapping = mapping or remembered_mapping(store.folder)
        models, self._used = _model_labels(store.model_path("*")), labels_used(store.database)
        self._spellings = {
            label_key(word): label for label, words in mapping.labels.items() for word in (label, *words)
        }
        self._worst_first = list(mapping.labels)
        sound = [mapping.sound] if mapping.sound else [x for x in mapping.labels if label_key(x) in USUAL_SOUND_WORDS]
        sound += [model.sound_label for model in models]
        self.trained = [label for model in models for label in model.labels]
        for label in [*sound, *self.trained, *self._used]:
            self.learn(label)
        self._named_sound = [self.tidied(label) for label in [*sound, "sound"]]
        self.sound_label = self._named_sound[0]
        classes = set(map(label_key, [*mapping.labels, *self.trained]))
        self._sound_keys = set(map(label_key, self._named_sound)) | (USUAL_SOUND_WORDS - classes)

    @property
    def labels(self) -> list[str]:
        return sorted(set(self._spellings.values()))

    @property
    def sound(self) -> list[str]:
        """The sound labels, and the other words for them that findings have had."""
        return sorted({*self._named_sound, *(self.tidied(word) for word in self._used if self.is_sound(word))})

    @property
    def defects(self) -> list[str]:
        """The mapping's come first, in its order."""
        return [label for label in dict.fromkeys(self._spellings.values()) if not self.is_sound(label)]

    def learn(self, label: str) -> None:
        self._spellings.setdefault(label_key(label), " ".join(label.split()))

    def knows(self, word: str) -> bool:
        return label_key(word) in self._spellings or self.is_sound(word)

    def tidied(self, word: str) -> str:
        """A word as a finding keeps it: under the mapping's label for it, and with one case and spacing."""
        return self._spellings.get(label_key(word), " ".join(word.split()))

    def spelt(self, word: str) -> str:
        """The one label that a word stands for. Every word for sound gives the sound label."""
        return self.sound_label if self.is_sound(word) else self.tidied(word)

    def is_sound(self, word: str) -> bool:
        return label_key(self.tidied(word)) in self._sound_keys

    def is_defect(self, finding: str | None) -> bool:
        return bool(finding and not self.is_sound(finding))

    def is_named_sound(self, word: str) -> bool:
        """Whether it is the very label that the mapping or a model gives to sound."""
        return label_key(word) in map(label_key, self._named_sound)

    def used_by_label(self) -> dict[str, list[str]]:
        """The words that findings have had, under the label that each now stands for."""
        found: dict[str, list[str]] = {}
        for word in self._used:
            found.setdefault(self.spelt(word), []).append(word)
        return found

    def worst(self, labels: Iterable[str]) -> str:
        """Any defect is worse than sound. Among defects the mapping's order decides, and then the commonest."""
        counts, order = Counter(labels), self._worst_first
        return min(counts, key=lambda each: (self.is_sound(each), [*order, each].index(each), -counts[each], each))


def _model_labels(pattern: Path) -> list[_ModelLabels]:
    found = []
    for path in sorted(pattern.parent.glob(pattern.name)):
        with suppress(OSError, ValueError):  # the collector asks again for a damaged model
            found.append(_labels_in(path))
    return found


@lru_cache(maxsize=1024)  # a model is named by its content, so it never changes
def _labels_in(path: Path) -> _ModelLabels:
    """Reads only the labels, since loading every model would hold up the page."""
    return msgspec.json.decode(path.read_bytes(), type=_ModelLabels)
