"""Copies and near copies, which must not sit on both sides of a calibration split."""

import hashlib
import re
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tadl.batch import Documents, chunks
from tadl.text import words

SIMILARITY = 0.75  # the Jaccard index of near copies' words
RECURRING_TEXTS, RECURRING_SHARE = 20, 0.01
_WITH_DIGIT = re.compile(r"\d")


def fingerprint(document: str | np.ndarray) -> int:
    content = document.encode() if isinstance(document, str) else document.tobytes()
    return int.from_bytes(hashlib.sha256(content).digest()[:8], "little", signed=True)


def fingerprints(documents: Documents) -> np.ndarray:
    return np.fromiter(map(fingerprint, documents), np.int64, len(documents))


def first_rows(keys: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(keys, return_index=True)[1])


def totals(keys: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """For each row, how many rows have its key, or the sum of their `counts`."""
    groups = pd.factorize(keys)[0]
    return np.bincount(groups, counts)[groups]


def recurs(occurrences: np.ndarray, total: int) -> np.ndarray:
    """Which occur so often, among `total` texts, that fresh text is sure to bring more."""
    return occurrences >= max(RECURRING_TEXTS, RECURRING_SHARE * total)


def find_families(documents: Documents, counts: np.ndarray) -> np.ndarray:
    """A number for each distinct document, equal for near duplicates. `counts` are their occurrences.

    A family that recurs will have members in fresh text too, so its texts each stand for themselves.
    """
    if isinstance(documents, np.ndarray) or not documents:
        return np.arange(len(documents))
    families = connected_components(_links(_word_sets(documents)), directed=False)[1].astype(np.int64)
    recurring = recurs(totals(families, counts), counts.sum())
    return np.where(recurring, len(families) + np.arange(len(families)), families)


def _word_sets(texts: list[str]) -> sparse.csr_array:
    """A row a text and a column a word. Words with digits are ids, dates and counts, and share a column."""
    columns: dict[str, int] = {}
    parts, lengths = [], [0]
    for part in chunks(len(texts), 20_000):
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
    """MinHash proposes pairs in linear time, and their true overlap decides."""
    random, sizes, pairs = np.random.default_rng(0), np.diff(sets.indptr), []
    for _ in range(10):
        hashes = random.integers(2**60, size=(3, sets.shape[1]))
        signature = sum(np.minimum.reduceat(row[sets.indices], sets.indptr[:-1]) for row in hashes)
        order = np.argsort(signature, kind="stable")
        same = np.flatnonzero(np.diff(np.asarray(signature)[order]) == 0)
        left, right = order[same], order[same + 1]
        shared = sets[left].multiply(sets[right]).sum(1)
        pairs.append(np.stack([left, right])[:, shared >= SIMILARITY * (sizes[left] + sizes[right] - shared)])
    edges = np.concatenate(pairs, 1)
    return sparse.coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (len(sizes),) * 2)
