"""What counts as a word."""

import zlib
from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np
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
    vocabulary: list[str]


def word_hashes(texts: list[str]) -> WordHashes:
    by_text = [Counter(words(text) or [""]) for text in texts]
    found = [*chain.from_iterable(by_text)]
    vocabulary = {word: code for code, word in enumerate(dict.fromkeys(found))}
    codes = np.fromiter(map(vocabulary.__getitem__, found), np.int64, len(found))
    counts = np.fromiter(chain.from_iterable(each.values() for each in by_text), np.int64, len(found))
    hashes = np.array([zlib.crc32(word.encode()) for word in vocabulary], np.int64)
    return WordHashes(np.arange(len(texts)).repeat([*map(len, by_text)]), hashes[codes], counts, codes, [*vocabulary])
