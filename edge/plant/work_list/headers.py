"""What the headers of a yard's sheet mean, in English or Spanish."""

import re
import unicodedata
from collections.abc import Sequence

from edge.reports.language import translatable
from models.impact.lengths import UNIT_WORDS

SIDES = ("length", "width", "height")
FIELDS = {
    "id": translatable("Block's ID"),
    "stone": translatable("Stone"),
    "bench": translatable("Bench"),
    "weight": translatable("Weight"),
    "order": translatable("Order"),
    "length": translatable("Length"),
    "width": translatable("Width"),
    "height": translatable("Height"),
    "size": translatable("Size in one column"),
}
UNITS_KG = {"t": 1000, "kg": 1, "lb": 0.45359237}
_UNIT_WORDS = {
    "t": "t|tn|tm|tons?|tonnes?|toneladas?",
    "kg": "kgs?|kilos?|kilograms?|kilogramos?",
    "lb": "lbs?|pounds?|libras?",
    **UNIT_WORDS,
}
# For each field, the best header first. They are matched without units and without the words in _FILLERS.
_HEADERS = {
    "id": ["(block|bloque|specimen)( id)?|id (block|bloque)|blockid", "id|identificador|identificacion",
           "ref|reference|referencia|tag|etiqueta|serial|serie|marca", ""],
    "stone": ["(stone|piedra|rock|roca)", "material|variety|variedad|lithology|litologia", "product|producto"],
    "bench": ["bench|banco|bancada", "frente|face|tajo", "level|nivel|sector|zone|zona"],
    "weight": ["weight|peso|wt|mass|masa|tonnage|tonelaje"],
    "order": ["order|pedido|orden|po|(sales|purchase|work|customer) order|orden (compra|venta|trabajo)"],
    "length": ["length|largo|longitud|long|len", "l"],
    "width": ["width|ancho|anchura", "w|fondo|depth"],
    "height": ["height|alto|altura", "h|espesor|grueso|thickness"],
    "size": ["(size|dimensions?|dims|medidas?|dimensiones|tamano)( .*)?|l ?x ?[wa] ?x ?[ha]"],
}  # fmt: skip
_FILLERS = re.compile(
    r"\b(n|no|nr|nro|num|number|numero|code|codigo|cod|name|nombre|type|tipo|de|del|of|en|net|neto|gross|bruto|quarry)\b"
)


def unit_named(word: str) -> str | None:
    return next((unit for unit, words in _UNIT_WORDS.items() if re.fullmatch(words, " ".join(_words(word)))), None)


def unit_in(header: str) -> str | None:
    """The last unit that a header names, since `Length in cm` is not in inches."""
    return next(filter(None, map(unit_named, reversed(_words(header)))), None)


def meaning_of(header: str) -> tuple[int, str] | None:
    """How good a header is for a field, with 0 the best, and that field."""
    words = [word for word in _words(header[:100]) if not unit_named(word)]
    if not words:
        return (1, "weight") if unit_in(header[:100]) in UNITS_KG else None
    name = " ".join(_FILLERS.sub("", " ".join(words)).split())
    if not name and not re.fullmatch(r"n|no|nr|nro|num|number|numero|code|codigo|cod", words[-1]):
        return None
    names = {name, re.sub(r"^(block|bloque) | (block|bloque|id)$", "", name)}
    found = (
        (rank, field)
        for field, patterns in _HEADERS.items()
        for rank, pattern in enumerate(patterns)
        if any(re.fullmatch(pattern, each) for each in names)
    )
    return min(found, default=None)


def guess_columns(names: Sequence[str]) -> dict[str, str]:
    """The best column for each field that has one."""
    chosen: dict[str, str] = {}
    meanings = [(meaning, place) for place, name in enumerate(names) if (meaning := meaning_of(name))]
    for (_rank, field), place in sorted(meanings):
        chosen.setdefault(field, names[place])
    return chosen


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text.replace("#", " no ").replace("×", "x"))
    letters = unicodedata.normalize("NFKD", spaced).casefold()
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))
