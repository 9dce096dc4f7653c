"""A permutation test for a small new topic: texts of the batch that are each other's neighbours, and odd.

Counting neighbours from the same side is the test of Schilling (1986). Here only the most crowded texts count, since
a dozen new ones would drown in the mean.
"""

import numpy as np

from tadl.batch import chunks
from tadl.compute.neighbours import Index
from tadl.compute.statistics import standardised, unit_length
from tadl.drift.pool import Pool
from tadl.lazy import sparse

NEIGHBOURS, REACH = 32, 7  # a neighbour's weight falls by a factor of e over that many ranks
ONE_SIDED = 0.1  # the weight of a neighbour that does not have the text among its own
PAST_TOPIC, REMOTENESS = 8, 0.7  # the rank from which distances tell how remote a text is, and the weight of that
CROWD = 8  # the most crowded texts, whose mean is the statistic
TAIL = 0.02  # the share of the highest scores that count about alike. Below, one counts as 1 over its rank
FIRST_DEALS, UNREMARKABLE = 99, 0.2  # random deals that settle a p-value above that
DEALS_BELOW_LEVEL, MOST_DEALS, DEALS_AT_ONCE = 35, 50_000, 500


class Crowding:
    def __init__(self, pool: Pool) -> None:
        self.pool, count = pool, len(pool)
        distances, neighbours = Index().fit(pool.directions).search_own(np.arange(count), NEIGHBOURS)
        weights = np.tile(np.exp(-np.arange(NEIGHBOURS, dtype=np.float32) / REACH), count)
        nearness = sparse.csr_array(
            (weights, (np.arange(count).repeat(NEIGHBOURS), neighbours.ravel())), (count, count)
        )
        links = nearness.multiply(nearness.T).sqrt() + ONE_SIDED * nearness
        # Rows of unit length give a z-score, and rows that sum to 1 a mean.
        self.testing = sparse.diags_array(links.multiply(links).sum(1) ** -0.5) @ links
        self.averaging = sparse.diags_array(1 / links.sum(1)) @ links
        self.remoteness = REMOTENESS * standardised(np.square(distances[:, PAST_TOPIC:]).mean(1))[:, None]

    def p_value(self, level: float, to_beat: float, seed: int) -> float:
        """It deals often enough to tell a p-value of `level`, unless that could not be below `to_beat`."""
        random, deals = np.random.default_rng([seed, 1]), min(round(DEALS_BELOW_LEVEL / level), MOST_DEALS)
        if self.pool.is_new.all() or not self.pool.is_new.any() or to_beat < 1 / deals:
            return 1
        rough = self._dealt(FIRST_DEALS, random)
        return rough if rough > max(UNREMARKABLE, level) else self._dealt(max(deals, FIRST_DEALS), random)

    def centres(self) -> np.ndarray:
        """Of the batch's most crowded neighbourhoods."""
        is_new = self.pool.is_new[:, None]
        rows = np.argsort(-self._crowdedness(is_new)[:, 0])[:CROWD]
        return unit_length(self.averaging[rows] @ (self.pool.directions * is_new))

    def _dealt(self, deals: int, random: np.random.Generator) -> float:
        """The two statistics are joined by the product of their p-values (Fisher 1932), within each deal."""
        is_new = self.pool.is_new
        statistics = [self._statistics(is_new[:, None])]
        for part in chunks(deals, DEALS_AT_ONCE):
            sides = random.permuted(np.tile(is_new, (len(range(deals)[part]), 1)), axis=1)
            statistics.append(self._statistics(np.ascontiguousarray(sides.T)))
        joined = np.prod([*map(_share_as_high, np.hstack(statistics))], 0)
        return float(np.mean(joined <= joined[0]))

    def _statistics(self, sides: np.ndarray) -> np.ndarray:
        """A row a statistic, and a column a deal."""
        crowd = min(CROWD, int(self.pool.is_new.sum()))
        crowded = np.partition(self._crowdedness(sides), -crowd, 0)[-crowd:].mean(0, dtype=float)
        if self.pool.scores is None:
            return crowded[None]
        return np.stack([crowded, 1 / (_share_as_high(self.pool.scores) + TAIL) @ sides])

    def _crowdedness(self, sides: np.ndarray) -> np.ndarray:
        share = np.float32(self.pool.is_new.mean())
        own = self.testing @ ((sides - share) / (np.sqrt(share * (1 - share)) or 1)) + self.remoteness
        return np.where(sides, own + self.averaging @ own, -np.inf)


def _share_as_high(values: np.ndarray) -> np.ndarray:
    rounded = values.astype(np.float32)  # so that two orders of one sum tie
    return 1 - np.sort(rounded).searchsorted(rounded) / len(values)
