"""A pretrained model's files inside a run folder, so that the run scores with no hub and no cache."""

import copy
import shutil
from functools import cached_property
from pathlib import Path
from typing import Self

from tadl.component import Component
from tadl.messages import TadlError
from tadl.storage.hashes import checksum, digest
from tadl.storage.hub import Pretrained

FOLDERS = "encoder-" + "[0-9a-f]" * 12  # named by their contents, so that two runs' files never mix
_SMALL_FILES = {".json", ".txt", ".model", ".jinja"}  # settings, vocabularies and chat templates
_WEIGHTS = {".onnx", ".safetensors", ".bin"}


class NeedsPretrained(Component):
    """A part that reads a pretrained model's files whenever it is loaded."""

    source_: str
    revision_: str
    bundle_: str | None = None  # the run's folder that holds them, after an export

    _bundle_path: Path  # where that is now

    @cached_property
    def pretrained(self) -> Pretrained:
        if self.bundle_ is None:
            return Pretrained.pin(self.source_, self.revision_)
        _require_whole(self._bundle_path, self.bundle_)
        return Pretrained(str(self._bundle_path), self.bundle_, self._bundle_path)

    def find_bundle_at(self, path: Path) -> None:
        self._bundle_path = path.resolve()

    def bundled_in(self, draft: Path) -> Self:
        """Writes the model into the draft of a run, and returns a copy of this part that reads it there."""
        folder = draft / "encoder"
        if self.bundle_:
            _require_whole(self._bundle_path, self.bundle_)
            shutil.copytree(self._bundle_path, folder, copy_function=shutil.copyfile)
        else:
            folder.mkdir()
            self.write_model(folder)
        bundled = copy.copy(self)
        bundled.bundle_ = _name_of(folder)
        bundled.find_bundle_at(folder.rename(draft / bundled.bundle_))
        return bundled

    def write_model(self, folder: Path) -> None:
        """Writes what this part reads of the model, which is loaded and so has been downloaded."""
        has_safetensors = any(self.pretrained.folder.glob("*.safetensors"))
        self.copy_files(folder, {".safetensors" if has_safetensors else ".bin"})

    def copy_files(self, folder: Path, weights: set[str]) -> None:
        """The model's small files, those with the suffixes of `weights`, and sentence-transformers' later modules."""
        source = self.pretrained.folder
        files = [path for path in source.iterdir() if path.suffix in _SMALL_FILES | weights]
        patterns = ("*Pooling/config.json", "*Dense/config.json", "*Dense/model.safetensors")
        files += [path for pattern in patterns for path in source.glob(pattern)]
        for path in files:
            (target := folder / path.relative_to(source)).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, target)


def _require_whole(folder: Path, name: str) -> None:
    if _name_of(folder) != name:
        raise TadlError(f"The encoder in {folder} is missing or damaged. Copy the whole run, or export it again.")


def _name_of(folder: Path) -> str:
    """Files of other kinds, and hidden ones, which a file browser may add, do not count."""
    paths = [path for path in folder.rglob("[!.]*") if path.suffix in _SMALL_FILES | _WEIGHTS]
    files = {path.relative_to(folder).as_posix(): checksum(path) for path in paths}
    return f"encoder-{digest(files)[:12]}"
