"""The one Euclidean nearest-neighbour search: tiled matrix products in NumPy.

A small bank is searched exactly. A large one gets an inverted file index (IVF; Jégou et al. 2011): k-means splits it
into cells, and a query probes only the nearest of them.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tadl.batch import chunks, members, sample_rows
from tadl.component import Component, Count
from tadl.compute.clustering import kmeans
from tadl.compute.parallel import map_on_cores

QUERY_BLOCK = 16384  # queries that are searched together
QUERY_TILE = 512  # queries in one product, so that it stays in a CPU's cache
NUMBERS_PER_SUBTRACTION = 2**18  # likewise, for the exact distances
KEYS_PER_HEAT, FEW_KEYS = 16, 20_000  # see `_lowest`
SAMPLES_PER_CELL, KMEANS_ROUNDS = 32, 4  # cells need only be compact, not optimal


class Index(Component):
    """A bank of vectors to search."""

    exact_rows: Count | None = 50_000  # a larger bank gets an IVF index
    probes: Count = 24  # cells that a query visits
    tile: Count = 8192  # rows of the bank in one product

    vectors_: np.ndarray
    groups_: np.ndarray
    centres_: np.ndarray | None

    def fit(self, vectors: np.ndarray, groups: np.ndarray | None = None, seed: int = 0) -> "Index":
        """`groups` number the near-duplicates, which `search_own` passes over."""
        self.vectors_ = vectors
        self.groups_ = np.arange(len(vectors)) if groups is None else groups
        self.centres_ = None
        if self.exact_rows is not None and len(vectors) > self.exact_rows:
            self.centres_ = _cell_centres(vectors, seed)
            self.cells_ = self._centres.search(vectors, 1)[1][:, 0]
        return self

    def search(self, queries: np.ndarray, k: int, without: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rising distances to each query's k nearest rows, and those rows.

        A query passes over the group that `without` gives for it. Where fewer than k rows remain, the farthest is
        repeated.
        """
        distances, rows = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        for part in chunks(len(queries), QUERY_BLOCK):
            found = self._nearest_rows(queries[part], k, None if without is None else without[part])
            unsorted = exact_distances(queries[part], self.vectors_, found)
            rising = unsorted.argsort(1)
            distances[part], rows[part] = _at(unsorted, rising), _at(found, rising)
        return distances, rows

    def search_own(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Leave-one-out neighbours of the bank's own distinct, rising `rows`: each passes over its own group."""
        queries = self.vectors_ if len(rows) == len(self.vectors_) else self.vectors_[rows]
        return self.search(queries, k, without=self.groups_[rows])

    def _nearest_rows(self, queries: np.ndarray, k: int, without: np.ndarray | None) -> np.ndarray:
        """With the bank's centre c, ‖x - c‖² + 2(c - q)·x ranks the rows x as their distances to a query q do."""
        centre, squared_norms = self._centre_and_norms
        coefficients = (centre - queries) * 2
        best_keys = np.full((len(queries), k), np.inf, coefficients.dtype)
        best_rows = np.zeros((len(queries), k), np.int64)
        for asking, rows, vectors in self._tiles(queries):
            keys = coefficients[asking] @ vectors.T
            keys += squared_norms[rows]
            if without is not None:
                _pass_over(keys, without[asking], self.groups_[rows])
            in_tile = _lowest(keys, k)
            both_keys = np.concatenate([best_keys[asking], _at(keys, in_tile)], 1)
            kept = both_keys.argsort(1)[:, :k]
            best_keys[asking] = _at(both_keys, kept)
            best_rows[asking] = _at(np.concatenate([best_rows[asking], rows[in_tile]], 1), kept)
        last_found = np.maximum(np.isfinite(best_keys).sum(1, keepdims=True) - 1, 0)
        return _at(best_rows, np.minimum(np.arange(k), last_found))

    def _tiles(self, queries: np.ndarray) -> Iterator[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
        """Which queries meet which rows of the bank, with those rows' vectors."""
        if self.centres_ is None:
            rows = np.arange(len(self.vectors_))
            for asking in chunks(len(queries), QUERY_TILE):
                yield from ((asking, rows[part], self.vectors_[part]) for part in chunks(len(rows), self.tile))
            return
        probes = min(self.probes, len(self.centres_))
        probed_cells = self._centres.search(queries, probes)[1].ravel()
        for cell, visits in members(probed_cells).items():
            if cell in self._rows_by_cell:
                rows = self._rows_by_cell[cell]
                yield visits // probes, rows, self.vectors_[rows]

    @cached_property
    def _centres(self) -> "Index":
        assert self.centres_ is not None
        return Index(exact_rows=None).fit(self.centres_)

    @cached_property
    def _rows_by_cell(self) -> dict[int, np.ndarray]:
        return members(self.cells_)

    @cached_property
    def _centre_and_norms(self) -> tuple[np.ndarray, np.ndarray]:
        """Squared norms about the bank's centre, which keeps float32 precise far from the origin."""
        centre = self.vectors_.mean(0)
        blocks = (self.vectors_[part] - centre for part in chunks(len(self.vectors_), self.tile))
        return centre, np.concatenate([np.vecdot(block, block) for block in blocks])


def exact_distances(queries: np.ndarray, bank: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From each query to its `rows` of the bank. Products only rank, and subtracting is exact near zero too."""

    def of(part: slice) -> np.ndarray:
        differences = bank[rows[part]].astype(np.float32, copy=False)
        differences -= queries[part, None].astype(np.float32, copy=False)
        return np.sqrt(np.vecdot(differences, differences))

    parts = chunks(len(queries), max(1, NUMBERS_PER_SUBTRACTION // (rows.shape[1] * queries.shape[1])))
    return np.concatenate(map_on_cores(of, parts))


def _lowest(keys: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's k lowest keys.

    Selecting is slow and a minimum is fast. So the columns run in heats, and only the k best heats are looked into.
    """
    (height, width), heats = keys.shape, keys.shape[1] // KEYS_PER_HEAT
    if heats <= 2 * k or keys.size < FEW_KEYS:
        return keys.argpartition(min(k, width) - 1, 1)[:, :k]
    whole = heats * KEYS_PER_HEAT
    best_heats = keys[:, :whole].reshape(height, KEYS_PER_HEAT, heats).min(1).argpartition(k - 1, 1)[:, :k]
    runners = (best_heats[:, :, None] + np.arange(0, whole, heats)).reshape(height, -1)
    columns = np.hstack([runners, np.tile(np.arange(whole, width), (height, 1))])
    return _at(columns, _at(keys, columns).argpartition(k - 1, 1)[:, :k])


def _pass_over(keys: np.ndarray, of_queries: np.ndarray, of_rows: np.ndarray) -> None:
    """Hides each query's own group from it. Few rows are in the group of any query, so only those are compared."""
    suspects = np.flatnonzero(np.isin(of_rows, of_queries))
    queries, places = np.nonzero(of_queries[:, None] == of_rows[suspects])
    keys[queries, suspects[places]] = np.inf


def _at(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each row's values at its own columns. `np.take_along_axis` does the same in twice the time."""
    return matrix.take(columns + np.arange(0, matrix.size, matrix.shape[1])[:, None])


def _cell_centres(vectors: np.ndarray, seed: int) -> np.ndarray:
    count = 2 * math.isqrt(len(vectors))  # balances the search among the centres with that inside the cells
    sample = vectors[sample_rows(len(vectors), SAMPLES_PER_CELL * count, seed)]
    mean = sample.mean(0)
    centres, cells = kmeans(sample - mean, count, KMEANS_ROUNDS, seed)
    return centres[np.unique(cells)] + mean
