"""Words, the 2024 paper's cleaning, and the checks on texts that come in through Python."""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal

import numpy as np
import regex

from tadl.messages import TadlError

Cleaning = Literal["english", "french"]
MAX_CHARACTERS = 2_000_000  # a text; a long novel has fewer
# Chinese and Japanese have no spaces, so each of their characters stands for a word.
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_ASCII_SPACES = str.maketrans({chr(code): " " for code in range(128) if not WORD.match(chr(code))})
_DAY, _MONTH = "Mon|Tue|Wed|Thu|Fri|Sat|Sun", "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_DATE = rf"\d{{1,4}}[-/.]\w{{1,3}}[-/.]\d{{1,4}}|(({_DAY}),? )?(\d\d? )?({_MONTH}) +\d+(,? \d{{4}})?"
_TIME = r"\d\d?:\d\d:\d\d([.,]\d+)?(Z| ?[-+]\d\d:?\d\d| [AP]M)?"
_TIMESTAMP = re.compile(rf"(?<![\w:-])((({_DATE}),?[T :])?{_TIME}|\d{{4}}-\d\d-\d\d([T ]\d\d:\d\d)?)(?![\w-]|:\w)")
_HINT_OF_TIMESTAMP = re.compile(r"[-:]\d\d[-:]\d")
_PUNCTUATION_AND_DIGITS = str.maketrans(string.punctuation, " " * len(string.punctuation), string.digits)


def words(text: str) -> list[str]:
    lower = text.lower()
    return lower.translate(_ASCII_SPACES).split() if lower.isascii() else WORD.findall(lower)


def without_timestamps(text: str) -> str:
    """Without the dates and times that logs carry, unless nothing else is left."""
    return (_HINT_OF_TIMESTAMP.search(text) and _TIMESTAMP.sub("", text).strip()) or text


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
    return " ".join(word for word in kept.split() if len(word) > 2)


def as_texts(values: Any) -> list[str]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TadlError(f"Give a sequence of texts, not one {type(values).__name__}: for one text, [text].")
    if getattr(values, "ndim", 1) != 1:
        if (table := np.asarray(values)).shape[1:] != (1,):
            raise TadlError("Give one column of texts, not a table. For embeddings, use encoder='none'.")
        values = table[:, 0]
    texts = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    for position, text in enumerate(texts):
        if not isinstance(text, str) or not text.strip():
            problem = "blank" if isinstance(text, str) else f"missing or not a string ({type(text).__name__})"
            raise TadlError(f"The text at position {position} is {problem}. Remove it or fill it in.")
        if len(text) > MAX_CHARACTERS:
            raise TadlError(f"The text at position {position} is over {MAX_CHARACTERS:,} characters. Split it.")
    return [_canonical(str(text)) for text in texts]


def _canonical(text: str) -> str:
    """One spelling for what editors and systems save in several ways."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()
