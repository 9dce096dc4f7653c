"""A review under way: the verdicts that have been given, and which of them the run still lacks."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

from tadl.calibration.ledger import ANOMALY, NO_VERDICT, identities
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
    """Giving a verdict only writes the journal, and so never waits for a ranking or a save."""

    def __init__(
        self, detector: Detector, items: list[Item], item_of: dict[int, int], journal: Journal, change_run: ChangeRun
    ) -> None:
        """`item_of` maps a text's fingerprint to its item."""
        self.ranker, self.items, self._item_of, self._journal = Ranker(detector, items), items, item_of, journal
        self._saved, self._change_run, self._lock = detector, change_run, Lock()

    def ranking(self, first: int, whole: bool) -> Ranking:
        verdicts, recent = self.verdicts(), [mark.is_anomaly for mark in self._marks()[-RECENT:]]
        return Ranking(*self.ranker.ranked(verdicts, first, whole), len(verdicts), self.unsaved(), recent)

    def verdicts(self) -> dict[int, bool]:
        held, unsaved = self._compared(self._saved, self._journal.marks)
        return held | unsaved

    def unsaved(self) -> int:
        return len(self._compared(self._saved, self._journal.marks)[1])

    def stranded(self) -> int:
        """How many unsaved verdicts are on texts that the file had earlier."""
        return sum(
            text not in self._item_of for mark in self._journal.marks if not mark.is_saved for text in mark.texts
        )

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
        """Verdicts that come meanwhile are kept, for the next save."""
        marks = self._marks()
        self._saved = self._change_run(lambda run: taught(run, self.items, self._compared(run, marks)[1]))
        with self._lock:
            saved = {id(mark): mark.model_copy(update={"is_saved": True}) for mark in marks}
            self._journal.replace(saved.get(id(mark), mark) for mark in self._journal.marks)

    def _compared(self, detector: Detector, marks: list[Mark]) -> tuple[dict[int, bool], dict[int, bool]]:
        """The verdicts that the detector holds, and those that it lacks.

        For a mark that was saved, its own counts, as an update may have replaced that since. A new fit has none.
        """
        latest, pipeline = {item: mark for mark in marks for item in self._items_of(mark)}, detector.pipeline_
        held = {}
        if ledger := detector.reference_.ledger_:
            saved = [item for item, mark in latest.items() if mark.is_saved]
            own = ledger.verdicts_on(identities(pipeline, pipeline.prepare([self.items[item].text for item in saved])))
            held = {item: each == ANOMALY for item, each in zip(saved, own.tolist(), strict=True) if each != NO_VERDICT}
        return held, {item: mark.is_anomaly for item, mark in latest.items() if item not in held}

    def _marks(self) -> list[Mark]:
        """The journal may also hold marks on texts that the file had earlier."""
        return [mark for mark in self._journal.marks if self._items_of(mark)]

    def _items_of(self, mark: Mark) -> list[int]:
        return [self._item_of[text] for text in mark.texts if text in self._item_of]
