"""Files of pretrained models, from the Hugging Face hub or a local folder, pinned to a revision.

The hub's client is imported only to download, as that takes longer than scoring a few texts.
"""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from tqdm import tqdm

from tadl.messages import TadlError, Unavailable, excerpt, quiet

GRAPH = "tadl-graph.onnx"  # in a bundle, it takes the place of the weights
_FETCHING = threading.RLock()  # the libraries' log levels and default dtype belong to the whole process


@contextmanager
def fetching(name: str, remedy: str = "give a local folder") -> Iterator[None]:
    """Turns the many errors of a failed download or load into one message."""
    try:
        with _FETCHING, quiet("huggingface_hub", "transformers", "datasets"):
            yield
    except TadlError:
        raise
    except Exception as error:
        raise Unavailable(
            f"Cannot load '{name}' ({excerpt(error, 160)}). Check the name, your connection to the hub "
            f"and your access (hf auth login), or {remedy}."
        ) from error


@dataclass(frozen=True)
class Pretrained:
    source: str
    revision: str  # a hub commit, or a hash of a folder's files
    folder: Path = field(repr=False)  # holds at least the configuration files

    @classmethod
    def pin(cls, source: str, revision: str | None = None) -> "Pretrained":
        folder = Path(source).expanduser()
        if folder.is_dir():
            pinned = cls(str(folder.resolve()), _hash_model_files(folder), folder.resolve())
            if revision not in (None, pinned.revision):
                raise TadlError(f"The model in {source} has changed since the fit. Restore it, or fit again.")
            return pinned
        if folder.is_absolute() or source.startswith("."):
            raise Unavailable(f"There is no model folder {source}. Put it there, or give a hub id.")
        folder = _snapshot(source, revision)
        return cls(source, folder.name, folder)

    def file(self, name: str) -> Path | None:
        """One of the model's small files; None if it has no such file, which offline must be known and not assumed."""
        path = self.folder / name
        if not path.is_file() and not Path(self.source).is_absolute():
            _fetch_if_any(self.source, self.revision, name)
        return path if path.is_file() else None

    def json(self, name: str) -> Any:
        path = self.file(name)
        return json.loads(path.read_text(encoding="utf-8")) if path else {}

    def load(self, auto_class: str, **options: Any) -> Any:
        """Calls transformers' `auto_class`.from_pretrained, quietly, and never runs a repository's code."""
        import transformers

        revision = None if Path(self.source).is_absolute() else self.revision
        with fetching(self.source):
            earlier = transformers.logging.set_tqdm_hook(lambda _, args, options: _Silent(*args, **options))
            try:
                loader = getattr(transformers, auto_class)
                return loader.from_pretrained(self.source, revision=revision, trust_remote_code=False, **options)
            finally:
                transformers.logging.set_tqdm_hook(earlier)

    def tokenizer(self) -> Tokenizer:
        is_final = (self.folder / GRAPH).is_file() or self.json("config.json").get("model_type") == "bert"
        if is_final and (path := self.file("tokenizer.json")):  # transformers adjusts those of other models
            tokenizer = Tokenizer.from_file(str(path))
        else:
            tokenizer = self.load("AutoTokenizer").backend_tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer


def _hash_model_files(folder: Path) -> str:
    total = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".json", ".safetensors", ".bin"} and path.is_file():
            with path.open("rb") as file:
                total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:40]


class _Silent(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})


def _fetch_if_any(source: str, revision: str, name: str) -> None:
    """A cache that another program filled may lack a file that the model has."""
    from huggingface_hub import get_cached_repo_tree, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, RemoteEntryNotFoundError

    with suppress(CachedRepoTreeNotFoundError):
        if name not in {file.path for file in get_cached_repo_tree(source, revision=revision)}:
            return
    if try_to_load_from_cache(source, name, revision=revision) is None:  # not even known to be absent
        with fetching(f"{source}/{name}"), suppress(RemoteEntryNotFoundError):
            hf_hub_download(source, name, revision=revision, tqdm_class=_Silent)


@cache
def _snapshot(source: str, revision: str | None) -> Path:
    """A commit never changes, so one that is in the hub's cache needs no request."""
    import huggingface_hub.constants

    cached = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{source.replace('/', '--')}", "snapshots")
    if revision and (cached / revision / "config.json").is_file():
        return cached / revision
    settings = ["*config.json", "modules.json", "tokenizer.json", "*Dense/model.safetensors"]
    with fetching(source):
        download = huggingface_hub.snapshot_download
        return Path(download(source, revision=revision, allow_patterns=settings, tqdm_class=_Silent))
