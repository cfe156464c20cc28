"""The plant's labels: how each is spelt, which mean sound, and which defect is the worst."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from edge.plant.sheet_mapping import SheetMapping, remembered_mapping
from edge.plant.store.findings import labels_used
from edge.plant.store.store import Store
from models.files.tables import label_key


class _ModelLabels(msgspec.Struct):
    labels: list[str]
    sound_label: str


class Vocabulary:
    """The labels of the mapping, the stored models and earlier findings. The first of those to spell one wins."""

    def __init__(self, store: Store, mapping: SheetMapping | None = None) -> None:
        mapping = mapping or remembered_mapping(store.folder)
        models = _model_labels(store.model_path("*"))
        self._spellings = {
            label_key(word): label for label, words in mapping.labels.items() for word in (label, *words)
        }
        self._worst_first = list(mapping.labels)
        sound = [*filter(None, [mapping.sound]), *(model.sound_label for model in models)]
        for label in [*sound, *(label for model in models for label in model.labels), *labels_used(store.database)]:
            self.learn(label)
        self.sound = sorted({self.spelt(label) for label in [*sound, "sound"]})

    @property
    def labels(self) -> list[str]:
        return sorted(set(self._spellings.values()))

    def learn(self, label: str) -> None:
        self._spellings.setdefault(label_key(label), " ".join(label.split()))

    def spelt(self, word: str) -> str:
        """The label that a word stands for, whatever its case and spacing."""
        return self._spellings.get(label_key(word), " ".join(word.split()))

    def is_sound(self, word: str) -> bool:
        return label_key(self.spelt(word)) in map(label_key, self.sound)

    def worst(self, labels: Iterable[str]) -> str:
        """Any defect is worse than sound. Among defects the mapping's order decides, and then the commonest."""
        counts, order = Counter(labels), self._worst_first
        return min(counts, key=lambda each: (self.is_sound(each), [*order, each].index(each), -counts[each], each))


def _model_labels(pattern: Path) -> list[_ModelLabels]:
    """Reads only the labels, since loading every model would hold up the page."""
    found = []
    for path in sorted(pattern.parent.glob(pattern.name)):
        with suppress(OSError, ValueError):  # the collector asks again for a damaged model
            found.append(msgspec.json.decode(path.read_bytes(), type=_ModelLabels))
    return found
