"""The one Euclidean neighbour search: tiled matrix products on the CPU or GPU."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tadl import hardware
from tadl.batch import chunks, sample_rows
from tadl.component import Component, Count


class Index(Component):
    """Exact up to `exact_rows`. A larger bank is split into k-means cells, and a query visits the nearest."""

    exact_rows: Count | None = 50_000
    probes: Count = 24
    tile: Count = 8192  # bank rows a product

    vectors_: np.ndarray
    families_: np.ndarray
    centres_: np.ndarray | None

    def fit(self, vectors: np.ndarray, families: np.ndarray | None = None, seed: int = 0) -> "Index":
        self.vectors_ = vectors
        self.families_ = np.arange(len(vectors)) if families is None else families
        large = self.exact_rows is not None and len(vectors) > self.exact_rows
        self.centres_ = _centres(vectors, 2 * math.isqrt(len(vectors)), seed) if large else None
        if self.centres_ is not None:
            self.cells_ = _exact(self.centres_).search(vectors, 1)[1][:, 0]
        return self

    def search(self, queries: np.ndarray, k: int, without: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rising distances to each query's k nearest rows, and those rows.

        A query passes over the family that `without` gives for it. Where fewer than k rows remain,
        the farthest is repeated.
        """
        distances, rows = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        for part in chunks(len(queries), 16384):
            asked = _tensor(queries[part])
            found = self._candidates(asked, k, None if without is None else _tensor(without[part]))
            # The products only rank. Subtracting gives distances that are exact near zero too.
            exact = torch.cat(
                [
                    self._bank[found[few]].sub_(asked[few, None]).norm(dim=2)
                    for few in chunks(len(asked), max(1, 2**20 // (k * asked.shape[1])))
                ]
            ).sort(dim=1)
            distances[part], rows[part] = exact.values.cpu(), found.gather(1, exact.indices).cpu()
        return distances, rows

    def search_own(self, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours of the bank's own rows, outside their families."""
        queries = self.vectors_ if len(rows) == len(self.vectors_) else self.vectors_[rows]
        return self.search(queries, k, without=self.families_[rows])

    def _candidates(self, queries: Tensor, k: int, without: Tensor | None) -> Tensor:
        centre, norms = self._norms
        pulls, families = (centre - queries) * 2, _tensor(self.families_)
        best = queries.new_full((len(queries), k), math.inf)
        found = torch.zeros_like(best, dtype=torch.long)
        for askers, rows, block in self._visits(queries):
            keys = hardware.products(pulls[askers], block, norms[rows])
            if without is not None:
                keys.masked_fill_(without[askers, None] == families[rows], math.inf)
            top = keys.topk(min(k, len(rows)), largest=False, sorted=False)
            best[askers], kept = torch.cat([best[askers], top.values], 1).topk(k, largest=False)
            found[askers] = torch.cat([found[askers], rows[top.indices]], 1).gather(1, kept)
        last = (best.isfinite().sum(1, keepdim=True) - 1).clamp_min(0)
        return found.where(best.isfinite(), found.gather(1, last))

    def _visits(self, queries: Tensor) -> Iterator[tuple[Tensor | slice, Tensor, Tensor]]:
        """Which queries meet which rows of the bank, with those rows' vectors."""
        if self.centres_ is None:
            rows = torch.arange(len(self._bank), device=queries.device)
            for askers in chunks(len(queries), 512 if queries.is_cpu else 16384):
                yield from ((askers, rows[part], self._bank[part]) for part in chunks(len(rows), self.tile))
            return
        probes = min(self.probes, len(self.centres_))
        wanted = _exact(self.centres_).search(queries.cpu().numpy(), probes)[1].ravel()
        for asks, rows in zip(_members(wanted, len(self.centres_)), self._cell_rows, strict=True):
            if len(asks) and len(rows):
                yield asks // probes, rows, self._bank.index_select(0, rows)

    @cached_property
    def _bank(self) -> Tensor:
        return _tensor(self.vectors_)

    @cached_property
    def _cell_rows(self) -> tuple[Tensor, ...]:
        assert self.centres_ is not None
        return _members(self.cells_, len(self.centres_))

    @cached_property
    def _norms(self) -> tuple[Tensor, Tensor]:
        """Squared norms about the bank's centre, which keeps float32 precise far from the origin."""
        centre = self._bank.mean(0)
        return centre, torch.cat([(block - centre).square().sum(1) for block in self._bank.split(self.tile)])


def _tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(hardware.device())


def _exact(vectors: np.ndarray) -> Index:
    return Index(exact_rows=None).fit(vectors)


def _members(labels: np.ndarray, count: int) -> tuple[Tensor, ...]:
    return _tensor(labels.argsort(kind="stable")).split(np.bincount(labels, minlength=count).tolist())


def _centres(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A few rounds of k-means on a sample: cells need only be compact, not optimal."""
    sample = vectors[sample_rows(len(vectors), 32 * count, seed)]
    centres = sample[sample_rows(len(sample), count, seed)]
    for _ in range(4):
        cells = torch.from_numpy(_exact(centres).search(sample, 1)[1][:, 0])
        sums = torch.zeros(centres.shape).index_add_(0, cells, torch.from_numpy(sample))
        sizes = cells.bincount(minlength=len(centres))
        centres = (sums[sizes > 0] / sizes[sizes > 0, None]).numpy()
    return centres
