"""The base of the views that count events, such as words, in normal text, and add up their surprisal in a new one."""

from typing import ClassVar, NamedTuple

import numpy as np

from tadl.batch import chunks, sample_rows
from tadl.component import Context
from tadl.models.fusion.counts import Counts, GroupCounts
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View

COUNTED_CHARACTERS = 10_000_000  # a larger corpus is sampled, which bounds the fit's memory
UNCOUNTED_DISTRUST = 0.45  # from which a text is not counted: at most about a tenth of them
TEXTS_PER_BLOCK = 2048  # whose events are held at once


class Events(NamedTuple):
    owners: np.ndarray  # the text of each event
    keys: list[np.ndarray]  # what is counted of each, with an array for each table of counts
    expected: np.ndarray | None = None  # its frequency in the language at large


class Surprisal(View):
    """Score: a z-test of the text's mean surprisal against the normal average, up to a constant factor."""

    reads_text: ClassVar[bool] = True
    least_groups: ClassVar[int] = 1  # that must hold a key for it to be counted

    counts_: list[Counts]
    total_: int  # events that were counted
    average_: float  # the surprisal of an event in normal text

    def events(self, texts: list[str]) -> Events:
        raise NotImplementedError

    def surprisal(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        """Of each event, from the counts of its keys among `total` events."""
        raise NotImplementedError

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        rows = np.flatnonzero(batch.distrust < UNCOUNTED_DISTRUST)
        most_rows = max(1, len(batch) * COUNTED_CHARACTERS // sum(map(len, batch.texts)))
        rows = rows[sample_rows(len(rows), most_rows, seed=0)]
        counted = self.events([batch.texts[row] for row in rows])
        counted_groups = batch.groups[rows][counted.owners]
        tables = [GroupCounts(keys, counted_groups, self.least_groups) for keys in counted.keys]
        group_totals = np.bincount(counted_groups, minlength=batch.groups.max() + 1)
        self.counts_, self.total_ = [table.kept() for table in tables], len(counted.owners)

        def left_out(events: Events, groups_of_texts: np.ndarray) -> np.ndarray:
            groups = groups_of_texts[events.owners]
            counts = [table.without(keys, groups) for table, keys in zip(tables, events.keys, strict=True)]
            return self._sums_and_sizes(events, counts, (self.total_ - group_totals[groups]).clip(1))

        if len(rows) == len(batch):
            sums, sizes = left_out(counted, batch.groups)
        else:
            parts = chunks(len(batch), TEXTS_PER_BLOCK)
            sums, sizes = np.hstack([left_out(self.events(batch.texts[part]), batch.groups[part]) for part in parts])
        self.average_ = float(sums.sum() / sizes.sum())
        return self._excess(sums, sizes)

    def score(self, batch: Reading) -> np.ndarray:
        blocks = []
        for part in chunks(len(batch), TEXTS_PER_BLOCK):
            events = self.events(batch.texts[part])
            counts = [table.of(keys) for table, keys in zip(self.counts_, events.keys, strict=True)]
            blocks.append(self._sums_and_sizes(events, counts, self.total_))
        return self._excess(*np.concatenate(blocks, 1))

    def _sums_and_sizes(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        """For each text, its summed surprisal and its number of events."""
        return np.array([np.bincount(events.owners, self.surprisal(events, counts, total)), np.bincount(events.owners)])

    def _excess(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return (sums - self.average_ * sizes) / np.sqrt(sizes)
