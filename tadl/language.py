"""Which languages a corpus is in, judged by wordfreq's word lists."""

import math
from collections import Counter
from functools import cache

import regex
import wordfreq

from tadl.batch import sample_rows
from tadl.text import words

OTHER = "other"  # a script that no word list covers, such as Thai
_NOT_PROSE = regex.compile(r"[\d_]")
_LATIN = regex.compile(r"\p{Latin}")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


@cache
def frequencies(language: str) -> dict[str, float]:
    return wordfreq.get_frequency_dict(language, "small")


def in_other_script(text: str) -> bool:
    """Whether most of the letters are not Latin, so that an English model cannot read them."""
    return not text.isascii() and len(_NOT_LATIN.findall(text)) > len(_LATIN.findall(text))


def languages(texts: list[str]) -> list[str]:
    """The codes of the languages that a twentieth or more of the texts are in, commonest first."""
    sample = [texts[row][:500] for row in sample_rows(len(texts), 300, seed=0)]
    tokens = [[word for word in words(text) if word.isalpha() or not _NOT_PROSE.search(word)] for text in sample]
    english = frequencies("en")
    doubtful = [
        (text, found)
        for text, found in zip(sample, tokens, strict=True)
        if sum(english.get(word, 0) > 3e-6 for word in found) < 0.7 * len(found)
    ]
    if len(doubtful) < len(sample) / 20:
        return ["en"]  # spares loading every other list
    votes = Counter(_language(*pair) for pair in doubtful)
    votes["en"] += len(sample) - len(doubtful)
    common = [language for language, count in votes.most_common() if count >= len(sample) / 20]
    mixed = votes["en"] < 0.9 * len(sample) and common in ([], ["en"])
    return [*common, OTHER] if mixed else common


def _language(text: str, tokens: list[str]) -> str:
    """Logs and code fit no list well, and stay English unless another list fits clearly better."""

    def fit(language: str) -> float:
        known = frequencies(language)
        return sum(math.log10(known[word] / 1e-7) for word in tokens if word in known and len(word) > 1)

    best = max(sorted(wordfreq.available_languages("small")), key=fit)
    if fit(best) > 1.5 * fit("en") + 3:
        return best
    return OTHER if in_other_script(text) else "en"
