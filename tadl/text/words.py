"""What counts as a word."""

import zlib
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import regex

# Chinese and Japanese have no spaces, so each of their characters stands for a word.
WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+")
_ASCII_SPACES = str.maketrans({chr(code): " " for code in range(128) if not WORD.match(chr(code))})


def words(text: str) -> list[str]:
    """The words in lower case. ASCII text takes a quicker way to the same result."""
    lower = text.lower()
    return lower.translate(_ASCII_SPACES).split() if lower.isascii() else WORD.findall(lower)


class WordHashes(NamedTuple):
    """An entry for each distinct word of each text. A text with no word has the empty one."""

    owners: np.ndarray  # the text, in rising order
    hashes: np.ndarray
    counts: np.ndarray  # how often the text has the word
    codes: np.ndarray  # the word's position in `vocabulary`
    vocabulary: np.ndarray


def word_hashes(texts: list[str]) -> WordHashes:
    by_text = [words(text) or [""] for text in texts]
    codes, vocabulary = pd.factorize(np.array(list(chain.from_iterable(by_text)), object))
    owners = np.repeat(np.arange(len(texts)), [len(found) for found in by_text])
    pairs, counts = np.unique(owners * len(vocabulary) + codes, return_counts=True)
    owners, codes = np.divmod(pairs, max(1, len(vocabulary)))
    hashes = np.array([zlib.crc32(word.encode()) for word in vocabulary], np.int64)
    return WordHashes(owners, hashes[codes], counts, codes, vocabulary)
