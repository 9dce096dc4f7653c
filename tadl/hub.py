"""Files of pretrained models, from the Hugging Face hub or a local folder, pinned to a revision."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.utils import logging as hub_logging
from tokenizers import Tokenizer
from tqdm import tqdm

from tadl.messages import TadlError, Unavailable, excerpt


@contextmanager
def fetching(name: str, remedy: str = "give a local folder") -> Iterator[None]:
    """Turns the many errors of a failed download or load into one message."""
    verbosity = hub_logging.get_verbosity()
    hub_logging.set_verbosity_error()
    try:
        yield
    except TadlError:
        raise
    except Exception as error:
        raise Unavailable(
            f"Cannot load '{name}' ({excerpt(error, 160)}). Check the name, your connection to the hub "
            f"and your access (hf auth login), or {remedy}."
        ) from error
    finally:
        hub_logging.set_verbosity(verbosity)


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

    def json(self, name: str) -> Any:
        path = self.folder / name
        return json.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}

    def load(self, auto_class: str, **options: Any) -> Any:
        """Calls transformers' `auto_class`.from_pretrained, quietly, and never runs a repository's code."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        revision = None if Path(self.source).is_absolute() else self.revision
        with fetching(self.source):
            loader = getattr(transformers, auto_class)
            return loader.from_pretrained(self.source, revision=revision, trust_remote_code=False, **options)

    def tokenizer(self) -> Tokenizer:
        if (self.folder / "tokenizer.json").is_file() and self.json("config.json").get("model_type") == "bert":
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))  # spares importing transformers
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


@cache
def _snapshot(source: str, revision: str | None) -> Path:
    settings = ["*config.json", "modules.json", "tokenizer.json", "*Dense/model.safetensors"]
    with fetching(source):
        return Path(snapshot_download(source, revision=revision, allow_patterns=settings, tqdm_class=_Silent))
