"""The verdicts of a review, on disk as soon as they are given. The file holds hashes, and no text."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from tadl.messages import TadlError
from tadl.storage.atomic import atomic_file


class Mark(BaseModel, frozen=True):
    """One verdict, on a text or a group."""

    texts: list[int]  # their fingerprints, which still hold if the file is sorted or grows
    is_anomaly: bool
    is_saved: bool = False  # in the run's detector


_FILE = TypeAdapter(list[Mark])


class Journal:
    def __init__(self, path: Path, readers: int) -> None:
        self.path, self._readers = path, readers
        try:
            self.marks = _FILE.validate_json(path.read_bytes()) if path.exists() else []
        except ValidationError:
            raise TadlError(f"{path} is damaged. Restore a copy, or delete it to start the review anew.") from None

    def replace(self, marks: Iterable[Mark]) -> None:
        """Nothing changes unless the file has been written."""
        marks = list(marks)
        with atomic_file(self.path, self._readers) as draft:
            draft.write_bytes(_FILE.dump_json(marks))
        self.marks = marks
