"""How often each training text occurs, and so how much it counts towards the threshold.

A model learns from each distinct text once. But fresh text brings a text as often as the training file did, so one
that can be flagged must count that often in calibration. A familiar text, given many times, is never flagged, and may
count for less: that can only lower the false-alarm rate, however the repeats came about.
"""

import math
from dataclasses import dataclass

import numpy as np

from tadl.batch import Documents, first_rows, select
from tadl.calibration.duplicates import near_duplicate_groups, recurs, totals
from tadl.calibration.verdicts import Verdicts, keys_of_forms
from tadl.lazy import pd
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints

FAMILIAR = 5  # occurrences that make a text or template familiar
MOST_FILE_COPIES = 9  # of a whole file. With more, the user has given each of its texts many times
# Known anomalies condemn their template, unless its normal texts outnumber them so far, or are such a share of all.
OUTVOTING_RATIO, OUTVOTING_SHARE = 50, 0.1
DOMINANT = 5  # times the size of the typical group, beyond which a familiar group says nothing of new text
ENOUGH_GROUPS = 100  # to set a threshold without the help of those
LEAST_ENTRIES = 20  # of a log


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
    is_log: bool = False  # if so, the texts are templates, and one occurrence makes each familiar

    @classmethod
    def of(cls, pipeline: Pipeline, given: Documents, anomalies: Documents | None = None) -> "Census":
        """The pipeline says which differences between two texts its model reads."""
        if not len(given):
            return cls.without_repeats(0)
        text_keys, is_log = fingerprints(given), pipeline.is_log
        distinct_of_given = _enough_entries(text_keys) if is_log else pd.factorize(text_keys)[0]
        rows, occurrences = first_rows(distinct_of_given), np.bincount(distinct_of_given)
        file_copies = 1 if is_log else np.gcd.reduce(occurrences)
        counts, distinct = occurrences // file_copies, select(given, rows)

        template_keys = fingerprints(pipeline.templates(distinct))
        support = totals(template_keys, counts if file_copies <= MOST_FILE_COPIES else occurrences)
        form_keys = keys_of_forms(normalised := pipeline.normalise(distinct))
        outvoting = min(OUTVOTING_RATIO, OUTVOTING_SHARE * counts.sum())
        common_keys = np.concatenate([keys[totals(keys, counts) > outvoting] for keys in (template_keys, form_keys)])
        anomalous_keys, is_normal = np.empty(0, np.int64), np.ones(len(rows), bool)
        if anomalies is not None:
            their_templates = fingerprints(pipeline.templates(anomalies))
            bad_templates = _condemned(their_templates, template_keys, counts)
            bad_forms = _condemned(keys_of_forms(pipeline.normalise(anomalies)), form_keys, counts)
            anomalous_keys = np.concatenate([fingerprints(anomalies), bad_templates, bad_forms])
            is_normal &= ~np.isin([text_keys[rows], template_keys, form_keys], anomalous_keys).any(0)
            if not is_log:
                support[np.isin(template_keys, their_templates)] = 0

        entry_of_distinct = np.where(is_normal, is_normal.cumsum() - 1, -1)
        rows, counts, support, template_keys = (each[is_normal] for each in (rows, counts, support, template_keys))
        if is_log:  # templates that differ in one word are two kinds of line, and no near copies
            groups = pd.factorize(template_keys)[0] if len(set(template_keys)) > 1 else np.arange(len(rows))
        else:
            groups = near_duplicate_groups(select(normalised, np.flatnonzero(is_normal)), counts)
        return cls(
            rows=rows,
            entries=entry_of_distinct[distinct_of_given],
            counts=counts,
            support=support,
            recurring=recurs(support, counts.sum()),
            groups=groups,
            verdicts=Verdicts.of(template_keys[is_log | (support >= FAMILIAR)], anomalous_keys, common_keys),
            is_log=is_log,
        )

    @classmethod
    def without_repeats(cls, size: int) -> "Census":
        """Takes every row for a text of its own, as the papers do."""
        rows, ones, nothing = np.arange(size), np.ones(size, int), np.empty(0, np.int64)
        verdicts = Verdicts.of(nothing, nothing, nothing)
        return cls(rows, rows, ones, ones, np.zeros(size, bool), rows, verdicts)

    @property
    def is_familiar(self) -> np.ndarray:
        return self.is_log | (self.support >= FAMILIAR)

    @property
    def is_sure(self) -> np.ndarray:
        """Which texts recur word for word so often that fresh text is sure to bring them back."""
        if self.is_log:
            return self.support > 1  # and so is known even with one of its lines left out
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


def _enough_entries(keys: np.ndarray) -> np.ndarray:
    """A log may have a single template, and a model needs several texts. Its lines then make up a few entries."""
    templates = pd.factorize(keys)[0]
    copies = math.ceil(LEAST_ENTRIES / (templates.max() + 1))
    turns = pd.Series(templates).groupby(templates).cumcount().to_numpy() % copies
    return pd.factorize(templates * copies + turns)[0]


def _condemned(their_keys: np.ndarray, normal_keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The known anomalies' templates, or their normalised forms, that the normal texts do not outvote."""
    normal_votes = pd.Series(counts).groupby(normal_keys).sum().reindex(their_keys, fill_value=0).to_numpy()
    most_votes = np.minimum(OUTVOTING_RATIO * totals(their_keys), OUTVOTING_SHARE * counts.sum())
    return their_keys[normal_votes <= most_votes]
