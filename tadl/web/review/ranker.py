"""Ranks the texts that await review, by the detector that the verdicts so far would give."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from tadl.batch import select
from tadl.calibration.assessment import assess
from tadl.calibration.evidence import Evidence
from tadl.calibration.updating import learns_from_verdicts
from tadl.detector import Detector
from tadl.explanation import Explanation, explain
from tadl.grouping import Grouper, names
from tadl.storage import cache
from tadl.web.cards import NEAREST_SHOWN, card

MOST_GROUPS, SHOWN_OF_GROUP, SHOWN_OF_WHOLE, NAMING_TEXTS = 25, 4, 200, 10


class Item(NamedTuple):
    """A text of the file, which stands for its copies too."""

    text: str
    record: int
    copies: int
    cells: list[tuple[str, str]]  # its row's other columns


@dataclass
class Listed:
    items: list[int]  # oddest first
    name: str
    cards: list[dict[str, Any]]
    is_whole: bool


def taught(detector: Detector, items: list[Item], verdicts: dict[int, bool]) -> Detector:
    normal, anomalies = ([items[item].text for item in verdicts if verdicts[item] == side] for side in (False, True))
    return detector.update(normal=normal, anomalies=anomalies)


class Ranker:
    """An item is a position in `items`, and a verdict is True for an anomaly."""

    def __init__(self, detector: Detector, items: list[Item]) -> None:
        self.detector, self.items, self._lock = detector, items, Lock()
        self._groups: dict[int, int] = {}
        self._explanations: dict[int, Explanation] = {}
        self._evidence: Evidence | None = None
        with self._working():
            scorer, pipeline = detector.scorer_, detector.pipeline_
            self._grouper, self._documents = Grouper(pipeline), pipeline.prepare([each.text for each in items])
            if learns_from_verdicts(pipeline):
                self._first, self._evidence = scorer.examine(self._documents)
            else:
                self._first = scorer.first_scores(self._documents)
            self._learn({})

    def ranked(self, verdicts: dict[int, bool], first: int, whole: bool) -> tuple[list[Listed], int]:
        """The groups to show, with that of the item `first` in the lead, and how many flags have no verdict."""
        with self._working():
            if verdicts != self._verdicts:
                self._learn(verdicts)
            order = [item for item in self._found.oddest(len(self.items)).tolist() if item not in verdicts]
            flagged = [item for item in order if self._found.flags[item]]
            others = [[item] for item in order if not self._found.flags[item]]
            groups = sorted([*self._grouped(flagged), *others], key=lambda group: first not in group)[:MOST_GROUPS]
            titles = names([list(select(self._documents, np.array(group[:NAMING_TEXTS]))) for group in groups])
            pairs = zip(groups, titles, strict=True)
            return [self._listed(group, title, first, whole and first in group) for group, title in pairs], len(flagged)

    def explained(self, item: int) -> dict[str, Any]:
        with self._lock:
            [self._explanations[item]] = explain(self._scorer, [self.items[item].text], NEAREST_SHOWN)
            return self._card(item)

    @contextmanager
    def _working(self) -> Iterator[None]:
        with self._lock, cache.in_use(), self.detector.scorer_.on_device():
            yield

    def _learn(self, verdicts: dict[int, bool]) -> None:
        self._scorer = scorer = taught(self.detector, self.items, verdicts).scorer_
        scores, rate = scorer.revise(self._documents, self._first, self._evidence), self.detector.false_alarm_rate
        self._found = assess(scores, scorer.calibration(), rate, category_names=scorer.pipeline.categories_)
        self._verdicts = verdicts

    def _grouped(self, flagged: list[int]) -> list[list[int]]:
        """A text keeps the group that it first got."""
        if new := [item for item in flagged if item not in self._groups]:
            self._groups |= zip(new, self._grouper.add(select(self._documents, np.array(new))).tolist(), strict=True)
        groups = defaultdict(list)
        for item in flagged:
            groups[self._groups[item]].append(item)
        return [*groups.values()]

    def _listed(self, group: list[int], name: str, first: int, is_whole: bool) -> Listed:
        shown = sorted(group, key=lambda item: item != first)[: SHOWN_OF_WHOLE if is_whole else SHOWN_OF_GROUP]
        return Listed(group, name, [*map(self._card, shown)], is_whole)

    def _card(self, item: int) -> dict[str, Any]:
        explanation = self._explanations.get(item)
        facts = self.items[item]._asdict() | {"item": item, "is_plain": explanation is None}
        return card(self._scorer.pipeline, self.items[item].text, self._found, item, explanation) | facts
