"""The text cleaning of Breidenstein & Labeau (2024)."""

import string
import unicodedata
from typing import Literal

import regex

from tadl.text.language import stop_words

Cleaning = Literal["english", "french"]
SHORTEST_WORD = 3
_PUNCTUATION_AND_DIGITS = str.maketrans(string.punctuation, " " * len(string.punctuation), string.digits)


def clean(text: str, language: Cleaning) -> str:
    """Lower case, without punctuation, digits, stop words, French accents or words under three letters."""
    stop = stop_words({"english": "en", "french": "fr"}[language])
    kept = " ".join(word for word in text.lower().translate(_PUNCTUATION_AND_DIGITS).split() if word not in stop)
    if language == "french":
        kept = regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", kept))
    return " ".join(word for word in kept.split() if len(word) >= SHORTEST_WORD)
