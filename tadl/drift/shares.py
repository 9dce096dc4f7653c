"""A scan for a region whose share of the texts has changed, after Kulldorff (1997).

A region is the texts nearest to a centre. Each gets Fisher's exact test, and Bonferroni's bound covers them all.
"""

from typing import NamedTuple

import numpy as np

from tadl.compute.statistics import hypergeometric_tail
from tadl.drift.pool import Pool

GROWTH = 1.4  # from each size of a region to the next


class Region(NamedTuple):
    centre: np.ndarray
    rows: np.ndarray  # of the pool, nearest first
    p_value: float  # of this region alone
    rivals: int  # how many were tested


def p_value(pool: Pool, centres: np.ndarray) -> float:
    region = most_changed(pool, centres)
    return min(1, region.p_value * region.rivals)


def most_changed(pool: Pool, centres: np.ndarray, growth: float = GROWTH) -> Region:
    largest = max(1, len(pool) // 2)
    sizes = np.unique(np.rint(growth ** np.arange(np.log(largest) / np.log(growth) + 1)).clip(max=largest).astype(int))
    nearest = np.argsort(-centres @ pool.directions.T, 1)[:, :largest]
    then, now = np.moveaxis(pool.votes[nearest].cumsum(1)[:, sizes - 1], 2, 0)
    (all_then, all_now), total = pool.votes.sum(0), pool.votes.sum()
    grown = hypergeometric_tail(now, then + now, all_now, total)
    shrunk = hypergeometric_tail(then, then + now, all_then, total)
    # Where one topic grows, all else shrinks. So of two regions that are as sure, the smaller is the news.
    tails = np.minimum(grown, shrunk)
    size, centre = np.unravel_index(tails.T.argmin(), tails.T.shape)
    return Region(centres[centre], nearest[centre, : sizes[size]], float(tails[centre, size]), 2 * tails.size)
