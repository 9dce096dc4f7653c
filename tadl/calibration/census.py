"""How often each training text occurs, and so how much it counts towards the threshold.

A model learns from each distinct text once. But fresh text brings a text as often as the training file did, so one
that can be flagged must count that often in calibration. A familiar text, given many times, is never flagged, and may
count for less: that can only lower the false-alarm rate, however the repeats came about.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadl.batch import Documents, select
from tadl.calibration.families import find_families, fingerprints, first_rows, recurs, totals
from tadl.calibration.templates import Templates
from tadl.calibration.verdicts import Verdicts

MANY = 5  # occurrences that make a text or template familiar
MOST_COPIES = 9  # of a whole file. With more, the user has given each of its texts many times
# Known anomalies condemn their template, unless its normal texts outnumber them so far, or are such a share of all.
OUTVOTING_RATIO, OUTVOTING_SHARE = 50, 0.1
ENOUGH_FAMILIES = 100  # to set a threshold without the help of familiar ones


@dataclass
class Census:
    """Each array has an entry for each distinct text, except `copies`."""

    rows: np.ndarray  # where the text first stands among those given
    copies: np.ndarray  # for each text given, its entry here; -1 if it is a known anomaly
    counts: np.ndarray  # its occurrences, in one copy of the file
    support: np.ndarray  # the occurrences of its template, or 0 if a known anomaly follows that too
    recurring: np.ndarray  # whether its template is a good part of the file, as a log's heartbeat is
    families: np.ndarray
    verdicts: Verdicts

    @classmethod
    def of(cls, given: Documents, anomalies: Documents | None = None, timestamps: bool = False) -> "Census":
        if not len(given):
            return cls.without_repeats(0)
        own_keys = fingerprints(given)
        copies, rows = pd.factorize(own_keys)[0], first_rows(own_keys)
        occurrences = np.bincount(copies)
        file_copies = np.gcd.reduce(occurrences)
        counts, documents = occurrences // file_copies, select(given, rows)

        templates = Templates(timestamps=timestamps).fit(documents, counts)
        keys = templates.keys(documents)
        support = totals(keys, counts if file_copies <= MOST_COPIES else occurrences)
        anomalous = np.empty(0, np.int64)
        if anomalies is not None:
            their_keys = templates.keys(anomalies)
            normal_texts = pd.Series(counts).groupby(keys).sum().reindex(their_keys, fill_value=0).to_numpy()
            bad_texts = totals(their_keys)
            upheld = normal_texts <= np.minimum(OUTVOTING_RATIO * bad_texts, OUTVOTING_SHARE * counts.sum())
            anomalous = np.concatenate([fingerprints(anomalies), their_keys[upheld]])
            support[np.isin(keys, their_keys)] = 0

        is_normal = ~np.isin(keys, anomalous) & ~np.isin(own_keys[rows], anomalous)
        entries = np.where(is_normal, is_normal.cumsum() - 1, -1)
        rows, counts, support, keys = (each[is_normal] for each in (rows, counts, support, keys))
        return cls(
            rows=rows,
            copies=entries[copies],
            counts=counts,
            support=support,
            recurring=recurs(support, counts.sum()),
            families=find_families(select(given, rows), counts),
            verdicts=Verdicts.of(templates, keys[support >= MANY], anomalous),
        )

    @classmethod
    def without_repeats(cls, size: int) -> "Census":
        """Takes every row for a text of its own, as the papers do."""
        rows, ones, nothing = np.arange(size), np.ones(size, int), np.empty(0, np.int64)
        verdicts = Verdicts.of(Templates().fit([], nothing), nothing, nothing)
        return cls(rows, rows, ones, ones, np.zeros(size, bool), rows, verdicts)

    @property
    def is_sure(self) -> np.ndarray:
        """Which texts recur word for word so often that fresh text is sure to bring them back."""
        return self.recurring & recurs(self.counts, self.counts.sum())

    def weights(self, least: int) -> tuple[np.ndarray, np.ndarray]:
        """How often each text counts as a new one, and how often as one that comes back.

        At least `least` families keep a weight.
        """
        familiar = self.support > MANY  # even with its own row left out
        members = totals(self.families)
        # In full, a heartbeat of 96% of the rows would let every other text be flagged. So a family counts once.
        as_new = np.where(familiar, 1 / members, 1)

        # One that is repeated far beyond the rest says nothing of new text, and would only raise the threshold.
        sizes, firsts = totals(self.families, self.counts), first_rows(self.families)
        is_mostly_familiar = 2 * totals(self.families, familiar * self.counts) > sizes
        stands_out = is_mostly_familiar & (sizes > MANY * np.median(sizes[firsts]))
        if np.count_nonzero(~stands_out[firsts]) >= max(least, ENOUGH_FAMILIES):
            as_new[stands_out] = 0
        return as_new, np.where(familiar, 0, self.counts - as_new)
