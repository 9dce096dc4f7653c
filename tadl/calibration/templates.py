"""Templates: texts that differ only in slots that take ever new values, such as an order number.

As in SLCT (Vaarandi 2003), a text's form is what remains when its numbers, ids and rare words are marked. A slot of a
form is open if the training texts filled it in many ways. Only open slots are masked, so that a status of 500 is no
match for a template that only ever had 200.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from tadl.batch import Documents
from tadl.calibration.families import fingerprint, fingerprints
from tadl.component import Component
from tadl.text import without_timestamps

LEAST_TEXTS = 5  # distinct texts that make a form, or a word common
FEW_VALUES = 8  # a slot with no more may be a status or a level, whose value matters
WORD_SLOT_SHARE = 0.01  # of the texts, which must each fill a slot with another word: in prose, words carry meaning
WORDS_PER_WORD_SLOT = 3  # or any short text of unknown words would match a template

_NUMBER, _RARE = "\0", "\1"
# Hyphens join the parts of an id. Other scripts are kept apart, as some put no space before a number.
_TOKEN = re.compile(r"([0-9A-Za-z_À-ɏ]+(?:-[0-9A-Za-z_À-ɏ]+)*|[^\W\0-ɏ]+)")
_DIGIT = re.compile(r"\d")
Mark = Callable[[str], str]


class Templates(Component):
    timestamps: bool = False  # whether they count. Every later log line has a new one

    fixed_: np.ndarray  # hashes of the words that the forms are made of
    slots_: np.ndarray  # a row an open slot: its form's fingerprint, its position, and its longest value

    def fit(self, documents: Documents, counts: np.ndarray) -> "Templates":
        """From distinct documents, and how often each occurs."""
        texts = self._read(documents) if isinstance(documents, list) else []
        frequency = Counter[str]()
        for text in texts:
            frequency.update(set(_TOKEN.findall(text)))
        mark = _marker(lambda word: frequency[word] >= LEAST_TEXTS)
        members = defaultdict(list)
        for row, text in enumerate(texts):
            members[_form(_TOKEN.split(text), mark)].append(row)

        fixed, slots = set[str](), []
        for form, rows in members.items():
            if len(rows) >= LEAST_TEXTS:
                tokens = [_TOKEN.findall(texts[row]) for row in rows]
                marks = [*map(mark, tokens[0])]
                if found := _open_slots(tokens, marks, counts[rows].sum(), len(texts)):
                    slots += [(form, position, width) for position, width in found.items()]
                    fixed.update(marks)
        self.fixed_ = np.unique(np.array([*map(_hash, fixed)], np.int64))
        self.slots_ = np.array(sorted(slots), np.int64).reshape(-1, 3)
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
        for position, width in self._slots.get(_form(parts, mark), []):
            value = parts[2 * position + 1]
            if len(value) <= width + 1:  # a counter may gain a digit, but a far longer value is news
                parts[2 * position + 1] = mark(value)
        return "".join(parts)

    @cached_property
    def _fixed(self) -> set[int]:
        return set(self.fixed_.tolist())

    @cached_property
    def _slots(self) -> dict[int, list[tuple[int, int]]]:
        slots = defaultdict(list)
        for form, position, width in self.slots_.tolist():
            slots[form].append((position, width))
        return slots


def _marker(is_fixed: Callable[[str], bool]) -> Mark:
    return cache(lambda token: _NUMBER if _DIGIT.search(token) else token if is_fixed(token) else _RARE)


def _form(parts: list[str], mark: Mark) -> int:
    """`parts` has the tokens at its odd places, and what lies between them at the even ones."""
    marked = parts.copy()
    marked[1::2] = map(mark, parts[1::2])
    return fingerprint("".join(marked))


def _open_slots(tokens: list[list[str]], marks: list[str], occurrences: int, corpus_size: int) -> dict[int, int]:
    """The position and longest value of each open slot, from the tokens of one form's texts."""
    if set(marks) <= {_NUMBER, _RARE}:
        return {}
    is_mostly_fixed = WORDS_PER_WORD_SLOT * marks.count(_RARE) <= len(marks)
    slots = {}
    for position, (mark, column) in enumerate(zip(marks, zip(*tokens, strict=False), strict=False)):
        values = set(column)
        varies = len(values) > FEW_VALUES
        if mark == _NUMBER:
            is_open = varies or len(values) >= max(LEAST_TEXTS, occurrences / 2)  # a rare form cannot show many
        else:
            is_open = varies and is_mostly_fixed and len(values) >= WORD_SLOT_SHARE * corpus_size
        if is_open:
            slots[position] = max(map(len, values))
    return slots


def _hash(word: str) -> int:
    return zlib.crc32(word.encode())
