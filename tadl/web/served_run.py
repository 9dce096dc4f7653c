"""The detector that a service answers with, which follows its run folder."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tadl.detector import Detector
from tadl.messages import TadlError, excerpt, log
from tadl.storage import runs

LOOK_SECONDS = 0.5
RETRY_SECONDS = 5  # for a run that did not load, whose copying may not have ended


class ServedRun:
    """A new detector takes the old one's place only once it has scored a text."""

    def __init__(self, folder: Path, load: Callable[[], Detector]) -> None:
        self._folder, self._load = folder, load
        self.problem: str | None = None  # why the folder's run is not the one in use
        self._take_up()

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()
        threading.Thread(target=self._watch, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _watch(self, stop: threading.Event) -> None:
        while not stop.wait(LOOK_SECONDS):
            try:
                is_due = self.problem and time.monotonic() > self._tried_at + RETRY_SECONDS
                if is_due or self._version() != self._tried:
                    self._take_up()
                    log.info(f"Now serving the new run in {self._folder}.")
            except Exception as error:
                if (problem := excerpt(error, 300)) != self.problem:
                    log.info(f"Warning: the earlier run stays in use. {problem}")
                self.problem = problem

    def _take_up(self) -> None:
        self._tried, self._tried_at = self._version(), time.monotonic()
        detector = self._load()
        if not detector.pipeline_.reads_text:
            raise TadlError("The service scores texts, and this run reads vectors (encoder=none). Give another run.")
        detector.scorer_.warm_up()
        self.detector, self.loaded_at, self.problem = detector, time.time(), None

    def _version(self) -> object:
        """A copy over the run may keep both its files' places and their times of modification."""
        return runs.version_of(self._folder), [path.stat().st_ctime_ns for path in self._folder.glob(runs.TREE)]
