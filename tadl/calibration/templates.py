"""Templates: texts that differ only in slots that take ever new values, such as an order number.

As in SLCT (Vaarandi 2003), a text's form is what remains when its numbers, ids and rare words are marked. A slot of a
form is open if the training texts filled it in many ways, and then takes any value of their kind and length. Any
other slot takes only its usual values, so that a status of 500 is no match for a template that nearly always had 200.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property, reduce
from operator import or_

import numpy as np
import pandas as pd

from tadl.batch import Documents
from tadl.calibration.duplicates import totals
from tadl.component import Component
from tadl.storage.hashes import fingerprint, fingerprints
from tadl.text.timestamps import without_timestamps

LEAST_TEXTS = 5  # distinct texts that make a form, or a word common
FEW_VALUES = 8  # a slot with no more may be a status or a level, whose value matters
USUAL = 0.25  # a value this common, beside its slot's commonest, is usual
WORD_SLOT_SHARE = 0.01  # of the texts, which must each fill a slot with another word: in prose, words carry meaning
WORDS_PER_WORD_SLOT = 3  # or any short text of unknown words would match a template

_NUMBER, _RARE = "\0", "\1"
# Hyphens join the parts of an id. Other scripts are kept apart, as some put no space before a number.
_TOKEN = re.compile(r"([0-9A-Za-z_À-ɏ]+(?:-[0-9A-Za-z_À-ɏ]+)*|[^\W\0-ɏ]+)")
_DIGIT = re.compile(r"\d")
# The kinds of value, as bits: a slot of lower-case hexadecimal ids does not take ERROR-500.
_KINDS = [re.compile(pattern) for pattern in ("[a-z]", "[A-Z]", "[A-Z]{2}", "[g-zG-Z]", "[-_]", "[^\0-\x7f]")]
Mark = Callable[[str], str]


class Templates(Component):
    timestamps: bool = False  # whether they count. Every later log line has a new one

    fixed_: np.ndarray  # hashes of the words that the forms are made of
    slots_: np.ndarray  # a row a slot: its form's fingerprint, its position, and if open its values' length and kinds
    usual_: np.ndarray  # fingerprints of the usual values of the other slots

    def fit(self, documents: Documents, counts: np.ndarray) -> "Templates":
        """From distinct documents, and how often each occurs."""
        texts = self._read(documents) if isinstance(documents, list) else []
        frequency = Counter[str]()
        for text in texts:
            frequency.update(set(_TOKEN.findall(text)))
        mark = _marker(lambda word: frequency[word] >= LEAST_TEXTS)
        forms = pd.Series(np.fromiter((_form(_TOKEN.split(text), mark) for text in texts), np.int64, len(texts)))
        common_forms = forms[totals(forms.to_numpy()) >= LEAST_TEXTS]

        fixed, slots, usual = set[str](), [], []
        for form, rows in common_forms.groupby(common_forms).groups.items():
            tokens = [_TOKEN.findall(texts[row]) for row in rows]
            marks = [*map(mark, tokens[0])]
            for position in _possible_slots(marks):
                values = Counter[str]()
                for found, count in zip(tokens, counts[rows].tolist(), strict=True):
                    values[found[position]] += count
                if _is_open(values, marks[position], len(texts)):
                    slots.append((form, position, _room(values), reduce(or_, map(_kinds, values))))
                    fixed.update(marks)
                elif marks[position] == _NUMBER and len(common := _usual_values(values)) > 1:
                    slots.append((form, position, 0, 0))
                    usual += [_value_key(form, position, value) for value in common]
                    fixed.update(marks)
        self.fixed_ = np.unique(np.array([*map(_hash, fixed)], np.int64))
        self.slots_ = np.array(sorted(slots), np.int64).reshape(-1, 4)
        self.usual_ = np.unique(np.array(usual, np.int64))
        return self

    def keys(self, documents: Documents) -> np.ndarray:
        """Equal for the texts of one template. A text that follows none has its own fingerprint."""
        if not isinstance(documents, list):
            return fingerprints(documents)
        texts, mark = self._read(documents), _marker(lambda word: _hash(word) in self._fixed)
        return fingerprints([self._masked(text, mark) for text in texts] if len(self.slots_) else texts)

    def _read(self, texts: list[str]) -> list[str]:
        return texts if self.timestamps else [*map(without_timestamps, texts)]

    def _masked(self, text: str, mark: Mark) -> str:
        parts = _TOKEN.split(text)
        form = _form(parts, mark)
        for position, room, kinds in self._slots.get(form, []):
            value = parts[2 * position + 1]
            if room:
                fits = len(value) <= room and not _kinds(value) & ~kinds
            else:
                fits = _value_key(form, position, value) in self._usual
            if fits:
                parts[2 * position + 1] = mark(value)
        return "".join(parts)

    @cached_property
    def _fixed(self) -> set[int]:
        return set(self.fixed_.tolist())

    @cached_property
    def _usual(self) -> set[int]:
        return set(self.usual_.tolist())

    @cached_property
    def _slots(self) -> dict[int, list[list[int]]]:
        slots = defaultdict(list)
        for form, *slot in self.slots_.tolist():
            slots[form].append(slot)
        return slots


def _marker(is_fixed: Callable[[str], bool]) -> Mark:
    return cache(lambda token: _NUMBER if _DIGIT.search(token) else token if is_fixed(token) else _RARE)


def _form(parts: list[str], mark: Mark) -> int:
    """`parts` has the tokens at its odd places, and what lies between them at the even ones."""
    marked = parts.copy()
    marked[1::2] = map(mark, parts[1::2])
    return fingerprint(f"{len(parts)} {''.join(marked)}")  # the count, as a text may hold the marks themselves


def _possible_slots(marks: list[str]) -> list[int]:
    """The positions of a form's numbers and, if it is mostly fixed words, of its rare words."""
    if set(marks) <= {_NUMBER, _RARE}:
        return []
    is_mostly_fixed = WORDS_PER_WORD_SLOT * marks.count(_RARE) <= len(marks)
    return [at for at, mark in enumerate(marks) if mark == _NUMBER or (mark == _RARE and is_mostly_fixed)]


def _is_open(values: Counter[str], mark: str, corpus_size: int) -> bool:
    if mark == _RARE:
        return len(values) > max(FEW_VALUES, WORD_SLOT_SHARE * corpus_size)
    return len(values) > FEW_VALUES or len(values) >= max(LEAST_TEXTS, values.total() / 2)  # as in a rare form


def _usual_values(values: Counter[str]) -> list[str]:
    least = USUAL * max(values.values())
    return [value for value, count in values.items() if count >= least]


def _room(values: Counter[str]) -> int:
    """The longest value that a slot takes. A long counter may gain a digit, but 137 is news where 19 was the most."""
    longest = max(map(len, values))
    return longest + (longest > 2)


def _kinds(value: str) -> int:
    return 0 if value.isdigit() else sum(1 << bit for bit, kind in enumerate(_KINDS) if kind.search(value))


def _value_key(form: int, position: int, value: str) -> int:
    return fingerprint(f"{form} {position} {value}")


def _hash(word: str) -> int:
    return zlib.crc32(word.encode())
