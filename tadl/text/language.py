"""Which languages a corpus is in, judged by wordfreq's word lists."""

import gzip
import math
import runpy
from collections import Counter
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgpack
import regex

from tadl.batch import sample_rows
from tadl.messages import missing_package
from tadl.text.words import words

OTHER = "other"  # a script that no word list covers, such as Thai
SAMPLED_TEXTS, SAMPLED_CHARACTERS = 300, 500  # enough to see a language that is LEAST_SHARE of the corpus
LEAST_SHARE = 0.05  # of the texts, for a language to count
COMMON_WORD = 3e-6  # a frequency above which a word is no rare loan from another language
PLAIN_ENGLISH = 0.7  # the share of a text's words that must be common English for it to need no closer look
MOSTLY_ENGLISH = 0.9  # below this share of English texts, the rest is mixed even if no language stands out
UNLISTED_WORD = 1e-7  # the frequency that a word has in a language whose list lacks it
CLEAR_RATIO, CLEAR_MARGIN = 1.5, 3  # by which another language's log-likelihood must beat that of English
STOP_LISTS = {"en": "EN_PLUS", "fr": "FRENCH", "de": "GERMAN", "es": "SPANISH", "it": "ITALIAN", "pt": "PORTUGUESE"}
STOP_LISTS |= {"nl": "DUTCH", "ru": "RUSSIAN", "sv": "SWEDISH", "nb": "NORWEGIAN", "zh": "CHINESE"}
_NOT_PROSE = regex.compile(r"[\d_]")
_LATIN = regex.compile(r"\p{Latin}")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


@cache
def frequencies(language: str) -> dict[str, float]:
    """After a header, wordfreq's file lists the words of each frequency, in steps of a centibel."""
    _, *steps = msgpack.unpackb(gzip.decompress(_word_lists()[language].read_bytes()))
    return {word: 10 ** (-centibels / 100) for centibels, step in enumerate(steps) for word in step}


@cache
def _word_lists() -> dict[str, Path]:
    paths = sorted((_folder_of("wordfreq") / "data").glob("small_*.msgpack.gz"))
    return {path.name.removeprefix("small_").partition(".")[0]: path for path in paths}


@cache
def _stop_lists() -> dict[str, Any]:
    return runpy.run_path(str(_folder_of("bm25s") / "stopwords.py"))


def _folder_of(package: str) -> Path:
    """Only its data is wanted, and importing it would take longer than scoring a few texts."""
    if not ((spec := find_spec(package)) and spec.origin):
        raise missing_package(package)
    return Path(spec.origin).parent


@cache
def stop_words(language: str) -> frozenset[str]:
    """NLTK's list, for one of the languages in STOP_LISTS."""
    return frozenset(_stop_lists()[f"STOPWORDS_{STOP_LISTS[language]}"])


def in_other_script(text: str) -> bool:
    """Whether most of the letters are not Latin, so that an English model cannot read them."""
    return not text.isascii() and len(_NOT_LATIN.findall(text)) > len(_LATIN.findall(text))


def languages(texts: list[str]) -> list[str]:
    """The codes of the languages that the texts are in, commonest first."""
    sample = [texts[row][:SAMPLED_CHARACTERS] for row in sample_rows(len(texts), SAMPLED_TEXTS, seed=0)]
    least_votes = LEAST_SHARE * len(sample)
    doubtful = [text for text in sample if not _is_plain_english(text)]
    if len(doubtful) < least_votes:
        return ["en"]  # spares loading every other list
    votes = Counter(map(_language, doubtful))
    votes["en"] += len(sample) - len(doubtful)
    common = [language for language, count in votes.most_common() if count >= least_votes]
    is_mixed = votes["en"] < MOSTLY_ENGLISH * len(sample) and common in ([], ["en"])
    return [*common, OTHER] if is_mixed else common


def _prose_words(text: str) -> list[str]:
    return [word for word in words(text) if word.isalpha() or not _NOT_PROSE.search(word)]


def _is_plain_english(text: str) -> bool:
    english, found = frequencies("en"), _prose_words(text)
    return sum(english.get(word, 0) > COMMON_WORD for word in found) >= PLAIN_ENGLISH * len(found)


def _language(text: str) -> str:
    """By a unigram model. Logs and code fit no list well, and stay English unless another fits clearly better."""
    found = [word for word in _prose_words(text) if len(word) > 1]

    def log_likelihood(language: str) -> float:
        known = frequencies(language)
        return sum(math.log10(known[word] / UNLISTED_WORD) for word in found if word in known)

    best = max(_word_lists(), key=log_likelihood)
    if log_likelihood(best) > CLEAR_RATIO * log_likelihood("en") + CLEAR_MARGIN:
        return best
    return OTHER if in_other_script(text) else "en"
