"""How often each training text occurs, and so how much it counts towards the threshold.

A model learns from each distinct text once. But fresh text brings a text as often as the training file did, so one
that can be flagged must count that often in calibration. A familiar text, given many times, is never flagged, and may
count for less: that can only lower the false-alarm rate, however the repeats came about.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tadl.batch import Documents, first_rows, select
from tadl.calibration.duplicates import near_duplicate_groups, recurs, totals
from tadl.calibration.templates import Templates
from tadl.calibration.verdicts import Verdicts, keys_of_forms
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints

FAMILIAR = 5  # occurrences that make a text or template familiar
MOST_FILE_COPIES = 9  # of a whole file. With more, the user has given each of its texts many times
# Known anomalies condemn their template, unless its normal texts outnumber them so far, or are such a share of all.
OUTVOTING_RATIO, OUTVOTING_SHARE = 50, 0.1
DOMINANT = 5  # times the size of the typical group, beyond which a familiar group says nothing of new text
ENOUGH_GROUPS = 100  # to set a threshold without the help of those


@dataclass
class Census:
    """Each array has an entry for each distinct normal text, except `entries`."""

    rows: np.ndarray  # where the text first stands among those given
    entries: np.ndarray  # for each text given, its entry here; -1 if it matches a known anomaly
    counts: np.ndarray  # its occurrences, in one copy of the file
    support: np.ndarray  # the occurrences of its template, or 0 if a known anomaly follows that too
    recurring: np.ndarray  # whether its template is a good part of the file, as a log's heartbeat is
    groups: np.ndarray  # equal for near-duplicates
    verdicts: Verdicts

    @classmethod
    def of(cls, pipeline: Pipeline, given: Documents, anomalies: Documents | None = None) -> "Census":
        """The pipeline says which differences between two texts its model reads."""
        if not len(given):
            return cls.without_repeats(0)
        text_keys = fingerprints(given)
        distinct_of_given, rows = pd.factorize(text_keys)[0], first_rows(text_keys)
        occurrences = np.bincount(distinct_of_given)
        file_copies = np.gcd.reduce(occurrences)
        counts, distinct = occurrences // file_copies, select(given, rows)

        templates = Templates(timestamps=pipeline.model_.wants_timestamps).fit(distinct, counts)
        template_keys = templates.keys(distinct)
        support = totals(template_keys, counts if file_copies <= MOST_FILE_COPIES else occurrences)
        normalised = pipeline.normalise(distinct)
        anomalous_keys, is_normal = np.empty(0, np.int64), np.ones(len(rows), bool)
        if anomalies is not None:
            their_templates, form_keys = templates.keys(anomalies), keys_of_forms(normalised)
            bad_templates = _condemned(their_templates, template_keys, counts)
            bad_forms = _condemned(keys_of_forms(pipeline.normalise(anomalies)), form_keys, counts)
            anomalous_keys = np.concatenate([fingerprints(anomalies), bad_templates, bad_forms])
            is_normal &= ~np.isin([text_keys[rows], template_keys, form_keys], anomalous_keys).any(0)
            support[np.isin(template_keys, their_templates)] = 0

        entry_of_distinct = np.where(is_normal, is_normal.cumsum() - 1, -1)
        rows, counts, support, template_keys = (each[is_normal] for each in (rows, counts, support, template_keys))
        return cls(
            rows=rows,
            entries=entry_of_distinct[distinct_of_given],
            counts=counts,
            support=support,
            recurring=recurs(support, counts.sum()),
            groups=near_duplicate_groups(select(normalised, np.flatnonzero(is_normal)), counts),
            verdicts=Verdicts.of(templates, template_keys[support >= FAMILIAR], anomalous_keys),
        )

    @classmethod
    def without_repeats(cls, size: int) -> "Census":
        """Takes every row for a text of its own, as the papers do."""
        rows, ones, nothing = np.arange(size), np.ones(size, int), np.empty(0, np.int64)
        verdicts = Verdicts.of(Templates().fit([], nothing), nothing, nothing)
        return cls(rows, rows, ones, ones, np.zeros(size, bool), rows, verdicts)

    @property
    def is_familiar(self) -> np.ndarray:
        return self.support >= FAMILIAR

    @property
    def is_sure(self) -> np.ndarray:
        """Which texts recur word for word so often that fresh text is sure to bring them back."""
        return self.recurring & recurs(self.counts, self.counts.sum())

    @property
    def is_disputed(self) -> np.ndarray:
        """Which of the texts given as normal match a known anomaly."""
        return self.entries < 0

    def weights(self, least_groups: int) -> tuple[np.ndarray, np.ndarray]:
        """How often each text counts as a new one, and how often as one that comes back.

        At least `least_groups` groups keep a weight.
        """
        stays_familiar = self.support > FAMILIAR  # even with its own row left out
        # In full, a heartbeat of 96% of the rows would let every other text be flagged. So its group counts once.
        as_new = np.where(stays_familiar, 1 / totals(self.groups), 1)

        sizes, leaders = totals(self.groups, self.counts), first_rows(self.groups)
        is_mostly_familiar = 2 * totals(self.groups, stays_familiar * self.counts) > sizes
        is_dominant = is_mostly_familiar & (sizes > DOMINANT * np.median(sizes[leaders]))
        if np.count_nonzero(~is_dominant[leaders]) >= max(least_groups, ENOUGH_GROUPS):
            as_new[is_dominant] = 0
        return as_new, np.where(stays_familiar, 0, self.counts - as_new)


def _condemned(their_keys: np.ndarray, normal_keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The known anomalies' templates, or their normalised forms, that the normal texts do not outvote."""
    normal_votes = pd.Series(counts).groupby(normal_keys).sum().reindex(their_keys, fill_value=0).to_numpy()
    most_votes = np.minimum(OUTVOTING_RATIO * totals(their_keys), OUTVOTING_SHARE * counts.sum())
    return their_keys[normal_votes <= most_votes]
