"""Static token embeddings, distilled from a sentence encoder as in model2vec. A text is the mean of its tokens."""

from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from tadl.batch import chunks
from tadl.component import Context, Count
from tadl.compute.statistics import mean_and_covariance, unit_length
from tadl.encoders.pretrained import PretrainedEncoder
from tadl.encoders.transformer import Transformer
from tadl.lazy import sparse
from tadl.messages import log
from tadl.storage import code
from tadl.storage.cache import cached_table
from tadl.storage.hub import Pretrained
from tadl.text.language import languages
from tadl.text.vocabulary import token_frequencies

SIF_SMOOTHING = 1e-3  # the a of smooth inverse frequency, a / (a + frequency), as in Arora et al. (2017)
TEXTS_PER_BLOCK = 4096  # whose tokens are held at once


class Static(PretrainedEncoder):
    """A fast encoder for logs and millions of rows.

    source, revision: the teacher, as for `Transformer`.
    dimensions: of the vectors.
    """

    dimensions: Count

    def start_from(self, pretrained: Pretrained, texts: list[str], context: Context) -> None:
        self.tokenizer_ = pretrained.tokenizer().to_str()
        width = min(self.dimensions, pretrained.json("config.json").get("hidden_size", self.dimensions))
        recipe = (code.of(self), pretrained, width)
        self.table_ = cached_table(recipe, width, lambda: self._distil(width))
        self.weights_ = _token_weights(self.tokenizer_, tuple(languages(texts))).astype(np.float32)

    def encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.empty((len(texts), self.table_.shape[1]), np.float32)
        for part in chunks(len(texts), TEXTS_PER_BLOCK):
            ids = self._ids(texts[part])
            flat, starts = np.fromiter(chain.from_iterable(ids), np.int32), np.cumsum([0, *map(len, ids)])
            bags = sparse.csr_array((self.weights_[flat], flat, starts), (len(ids), len(self.table_)))
            vectors[part] = unit_length(bags @ self._table)
        return vectors

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        return [(self._table[ids] * self.weights_[ids, None]).astype(np.float16) for ids in self._ids(texts)]

    def tokens(self, text: str) -> list[str]:
        return self._tokenizer.encode(text, add_special_tokens=False).tokens

    @property
    def vocabulary_size(self) -> int:
        return len(self.table_)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.tokenizer_)

    @cached_property
    def _table(self) -> np.ndarray:
        return self.table_.astype(np.float32)

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [each.ids or [0] for each in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def _distil(self, width: int) -> np.ndarray:
        """Each token encoded as a text of its own, then centred and turned to the principal axes."""
        log.info(f"Distilling static embeddings from {self.source_}. They are cached for later fits.")
        teacher = Transformer(source=self.source_, revision=self.revision_, precision="auto", prompt="")
        teacher.fit([], Context())
        ends = self._tokenizer.encode("").ids
        sequences = [[*ends[:1], token, *ends[1:]] for token in range(self._tokenizer.get_vocab_size())]
        vectors = teacher.embed(sequences)
        mean, covariance = mean_and_covariance(vectors, ddof=0)
        _, axes = np.linalg.eigh(covariance)  # in rising order of variance
        return (vectors - mean.astype(np.float32)) @ axes[:, -width:].astype(np.float32)


@lru_cache(maxsize=4)
def _token_weights(tokenizer: str, spoken: tuple[str, ...]) -> np.ndarray:
    """Common words say little of a text. Counting them takes longer than the rest of a small fit."""
    return SIF_SMOOTHING / (SIF_SMOOTHING + token_frequencies(Tokenizer.from_str(tokenizer), list(spoken)))
