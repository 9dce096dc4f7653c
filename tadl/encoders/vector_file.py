"""Pretrained word vectors: a .vec or GloVe text file, packed or not, a fastText .bin, or one on the hub."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import fsspec
import numpy as np
from huggingface_hub import hf_hub_download

from tadl.component import Context, Count
from tadl.encoders.word_vectors import WordVectors
from tadl.messages import TadlError, excerpt, import_extra
from tadl.storage.hub import fetching
from tadl.text.words import words


class VectorFile(WordVectors):
    """Pretrained word vectors.

    source: a file, or the hub id of a fastText set.
    pooling: a plain or a tf-idf mean of a text's words.
    max_words: kept from the top of the file, beside the training text's own words.
    """

    source: str
    max_words: Count

    def learn(self, texts: list[str], context: Context) -> None:
        """Keeps the file's first words, which are its commonest, and every word of the training text."""
        used = {word for text in texts for word in words(text)}
        kept: dict[str, np.ndarray] = {}
        try:
            for rank, (word, vector) in enumerate(self._entries()):
                lower = word.lower()
                if (rank < self.max_words or lower in used) and (word == lower or lower not in kept):
                    kept[lower] = np.array(vector.split() if isinstance(vector, str) else vector, np.float32)
            self.words_, self.table_ = list(kept), np.stack(list(kept.values())).astype(np.float16)
        except TadlError:
            raise
        except (ValueError, OSError, EOFError) as error:
            raise TadlError(
                f"{self.source} does not hold word vectors ({excerpt(error, 60)}). "
                "Give a fastText .bin, or a word and its numbers on each line."
            ) from error
        if not used & kept.keys():
            raise TadlError(f"{self.source} has no word of the training text. Give vectors in its language.")

    def _entries(self) -> Iterator[tuple[str, str | np.ndarray]]:
        path = Path(self.source).expanduser()
        if not path.is_file():
            if path.suffix or path.is_absolute():
                raise TadlError(f"There is no file {self.source}. Give a path, or a hub id.")
            import_extra("fasttext")  # before gigabytes are downloaded for it
            with fetching(self.source, "give a file of vectors"):
                path = Path(hf_hub_download(self.source, "model.bin"))
        if path.suffix.lower() == ".bin":
            model = import_extra("fasttext").load_model(str(path))
            yield from ((word, model.get_word_vector(word)) for word in model.get_words(on_unicode_error="replace"))
            return
        if path.stem.lower().endswith(".bin"):
            raise TadlError(f"fastText cannot read a packed model. Unpack {path.name}, or give its .vec file.")
        with fsspec.open(path, "rt", compression="infer", encoding="utf-8-sig", errors="replace", expand=False) as file:
            lines = (line.replace("\t", " ").strip(" \n") for line in file if line.strip())
            first = next(lines, "")
            is_header = len(first.split()) == 2 and first.replace(" ", "").isdigit()
            for line in chain([] if is_header else [first], lines):
                word, _, numbers = line.partition(" ")
                yield word, numbers
