"""How surprising a text's words and spelling are, from counts over the normal texts."""

import zlib
from functools import cached_property
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from tadl.batch import chunks, sample_rows
from tadl.component import Component
from tadl.language import OTHER, frequencies, languages
from tadl.text import words

COUNTED_CHARACTERS = 10_000_000  # a larger corpus is sampled
_MIX = np.int64(-0x61C8864680B583EB)  # odd, so that it spreads a family's number over a key's bits


class Counts(Component):
    """How often each key occurs. While fitting, a family's own occurrences can be left out."""

    def fit(self, keys: np.ndarray, families: np.ndarray, least_families: int) -> "Counts":
        """A key that fewer than `least_families` hold counts as unseen."""
        codes, self.keys_ = pd.factorize(keys, sort=True)  # in the order of the text, they would spell it
        self.counts_ = np.append(np.bincount(codes), 0).astype(np.int32)  # the last is for unseen keys
        pair_codes, pairs = pd.factorize(keys + families * _MIX)
        self.pairs, self.pair_counts = pd.Index(pairs), np.append(np.bincount(pair_codes), 0)
        key_of_pair = np.empty(len(pairs), np.int64)
        key_of_pair[pair_codes] = codes
        self.spare_families = np.append(np.bincount(key_of_pair), 0) - least_families
        return self

    def of(self, keys: np.ndarray, without: np.ndarray | None) -> np.ndarray:
        places = self._index.get_indexer(keys)
        if without is None:
            return self.counts_[places]
        own = self.pair_counts[self.pairs.get_indexer(keys + without * _MIX)]
        return np.where(self.spare_families[places] >= (own > 0), self.counts_[places] - own, 0)

    def forget_families(self) -> None:
        shared = self.spare_families[:-1] >= 0
        self.keys_, self.counts_ = self.keys_[shared], self.counts_[np.append(shared, True)]
        del self.pairs, self.pair_counts, self.spare_families, self._index

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys_)


class Events(NamedTuple):
    owners: np.ndarray  # the text of each event
    keys: list[np.ndarray]  # what is counted of each
    expected: np.ndarray | None = None  # its frequency in the language at large


class Surprise(Component):
    """Score: the excess of a text's surprise over the normal average, in standard errors up to a constant."""

    least_families: ClassVar[int] = 1

    def events(self, texts: list[str]) -> Events:
        raise NotImplementedError

    def surprise(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        raise NotImplementedError

    def fit(self, texts: list[str], families: np.ndarray, trusted: np.ndarray) -> np.ndarray:
        """Counts the `trusted` rows, and returns each text's score without its own family's counts."""
        rows = np.flatnonzero(trusted)
        most = max(1, len(texts) * COUNTED_CHARACTERS // sum(map(len, texts)))
        rows = rows[sample_rows(len(rows), most, seed=0)]
        events = self.events([texts[row] for row in rows])
        self.total_ = len(events.owners)
        owners = families[rows][events.owners]
        self.counts_ = [Counts().fit(keys, owners, self.least_families) for keys in events.keys]
        self.family_totals = np.bincount(owners, minlength=families.max() + 1)
        if len(rows) == len(texts):
            sums, sizes = self._sums_of(events, families)
        else:
            sums, sizes = self._sums(texts, families)
        for counts in self.counts_:
            counts.forget_families()
        del self.family_totals
        self.average_ = float(sums.sum() / sizes.sum())
        return (sums - self.average_ * sizes) / np.sqrt(sizes)

    def score(self, texts: list[str]) -> np.ndarray:
        sums, sizes = self._sums(texts, None)
        return (sums - self.average_ * sizes) / np.sqrt(sizes)

    def _sums(self, texts: list[str], without: np.ndarray | None) -> np.ndarray:
        parts = chunks(len(texts), 2048)
        sums = [self._sums_of(self.events(texts[part]), None if without is None else without[part]) for part in parts]
        return np.concatenate(sums, 1)

    def _sums_of(self, events: Events, without: np.ndarray | None) -> np.ndarray:
        families = None if without is None else without[events.owners]
        counts = [table.of(keys, families) for table, keys in zip(self.counts_, events.keys, strict=True)]
        total = self.total_ if families is None else (self.total_ - self.family_totals[families]).clip(1)
        return np.stack([np.bincount(events.owners, self.surprise(events, counts, total)), np.bincount(events.owners)])


class Wording(Surprise):
    """For each distinct word: the log of its frequency in the language at large over that in normal text."""

    def fit(self, texts: list[str], families: np.ndarray, trusted: np.ndarray) -> np.ndarray:
        self.languages_ = [language for language in languages(texts) if language != OTHER]
        return super().fit(texts, families, trusted)

    def events(self, texts: list[str]) -> Events:
        found = [dict.fromkeys(words(text) or [""]) for text in texts]
        codes, distinct = pd.factorize(np.array(list(chain.from_iterable(found)), object))
        keys = np.array([zlib.crc32(word.encode()) for word in distinct], np.int64)
        general = [[frequencies(code).get(word, 0) for word in distinct] for code in self.languages_]
        expected = np.array(general, float).reshape(-1, len(distinct)).max(0, initial=1e-6)
        return Events(np.repeat(np.arange(len(texts)), [*map(len, found)]), [keys[codes]], expected[codes])

    def surprise(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        return -np.log(0.9 * counts[0] / total / events.expected + 0.1)


class Form(Surprise):
    """For each character: minus the log of its probability after the two before it, in normal text."""

    least_families: ClassVar[int] = 2  # the triples that only one text holds could be chained to spell it

    def events(self, texts: list[str]) -> Events:
        padded = [f"  {' '.join(text.split())} " for text in texts]
        codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.int64)
        owners = np.repeat(np.arange(len(texts)), [*map(len, padded)])
        inside = owners[:-2] == owners[2:]
        contexts = (codes[:-2] << 21 | codes[1:-1])[inside]
        return Events(owners[2:][inside], [contexts << 21 | codes[2:][inside], contexts])

    def surprise(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        return -np.log((counts[0] + 0.1) / (counts[1] + 10))
