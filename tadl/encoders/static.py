"""Static token embeddings, distilled from a sentence encoder as in model2vec. A text is the mean of its tokens."""

from functools import cached_property

import numpy as np
import torch
from tokenizers import Tokenizer

from tadl.batch import chunks
from tadl.cache import cached_table
from tadl.component import Context, Count
from tadl.encoders.pretrained import PretrainedEncoder
from tadl.language import languages
from tadl.messages import log
from tadl.statistics import mean_and_covariance, unit_length
from tadl.storage import code
from tadl.vocabulary import token_frequencies


class Static(PretrainedEncoder):
    dimensions: Count

    def fit(self, texts: list[str], context: Context) -> None:
        super().fit(texts, context)
        self.tokenizer_ = self.pretrained.tokenizer().to_str()
        width = min(self.dimensions, self.pretrained.json("config.json").get("hidden_size", self.dimensions))
        recipe = (code.of(self), self.pretrained, width)
        self.table_ = cached_table(recipe, width, lambda: self._distil(width))
        # Smooth inverse frequency (Arora et al. 2017): common words say little of a text.
        self.weights_ = (1e-3 / (1e-3 + token_frequencies(self._tokenizer, languages(texts)))).astype(np.float32)

    def encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.empty((len(texts), self.table_.shape[1]), np.float32)
        for part in chunks(len(texts), 4096):
            ids = self._ids(texts[part])
            starts = torch.tensor([0, *map(len, ids[:-1])]).cumsum(0)
            flat = torch.from_numpy(np.fromiter((token for row in ids for token in row), np.int64))
            vectors[part] = unit_length(torch.nn.functional.embedding_bag(flat, self._weighted, starts).numpy())
        return vectors

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        return [self._weighted[ids].half().numpy() for ids in self._ids(texts)]

    def tokens(self, text: str) -> list[str]:
        return self._tokenizer.encode(text, add_special_tokens=False).tokens

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.tokenizer_)

    @cached_property
    def _weighted(self) -> torch.Tensor:
        return torch.from_numpy(self.table_ * self.weights_[:, None])

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [each.ids or [0] for each in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def _distil(self, width: int) -> np.ndarray:
        """Each token encoded as a text of its own, then centred and turned to the principal axes."""
        from tadl.encoders.transformer import Transformer

        log.info(f"Distilling static embeddings from {self.source_}. They are cached for later fits.")
        teacher = Transformer(source=self.source_, revision=self.revision_, precision="auto", prompt="")
        teacher.fit([], Context())
        ends = self._tokenizer.encode("").ids
        sequences = [[*ends[:1], token, *ends[1:]] for token in range(self._tokenizer.get_vocab_size())]
        vectors = np.stack(teacher.map(teacher.embed, sequences))
        mean, covariance = mean_and_covariance(vectors, ddof=0)
        return (vectors - mean.astype(np.float32)) @ np.linalg.eigh(covariance)[1][:, -width:].astype(np.float32)
