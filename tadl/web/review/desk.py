"""A review under way: the verdicts that have been given, and which of them the run still lacks."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

import numpy as np

from tadl.calibration.ledger import NO_VERDICT, identities
from tadl.detector import Detector
from tadl.messages import TadlError
from tadl.storage.hashes import fingerprint
from tadl.web.review.journal import Journal, Mark
from tadl.web.review.ranker import Item, Listed, Ranker, taught

RECENT = 10  # verdicts

ChangeRun = Callable[[Callable[[Detector], Detector]], Detector]  # saves, and returns, what a function makes of the run


@dataclass
class Ranking:
    groups: list[Listed]
    open_flags: int
    marked: int  # texts
    unsaved: int
    recent: list[bool]  # whether each of the last verdicts found an anomaly


class Desk:
    """Giving a verdict only writes the journal, and so never waits for a ranking."""

    def __init__(
        self, detector: Detector, items: list[Item], item_of: dict[int, int], journal: Journal, change_run: ChangeRun
    ) -> None:
        """`item_of` maps a text's fingerprint to its item."""
        self.ranker, self.items, self._item_of, self._journal = Ranker(detector, items), items, item_of, journal
        self._saved, self._change_run, self._lock = detector, change_run, Lock()

    def ranking(self, first: int, whole: bool) -> Ranking:
        with self._lock:
            verdicts, unsaved, marks = self.verdicts(), self.unsaved(), self._marks()
        recent = [mark.is_anomaly for mark in marks[-RECENT:]]
        return Ranking(*self.ranker.ranked(verdicts, first, whole), len(verdicts), unsaved, recent)

    def verdicts(self) -> dict[int, bool]:
        return {item: mark.is_anomaly for item, mark in self._latest().items()}

    def unsaved(self) -> int:
        return len(self._unsaved(self._saved))

    def mark(self, items: list[int], is_anomaly: bool) -> None:
        mark = Mark(texts=[fingerprint(self.items[item].text) for item in items], is_anomaly=is_anomaly)
        with self._lock:
            self._journal.replace([*self._journal.marks, mark])

    def undo(self) -> tuple[list[int], bool]:
        """Returns the items that are open again, and whether the saved detector has their verdict."""
        with self._lock:
            if not (marks := self._marks()):
                raise TadlError("There is no verdict to undo.")
            self._journal.replace(mark for mark in self._journal.marks if mark is not marks[-1])
            return self._items_of(marks[-1]), marks[-1].is_saved

    def save(self) -> None:
        with self._lock:
            self._saved = self._change_run(lambda detector: taught(detector, self.items, self._unsaved(detector)))
            marks = self._journal.marks
            self._journal.replace(
                each.model_copy(update={"is_saved": True}) if self._items_of(each) else each for each in marks
            )

    def _unsaved(self, detector: Detector) -> dict[int, bool]:
        """A saved verdict is saved again if the run has lost it, but not if a later one has replaced it."""
        latest, pipeline = self._latest(), detector.pipeline_
        held = np.full(len(latest), NO_VERDICT)
        if ledger := detector.reference_.ledger_:
            held = ledger.verdicts_on(
                identities(pipeline, pipeline.prepare([self.items[item].text for item in latest]))
            )
        pairs = zip(latest.items(), held, strict=True)
        return {item: mark.is_anomaly for (item, mark), own in pairs if not mark.is_saved or own == NO_VERDICT}

    def _latest(self) -> dict[int, Mark]:
        return {item: mark for mark in self._journal.marks for item in self._items_of(mark)}

    def _marks(self) -> list[Mark]:
        """The journal may also hold marks on texts that the file had earlier."""
        return [mark for mark in self._journal.marks if self._items_of(mark)]

    def _items_of(self, mark: Mark) -> list[int]:
        return [self._item_of[text] for text in mark.texts if text in self._item_of]
