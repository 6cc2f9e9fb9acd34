"""Which labels of a group column mean that the person gave no answer, and which only the user can tell."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

from fairness_checks.labels import AMBIGUOUS_SPELLINGS, MISSING_SPELLINGS

# All of these are label keys without their accents.
_BY_LANGUAGE = {
    "English": "#n/a, -, --, ?, blank, did not answer, did not disclose, missing, n.a, n/a, no answer, no data, "
    "no response, not answered, not applicable, not available, not collected, not declared, not disclosed, "
    "not given, not known, not provided, not recorded, not reported, not specified, not stated, "
    "other or unknown, other / unknown, other/unknown, unanswered, undeclared, undisclosed, unk, unreported, "
    "unspecified",
    "German": "k.a, k. a, keine antwort, nicht angegeben, nicht bekannt, ohne angabe, unbekannt",
    "French": "inconnu, inconnue, non communique, non declare, non precise, non renseigne, non renseignee, "
    "non specifie, pas de reponse, sans reponse",
    "Spanish": "desconocida, desconocido, no consta, no contesta, no declarado, no especificado, no indicado, "
    "no informado, no responde, no sabe/no contesta, ns/nc, sin dato, sin datos, sin especificar, sin respuesta",
    "Portuguese": "desconhecida, desconhecido, ignorada, ignorado, nao declarada, nao declarado, "
    "nao especificado, nao informada, nao informado, nao respondeu, sem declaracao, sem informacao, sem resposta",
    "Dutch": "geen antwoord, geen opgave, niet bekend, niet ingevuld, niet opgegeven, niet vermeld, onbekend",
}
UNKNOWN_SPELLINGS = frozenset(", ".join(_BY_LANGUAGE.values()).split(", "))
# How a refusal starts, perhaps after one of the subjects.
UNKNOWN_OPENINGS = (
    *("choose not", "chose not", "declin", "do not want", "do not wish", "does not wish", "don't want"),
    *(
        "don't wish",
        "information not provided",
        "prefer not",
        "prefers not",
        "rather not",
        "refus",
        "unknown",
    ),
    *(
        "keine angabe",
        "mochte ich nicht",
        "mochte keine",
        "mochte nicht",
        "ne souhaite pas",
        "prefere ne pas",
    ),
    *("prefiero no", "prefiro nao", "liever niet", "wil ik niet", "wil niet", "zeg ik liever niet"),
)
SUBJECTS = ("i would", "i'd", "i", "would", "applicant", "candidate", "patient", "ich", "je", "ik")
UNKNOWN_ENDING = " not available"

_OPENING = re.compile(f"(({'|'.join(SUBJECTS)}) )?({'|'.join(UNKNOWN_OPENINGS)})")
_SUSPECT_WORDS = re.compile(rf"\b({'|'.join(UNKNOWN_OPENINGS)}|wish)|disclos")
_BRACKET = re.compile(r" ?[(\[][^()\[\]]*[)\]]$")
_NINES = re.compile("-?9+")
_SEXES = frozenset({"female", "male"})


def is_unknown(key: str, column: Collection[str] = ()) -> bool:
    """Whether a label key plainly means no answer. `column` holds the keys of the column's other labels.

    >>> is_unknown("i prefer not to say"), is_unknown("u"), is_unknown("u", {"female", "male"})
    (True, False, True)
    """
    if key in MISSING_SPELLINGS or (key == "u" and _SEXES.issubset(column)):
        return True
    whole = _without_accents(key)
    bare = _BRACKET.sub("", whole).rstrip(".") or whole[1:-1]
    return any(
        text in UNKNOWN_SPELLINGS or _OPENING.match(text) or text.endswith(UNKNOWN_ENDING)
        for text in (bare, bare.rpartition(" - ")[2])
    )


def is_doubtful(key: str, column: Collection[str]) -> bool:
    """Whether a label that is not plainly unknown may mean no answer all the same."""
    if _NINES.fullmatch(key):
        # In a run of codes, 9 only follows 8.
        return key.startswith("-") or f"{key[:-1]}8" not in column
    if key == "x":
        return not _SEXES.isdisjoint(column)
    return key in AMBIGUOUS_SPELLINGS or key == "u" or bool(_SUSPECT_WORDS.search(_without_accents(key)))


def _without_accents(key: str) -> str:
    if key.isascii():
        return key
    return "".join(mark for mark in unicodedata.normalize("NFD", key) if not unicodedata.combining(mark))
