"""Near-duplicates, which must not sit on both sides of a calibration split. They are found by MinHash (Broder 1997)."""

from __future__ import annotations

import re
from itertools import chain

import numpy as np

from tadl.batch import Documents, chunks
from tadl.lazy import pd, sparse
from tadl.text.words import words

SIMILARITY = 0.75  # the least Jaccard index of two near-duplicates' words
BANDS, HASHES_PER_BAND = 10, 3  # such a pair shares a band with a chance of 1 - (1 - 0.75³)¹⁰, or 99.6%
RECURRING_TEXTS, RECURRING_SHARE = 20, 0.01  # what occurs this often, in number and as a share, will occur again
TEXTS_PER_BLOCK = 20_000  # whose words are held at once
_WITH_DIGIT = re.compile(r"\d")


def totals(keys: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """For each row, how many rows have its key, or the sum of their `counts`."""
    codes = pd.factorize(keys)[0]
    return np.bincount(codes, counts)[codes]


def recurs(occurrences: np.ndarray, total: int, share: float = RECURRING_SHARE) -> np.ndarray:
    """Which occur so often, among `total` texts, that fresh text is sure to bring more."""
    return occurrences >= max(RECURRING_TEXTS, share * total)


def near_duplicate_groups(documents: Documents, counts: np.ndarray, share: float = RECURRING_SHARE) -> np.ndarray:
    """A number for each distinct document, equal for near-duplicates. `counts` are their occurrences.

    A group that is this `share` of them will have members in fresh text too, so its texts each stand for themselves.
    """
    if isinstance(documents, np.ndarray) or not documents:
        return np.arange(len(documents))
    groups = sparse.csgraph.connected_components(_links(_word_sets(documents)), directed=False)[1].astype(np.int64)
    is_recurring = recurs(totals(groups, counts), counts.sum(), share)
    own_groups = len(groups) + np.arange(len(groups))
    return np.where(is_recurring, own_groups, groups)


def _word_sets(texts: list[str]) -> sparse.csr_array:
    """A row a text and a column a word. Words with digits are ids, dates and counts, and share a column."""
    columns: dict[str, int] = {}
    parts, lengths = [], [0]
    for part in chunks(len(texts), TEXTS_PER_BLOCK):
        tokens = [words(text) or [text] for text in texts[part]]
        codes, found = pd.factorize(np.array(list(chain.from_iterable(tokens)), object))
        known = [columns.setdefault("0" if _WITH_DIGIT.search(word) else word, len(columns)) for word in found]
        parts.append(np.array(known, np.int32)[codes])
        lengths += map(len, tokens)
    indices = np.concatenate(parts)
    sets = sparse.csr_array((np.ones(len(indices), bool), indices, np.cumsum(lengths)))
    sets.sum_duplicates()
    return sets


def _links(sets: sparse.csr_array) -> sparse.coo_array:
    """The pairs of near-duplicates. MinHash proposes pairs in linear time, and their true overlap decides."""
    random, sizes, pairs = np.random.default_rng(0), np.diff(sets.indptr), []
    for _ in range(BANDS):
        word_hashes = random.integers(2**60, size=(HASHES_PER_BAND, sets.shape[1]))
        minimum_hashes = [np.minimum.reduceat(hashes[sets.indices], sets.indptr[:-1]) for hashes in word_hashes]
        signatures = np.sum(minimum_hashes, 0)
        order = np.argsort(signatures, kind="stable")
        equals_next = np.flatnonzero(np.diff(signatures[order]) == 0)
        left, right = order[equals_next], order[equals_next + 1]
        intersection = sets[left].multiply(sets[right]).sum(1)
        union = sizes[left] + sizes[right] - intersection
        pairs.append(np.stack([left, right])[:, intersection >= SIMILARITY * union])
    edges = np.concatenate(pairs, 1)
    return sparse.coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (len(sizes),) * 2)
