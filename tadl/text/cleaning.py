"""The text cleaning of Breidenstein & Labeau (2024)."""

import string
import unicodedata
from functools import cache
from typing import Literal

import regex

Cleaning = Literal["english", "french"]
SHORTEST_WORD = 3
_PUNCTUATION_AND_DIGITS = str.maketrans(string.punctuation, " " * len(string.punctuation), string.digits)


@cache
def _stop_words(language: Cleaning) -> frozenset[str]:
    from bm25s import stopwords

    return frozenset({"english": stopwords.STOPWORDS_EN_PLUS, "french": stopwords.STOPWORDS_FRENCH}[language])


def clean(text: str, language: Cleaning) -> str:
    """Lower case, without punctuation, digits, stop words, French accents or words under three letters."""
    stop = _stop_words(language)
    kept = " ".join(word for word in text.lower().translate(_PUNCTUATION_AND_DIGITS).split() if word not in stop)
    if language == "french":
        kept = regex.sub(r"\p{Mn}", "", unicodedata.normalize("NFD", kept))
    return " ".join(word for word in kept.split() if len(word) >= SHORTEST_WORD)
