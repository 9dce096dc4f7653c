"""Passages that recur round many different texts: footers, signatures, the headings of a form, a system prompt.

A text is cut into units: lines, sentences and labels. A short unit must recur whole. A long passage is also found by
its shingles (Broder 1997), so it may be wrapped at another width, or hold a name that changes.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from tadl.component import Component
from tadl.storage.hashes import fingerprint
from tadl.text.words import WORD, words

LEAST_TEXTS, LEAST_SHARE = 5, 0.01  # that must hold a passage, each beside words of its own
FREQUENT_SHARE, LONG_PASSAGE = 0.05, 20  # fewer words amid a line may be a common remark, unless so many hold them
LEAST_OWN_WORDS = 3  # with fewer, the passage is the text's matter, as in a notice with a name filled in
SHINGLE, LEAST_DISTINCT = 8, 7  # words. Rows of figures repeat theirs
LEAST_SENTENCE, LEAST_PASSAGE = 4, 12  # words that are dropped from a line that goes on, and from such a sentence
MOSTLY = 0.8  # of a unit's words, which take the rest with them
LONGEST_NAME = 10  # words of a line below a closing, such as "Kind regards"
SAMPLED_TEXTS, SAMPLED_CHARACTERS, LONGEST_SAMPLED = 1000, 500_000, 10_000

_LABEL, _GREETING = r"^[^\n:.!?]{1,30}:(?= )", r"(?:\w{1,15} ){0,2}\w{1,15},(?= )"
_UNIT = re.compile(rf"(?:{_LABEL}|{_GREETING}|[^\n]+?(?:[.!?](?= )|[。！？]|$)) *", re.MULTILINE)
_FILLED_IN = re.compile(r"(?: (?:[A-Z][a-z]++|[\w.+-]{1,60}@\S+))+")  # a name or a mail address amid a sentence
_CONTACT_LABEL = re.compile(r"(?i).*(?:name|nom|nombre|mail|phone|tel|company|address)\w*: ")
_WRAP = re.compile(r"[^\W\d]\n(?:[a-zß-ÿ]|I\b)")
_DIGITS = re.compile(r"[0-9]+")


class Unit(NamedTuple):
    start: int
    end: int
    words: list[str]
    key: int | None  # None for a short sentence in a longer line, which is part of what the writer said
    is_line: bool
    is_fragment: bool  # of a sentence that was wrapped. It shows no boilerplate, as any word may end up alone


class Keys(NamedTuple):
    units: set[int]
    shingles: set[int]


class Boilerplate(Component):
    """It keeps hashes, and no words."""

    units_: np.ndarray
    shingles_: np.ndarray

    def fit(self, texts: list[str], seed: int) -> "Boilerplate":
        """From distinct texts."""
        sample = _sample(texts, seed)
        rare, frequent = (max(LEAST_TEXTS, share * len(sample)) for share in (LEAST_SHARE, FREQUENT_SHARE))
        units = [*map(_units, sample)]
        keys = [Keys(_keys_of(each), {*filter(None, _shingles(each))}) for each in units]
        candidates = _common(keys, rare)

        # Texts that say the same beside a passage count once.
        any_keys, sure_keys = {}, {}
        for text, own_units, own in zip(sample, units, keys, strict=True) if any(candidates) else []:
            rest = tuple(words(_without(text, own_units, candidates)))
            if sum(not _DIGITS.search(word) for word in rest) >= LEAST_OWN_WORDS:
                is_long = sum(len(unit.words) for unit in own_units) - len(rest) >= LONG_PASSAGE
                lines = Keys(_keys_of([unit for unit in own_units if unit.is_line]), set())
                any_keys[rest], sure_keys[rest] = own, own if is_long else lines
        found = zip(_common(any_keys.values(), frequent), _common(sure_keys.values(), rare), strict=True)
        self.units_, self.shingles_ = (np.array(sorted(common | sure), np.int64) for common, sure in found)
        return self

    def remove(self, text: str) -> str:
        return _without(text, _units(text), self._keys) if any(self._keys) else text

    @cached_property
    def _keys(self) -> Keys:
        return Keys(set(self.units_.tolist()), set(self.shingles_.tolist()))


def _sample(texts: list[str], seed: int) -> list[str]:
    sample, characters = [], 0
    for row in np.random.default_rng(seed).permutation(len(texts))[:SAMPLED_TEXTS]:
        text, half = texts[row], LONGEST_SAMPLED // 2
        sample.append(text if len(text) <= LONGEST_SAMPLED else f"{text[:half]}\n{text[-half:]}")
        if (characters := characters + len(sample[-1])) > SAMPLED_CHARACTERS and len(sample) >= 1 / LEAST_SHARE:
            break
    return sample


def _keys_of(units: list[Unit]) -> set[int]:
    return {unit.key for unit in units if unit.key and not unit.is_fragment}


def _common(keys: Collection[Keys], least: float) -> Keys:
    counts = (Counter(chain.from_iterable(own[kind] for own in keys)) for kind in range(len(Keys._fields)))
    return Keys(*({key for key, count in each.items() if count >= least} for each in counts))


def _units(text: str) -> list[Unit]:
    matches, units = list(_UNIT.finditer(text)), []
    for at, match in enumerate(matches):
        (start, end), piece = match.span(), _DIGITS.sub("0", match[0])
        opens_line, ends_line = text[start - 1 : start] in ("", "\n"), text[end : end + 1] in ("", "\n")
        is_field = (opens_line and piece.endswith(": ")) or (ends_line and text[start - 2 : start] == ": ")
        is_greeting = piece.endswith(", ") and at in (0, len(matches) - 2)
        found, key = words(piece), None
        if (opens_line and ends_line) or is_field or is_greeting or len(found) >= LEAST_SENTENCE:
            unnamed = words(_FILLED_IN.sub(" 0", piece))
            key = fingerprint(
                " ".join(unnamed if len(unnamed) - unnamed.count("0") >= LEAST_SENTENCE else found) or piece
            )
        is_fragment = (start > 1 and _WRAP.match(text, start - 2)) or _WRAP.match(text, end - 1)
        units.append(Unit(start, end, found, key, opens_line and ends_line, bool(is_fragment)))
    return units


def _shingles(units: list[Unit]) -> list[int | None]:
    """A key for the shingle that starts at each word."""
    found = [word for unit in units for word in unit.words]
    shingles = zip(*(found[shift:] for shift in range(SHINGLE)), strict=False)
    return [zlib.crc32(" ".join(each).encode()) if len(set(each)) >= LEAST_DISTINCT else None for each in shingles]


def _without(text: str, units: list[Unit], keys: Keys) -> str:
    covered, kept, at = _covered(units, keys.shingles), [], 0
    for unit in units:
        piece, own = text[unit.start : unit.end], covered[at : at + len(unit.words)]
        at += len(own)
        if sum(own) >= LEAST_PASSAGE:
            piece = _uncovered(piece, own)
        kept.append("" if unit.key in keys.units or (own and _is_covered(own)) else piece)
    if kept == (pieces := [text[unit.start : unit.end] for unit in units]):
        return text
    _drop_contacts(kept, pieces)
    _drop_signature(kept)
    line_ends = ("\n" if text.startswith("\n", unit.end) else "" for unit in units)
    lines = "".join(chain.from_iterable(zip(kept, line_ends, strict=True))).split("\n")
    return "\n".join(filter(None, map(str.strip, lines)))


def _covered(units: list[Unit], keys: set[int]) -> list[bool]:
    """For each word, whether a recurring shingle holds it. If few are held, they are only a common phrase."""
    in_shingle = [False] * sum(len(unit.words) for unit in units)
    for at, key in enumerate(_shingles(units) if keys else []):
        if key in keys:
            in_shingle[at : at + SHINGLE] = [True] * SHINGLE
    if sum(in_shingle) < LEAST_PASSAGE:
        return [False] * len(in_shingle)
    return in_shingle


def _is_covered(own: list[bool]) -> bool:
    """A few words at either end may be all that the writer added to the line, but those amid it fill a blank."""
    return own[0] and own[-1] and sum(own) >= MOSTLY * len(own)


def _uncovered(piece: str, covered: list[bool]) -> str:
    """What lies between the first word that is not covered and the last."""
    found = [word for word, is_covered in zip(WORD.finditer(piece), covered, strict=False) if not is_covered]
    return piece[found[0].start() : found[-1].end()] + " " if found else ""


def _drop_signature(kept: list[str]) -> None:
    """The writer's name differs each time, but stands below a closing that recurs, with nothing else after it."""
    is_said = [bool(piece) and not _is_name(piece) for piece in kept]
    if any(is_said):
        after_said = len(kept) - is_said[::-1].index(True)
        closing = next((at for at in range(after_said, len(kept)) if not kept[at]), len(kept))
        kept[closing:] = [""] * (len(kept) - closing)


def _is_name(piece: str) -> bool:
    """Or a title, a firm or an address: nearly all its words are capitalised or no words at all."""
    found = piece.split()
    plain = sum(word.islower() and word.rstrip(".,").isalpha() for word in found)
    is_cased = piece.lower() != piece.upper() or _DIGITS.search(piece) is not None
    return is_cased and len(found) <= LONGEST_NAME and plain <= len(found) // 4 and not piece.endswith(("!", "?"))


def _drop_contacts(kept: list[str], pieces: list[str]) -> None:
    """What a form's "Name:" or "Phone:" holds differs each time, and says nothing."""
    for at in range(1, len(kept)):
        if not kept[at - 1] and _CONTACT_LABEL.fullmatch(pieces[at - 1]) and _is_name(kept[at]):
            kept[at] = ""
