"""The checks on texts that come in, and the one spelling that they are given."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tadl.messages import TadlError
from tadl.text.records import is_chat, said

MAX_CHARACTERS = 2_000_000  # of one text; a long novel has fewer


def as_texts(values: Any) -> list[str]:
    """Any sequence, array, Series or table of one column, as a list of texts."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TadlError(f"Give a sequence of texts, not one {type(values).__name__}: for one text, [text].")
    if getattr(values, "ndim", 1) != 1:
        if (table := np.asarray(values)).shape[1:] != (1,):
            raise TadlError("Give one column of texts, not a table. For embeddings, use encoder='none'.")
        values = table[:, 0]
    texts = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    for position, text in enumerate(texts):
        if not isinstance(text, str) and (isinstance(text, dict) or is_chat(text)):
            text = texts[position] = said(text) or text
        if not isinstance(text, str) or not text.strip():
            problem = "blank" if isinstance(text, str) else f"missing or not a string ({type(text).__name__})"
            raise TadlError(f"The text at position {position} is {problem}. Remove it or fill it in.")
        if len(text) > MAX_CHARACTERS:
            raise too_long(f"The text at position {position}")
    return [canonical(str(text)) for text in texts]


def too_long(place: str) -> TadlError:
    return TadlError(f"{place} is over {MAX_CHARACTERS:,} characters. Split it.")


def canonical(text: str) -> str:
    """One spelling for what editors and systems save in several ways."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).replace("\xa0", " ")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).strip()
