"""Tables of how often each word or trigram occurs in normal text."""

import numpy as np

from tadl.batch import positions_in
from tadl.component import Component
from tadl.lazy import pd

_MIX = np.int64(-0x61C8864680B583EB)  # odd, so that it spreads a group's number over a key's bits


class Counts(Component):
    """How often each key occurred, as a fitted detector keeps it."""

    keys_: np.ndarray  # rising: in the order of the text, they would spell it
    counts_: np.ndarray  # with a last 0, which an unseen key's position of -1 finds

    def of(self, keys: np.ndarray) -> np.ndarray:
        return self.counts_[positions_in(self.keys_, keys)]


class GroupCounts:
    """The counts during a fit, from which any one group of near-duplicates can be left out.

    A key that fewer than `least_groups` hold counts as unseen. Each array has a last entry for unseen keys.
    """

    def __init__(self, keys: np.ndarray, groups: np.ndarray, least_groups: int) -> None:
        key_codes, distinct_keys = pd.factorize(keys, sort=True)
        self.keys, self.counts = pd.Index(distinct_keys), _tally(key_codes).astype(np.int32)
        pair_codes, distinct_pairs = pd.factorize(_pairs(keys, groups))
        self.pairs, self.pair_counts = pd.Index(distinct_pairs), _tally(pair_codes)
        key_of_pair = np.empty(len(distinct_pairs), np.int64)
        key_of_pair[pair_codes] = key_codes
        self.spare_groups = _tally(key_of_pair) - least_groups

    def without(self, keys: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each key's count outside the group that is given for it."""
        places = self.keys.get_indexer(keys)
        in_own_group = self.pair_counts[self.pairs.get_indexer(_pairs(keys, groups))]
        is_still_seen = self.spare_groups[places] >= (in_own_group > 0)
        return np.where(is_still_seen, self.counts[places] - in_own_group, 0)

    def kept(self) -> Counts:
        is_seen = self.spare_groups[:-1] >= 0
        kept = Counts()
        kept.keys_, kept.counts_ = self.keys.to_numpy()[is_seen], self.counts[np.append(is_seen, True)]
        return kept


def _pairs(keys: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return keys + groups * _MIX


def _tally(codes: np.ndarray) -> np.ndarray:
    return np.append(np.bincount(codes), 0)
