"""The one Euclidean nearest-neighbour search: tiled matrix products on the CPU or GPU.

A small bank is searched exactly. A large one gets an inverted file index (IVF; Jégou et al. 2011): k-means splits it
into cells, and a query probes only the nearest of them.
"""

import math
import warnings
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from tadl.batch import chunks, sample_rows
from tadl.component import Component, Count
from tadl.compute import hardware

QUERY_BLOCK = 16384  # queries that are searched together
CPU_QUERY_TILE = 512  # queries in one product, so that it stays in a CPU's cache
NUMBERS_PER_SUBTRACTION = 2**20  # likewise, for the exact distances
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
            self.cells_ = _nearest_centres(self.centres_, vectors, 1)[:, 0]
        return self

    def search(self, queries: np.ndarray, k: int, without: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rising distances to each query's k nearest rows, and those rows.

        A query passes over the group that `without` gives for it. Where fewer than k rows remain, the farthest is
        repeated.
        """
        distances, rows = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        for part in chunks(len(queries), QUERY_BLOCK):
            block = hardware.tensor(queries[part])
            found = self._nearest_rows(block, k, None if without is None else hardware.tensor(without[part]))
            rising = exact_distances(block, self._bank, found).sort(dim=1)
            distances[part], rows[part] = rising.values.cpu(), found.gather(1, rising.indices).cpu()
        return distances, rows

    def search_own(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Leave-one-out neighbours of the bank's own distinct, rising `rows`: each passes over its own group."""
        queries = self.vectors_ if len(rows) == len(self.vectors_) else self.vectors_[rows]
        return self.search(queries, k, without=self.groups_[rows])

    def _nearest_rows(self, queries: Tensor, k: int, without: Tensor | None) -> Tensor:
        """With the bank's centre c, ‖x - c‖² + 2(c - q)·x ranks the rows x as their distances to a query q do."""
        centre, squared_norms = self._centre_and_norms
        coefficients, groups = (centre - queries) * 2, hardware.tensor(self.groups_)
        best_keys = queries.new_full((len(queries), k), math.inf)
        best_rows = torch.zeros_like(best_keys, dtype=torch.long)
        for asking, rows, vectors in self._tiles(queries):
            keys = hardware.products(coefficients[asking], vectors, squared_norms[rows])
            if without is not None:
                keys.masked_fill_(without[asking, None] == groups[rows], math.inf)
            in_tile = keys.topk(min(k, len(rows)), largest=False, sorted=False)
            best_keys[asking], kept = torch.cat([best_keys[asking], in_tile.values], 1).topk(k, largest=False)
            best_rows[asking] = torch.cat([best_rows[asking], rows[in_tile.indices]], 1).gather(1, kept)
        is_found = best_keys.isfinite()
        last_found = (is_found.sum(1, keepdim=True) - 1).clamp_min(0)
        return best_rows.where(is_found, best_rows.gather(1, last_found))

    def _tiles(self, queries: Tensor) -> Iterator[tuple[Tensor | slice, Tensor, Tensor]]:
        """Which queries meet which rows of the bank, with those rows' vectors."""
        if self.centres_ is None:
            rows = torch.arange(len(self._bank), device=queries.device)
            for asking in chunks(len(queries), CPU_QUERY_TILE if queries.is_cpu else QUERY_BLOCK):
                yield from ((asking, rows[part], self._bank[part]) for part in chunks(len(rows), self.tile))
            return
        probes = min(self.probes, len(self.centres_))
        probed_cells = _nearest_centres(self.centres_, queries.cpu().numpy(), probes).ravel()
        for visits, rows in zip(_members(probed_cells, len(self.centres_)), self._rows_by_cell, strict=True):
            if len(visits) and len(rows):
                yield visits // probes, rows, self._bank.index_select(0, rows)

    @cached_property
    def _bank(self) -> Tensor:
        return hardware.tensor(self.vectors_)

    @cached_property
    def _rows_by_cell(self) -> tuple[Tensor, ...]:
        assert self.centres_ is not None
        return _members(self.cells_, len(self.centres_))

    @cached_property
    def _centre_and_norms(self) -> tuple[Tensor, Tensor]:
        """Squared norms about the bank's centre, which keeps float32 precise far from the origin."""
        centre = self._bank.mean(0)
        return centre, torch.cat([(block - centre).square().sum(1) for block in self._bank.split(self.tile)])


def exact_distances(queries: Tensor, bank: Tensor, rows: Tensor) -> Tensor:
    """From each query to its `rows` of the bank. Products only rank, and subtracting is exact near zero too."""
    distances = []
    for part in chunks(len(queries), max(1, NUMBERS_PER_SUBTRACTION // (rows.shape[1] * queries.shape[1]))):
        theirs = bank.index_select(0, rows[part].flatten()).unflatten(0, rows[part].shape).float()
        distances.append(theirs.sub_(queries[part, None].float()).norm(dim=2))
    return torch.cat(distances)


def _members(labels: np.ndarray, count: int) -> tuple[Tensor, ...]:
    """For each label from 0 to `count`, the positions that have it."""
    return hardware.tensor(labels.argsort(kind="stable")).split(np.bincount(labels, minlength=count).tolist())


def _nearest_centres(centres: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    return Index(exact_rows=None).fit(centres).search(vectors, count)[1]


def _cell_centres(vectors: np.ndarray, seed: int) -> np.ndarray:
    count = 2 * math.isqrt(len(vectors))  # balances the search among the centres with that inside the cells
    sample = vectors[sample_rows(len(vectors), SAMPLES_PER_CELL * count, seed)]
    starts = sample[sample_rows(len(sample), count, seed)]
    mean = sample.mean(0)
    with warnings.catch_warnings(action="ignore"):  # of empty cells, which are dropped
        centres, cells = kmeans2(sample - mean, starts - mean, KMEANS_ROUNDS, minit="matrix")
    return centres[np.unique(cells)] + mean
