"""The main test: the pool's texts are dealt to the two sides at random, to see how rare a deal like the true one is.

It has three statistics. A small new topic makes some texts *crowded*, and gives the batch *odd* scores. A known topic
that grows or shrinks makes a wider region *lopsided*.
"""

import numpy as np

from tadl.batch import chunks, sample_rows
from tadl.compute.statistics import unit_length
from tadl.drift.neighbourhoods import Neighbourhoods
from tadl.drift.pool import Pool

CROWD = 8  # the most crowded texts, whose mean counts. A dozen new ones would drown in the mean of all
TAIL = 0.02  # the share of the highest scores that count about alike. Below it, one counts as 1 over its rank
CENTRES, REGION_SHARES, EDGE = 400, (0.025, 0.05, 0.15), 0.2  # regions hold these shares of the pool, and fade out
WEIGHTS = np.array([1, 1, 0.25])  # of the three statistics
FIRST_DEALS, UNREMARKABLE = 99, 0.2  # random deals that settle a p-value above that
DEALS_BELOW_LEVEL, MOST_DEALS, DEALS_AT_ONCE = 40, 50_000, 500
TIE = 1e-4  # relative. In single precision, one deal gives slightly different sums in two products


class PermutationTest:
    def __init__(self, pool: Pool, seed: int) -> None:
        self.pool, self.random, self.near = pool, np.random.default_rng([seed, 1]), Neighbourhoods(pool.directions)
        self.centres = unit_length(self.near.averaging[sample_rows(len(pool), CENTRES, seed)] @ self.near.topics)
        ranks = np.argsort(np.argsort(-self.centres @ self.near.topics.T, 1), 1).astype(np.float32)
        regions = np.vstack([np.tanh((1 - ranks / (share * len(pool))) / (2 * EDGE)) for share in REGION_SHARES])
        self.regions = unit_length(regions - regions.mean(1, keepdims=True))

    def p_value(self, level: float, to_beat: float) -> float:
        """It deals often enough to tell a p-value of `level`, unless that could not be below `to_beat`."""
        deals = np.clip(round(DEALS_BELOW_LEVEL / level), FIRST_DEALS, MOST_DEALS)
        if self.pool.is_new.all() or not self.pool.is_new.any() or to_beat < 1 / deals:
            return 1
        rough = self._dealt(FIRST_DEALS)
        return rough if rough > max(UNREMARKABLE, level) else self._dealt(deals)

    def crowds(self) -> np.ndarray:
        """The centres of the batch's most crowded neighbourhoods."""
        is_new = self.pool.is_new[:, None]
        rows = np.argsort(-self.near.crowdedness(self._signs(is_new))[:, 0])[:CROWD]
        return unit_length(self.near.averaging[rows] @ (self.pool.directions * is_new))

    def _dealt(self, deals: int) -> float:
        """The statistics are joined by the harmonic mean of their p-values (Wilson 2019), within each deal.

        Their product would raise too many alarms: a true crowd has high scores, and a dealt one does not.
        """
        is_new = self.pool.is_new
        statistics = [self._statistics(is_new[:, None])]
        for part in chunks(deals, DEALS_AT_ONCE):
            sides = self.random.permuted(np.tile(is_new, (len(range(deals)[part]), 1)), axis=1)
            statistics.append(self._statistics(np.ascontiguousarray(sides.T)))
        joined = WEIGHTS @ (1 / np.array([*map(_share_as_high, np.hstack(statistics))]))
        return float(_share_as_high(joined)[0])

    def _statistics(self, sides: np.ndarray) -> np.ndarray:
        """A row a statistic, and a column a deal."""
        signs, crowd, scores = self._signs(sides), min(CROWD, int(self.pool.is_new.sum())), self.pool.scores
        crowded = np.partition(self.near.crowdedness(signs), -crowd, 0)[-crowd:].mean(0, dtype=float)
        odd = np.zeros(len(crowded)) if scores is None else 1 / (_share_as_high(scores) + TAIL) @ sides
        return np.stack([crowded, odd, abs(self.regions @ signs).max(0)])

    def _signs(self, sides: np.ndarray) -> np.ndarray:
        share = np.float32(self.pool.is_new.mean())
        return (sides - share) / (np.sqrt(share * (1 - share)) or 1)


def _share_as_high(values: np.ndarray) -> np.ndarray:
    return 1 - np.sort(values).searchsorted(values - TIE * abs(values)) / len(values)
