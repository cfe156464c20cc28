"""Tells from a column's name whether it holds lots, dates, tonnes or something else that is no assay."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_FILLER = re.compile(r"n[or]?|o|or|nro|num|number|numero|id|code|codigo|ref|name|del?|of|on|la|the")
_OF_LAB = "(lab|laboratory|laboratorio|assay|analysis|analytical|analisis|analitico|ensayo|xrf|qc)"
# Each role has its patterns, the surest first. They match a name's words, without such fillers as "no".
LOT = [
    "lote?",
    "lote? batch|batch lot",
    rf"(?!.*{_OF_LAB})(\w+ lot|lote \w+)",
    "batch",
    "(production|product|plant) batch|partida",
]
LOT += ["stockpile|pile|acopio|pila|shipment|consignment"]
BATCH = [rf"{_OF_LAB} (batch|lot|run|job)|(lote|tanda) {_OF_LAB}", "batch|run|job|work ?order|tanda|corrida"]
DATE = [
    "date|fecha",
    "(date )?sampl(ed|ing)( date)?|sample date|fecha (toma )?muestr(a|eo)",
    "(date )?(assayed|analy[sz]ed|tested)( date)?|(assay|analysis|test) date|fecha (analisis|ensayo)",
    r"(?!.*(expir|due|caduc|venc|print))(.* )?(date|fecha|datetime|timestamp)( .*)?",
]
_TONNES = "ton(ne)?s?|tonnage|toneladas?|tonelaje|t|tm|[dw]?mt"
_OF_STOCK = "(lot|lote|net|neto|dry|secas?|seco|wet|metric|available|disponibles?|stock|in stock|total)"
TONNES = [
    rf"({_OF_STOCK} )?({words})( {_OF_STOCK})?"
    for words in (_TONNES, "weight|mass|peso|masa|quantity|qty|cantidad|stock|available")
]
HOLE = ["hole|drill ?hole|bore ?hole|bhid|dhid|sondeo"]
SERIAL = ["serial|sl|sr|seq|sequence|row|line|item|index|order|orden"]
SAMPLE = [r"(field|client|customer|our|your|lab|bag|tag)( sample)?|sample|muestra|identificacion( muestra)?"]
# Where a sample came from and what it costs say nothing of its quality, though a model would learn from them.
NO_ASSAY = [
    "(depth|(depth ?)?(from|to)|easting|northing|elevation|latitude|longitude)( ?m)?",
    r"(.* )?(cost[eo]?|price|precio)( .*)?",
]
ROLES = [*LOT, *BATCH, *DATE, *NO_ASSAY]


def named(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that have a role, the surest first."""
    words = {name: _words(name) for name in names if name}
    return list(dict.fromkeys(name for each in patterns for name, own in words.items() if re.fullmatch(each, own)))


@lru_cache(2**10)
def _words(name: str) -> str:
    """A name as plain lower-case words, without accents, brackets or fillers."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?i:(?<=lot)|(?<=batch)|(?<=hole))(?=(?i:no|id)$)", " ", name[:100])
    plain = unicodedata.normalize("NFKD", re.sub(r"(?<=.)[(\[].*[)\]]", "", spaced)).casefold()
    words = re.findall(r"[^\W_]+", "".join(letter for letter in plain if not unicodedata.combining(letter)))
    kept = " ".join(word for word in words if not _FILLER.fullmatch(word))
    # A filler on its own is a serial number, but N is nitrogen.
    return kept if kept and words != ["s", "no"] else "serial" if name == "#" or {"no", "nr"} & set(words) else name
