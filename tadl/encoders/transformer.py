"""A frozen transformer (Fihey et al. 2026): the pooled last layer, scaled to unit length."""

import math
import warnings
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tadl.batch import chunks
from tadl.component import Context, Count
from tadl.compute import arithmetic, batching, hardware
from tadl.encoders import declared
from tadl.encoders.pretrained import PretrainedEncoder
from tadl.messages import TadlError, TextsWarning
from tadl.storage import code
from tadl.storage.cache import cached_rows
from tadl.storage.hub import Pretrained
from tadl.text.passages import Span, cut

USUAL_MAX_TOKENS = 512  # BERT's, for a model that declares no limit
MIDDLE_DEPTH = 2 / 3  # of the layers. There a vector still holds more of how a thing is said
TEXTS_PER_TOKENISING, TEXTS_PER_TOKEN_VECTORS = 1024, 4096  # which bound the memory of each


class Transformer(PretrainedEncoder):
    """Any pretrained transformer, frozen.

    source, revision: a hub id or a folder, and its commit. With no source, the training text's language chooses one.
    pooling: how token vectors become one; "auto" is as the model declares.
    precision: the arithmetic; "auto" is the fastest at hand.
    max_tokens, window: a text over `max_tokens` is read in passages of about `window` tokens.
    truncate: read only the first `max_tokens` instead.
    prompt: goes before each text; None is the model's declared default.
    """

    pooling: Literal["auto", "mean", "cls", "lasttoken", "max"]
    precision: arithmetic.Precision
    max_tokens: Count | None
    window: Count
    truncate: bool
    prompt: str | None

    precision_: arithmetic.Precision
    pooling_: str
    max_tokens_: int
    prompt_: str

    def fit(self, texts: list[str], context: Context) -> None:
        super().fit(texts, context)
        automatic: arithmetic.Precision = "float32" if context.full_precision else arithmetic.fastest()
        self.precision_ = automatic if self.precision == "auto" else arithmetic.available(self.precision)
        self.pooling_ = declared.pooling(self.pretrained) if self.pooling == "auto" else self.pooling
        self.prompt_ = declared.prompt(self.pretrained) if self.prompt is None else self.prompt
        self.max_tokens_ = self._token_limit()
        if self._room < 1:
            raise TadlError(f"encoder.max_tokens={self.max_tokens} leaves no room for text. Raise it.")

    def _token_limit(self) -> int:
        """The user's limit, else the one that the model was trained with, but no more than its network can take."""
        trained = self.pretrained.json("sentence_bert_config.json").get("max_seq_length")
        of_tokenizer = self.pretrained.json("tokenizer_config.json").get("model_max_length", math.inf)
        of_network = self.pretrained.json("config.json").get("max_position_embeddings", USUAL_MAX_TOKENS)
        possible = max(min(of_tokenizer, of_network), trained or 0)
        return int(min(self.max_tokens or trained or USUAL_MAX_TOKENS, possible))

    @cached_property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        """One that reads a whole text, and one that stops at the model's limit."""
        return _tokenizer(self.pretrained, None), _tokenizer(self.pretrained, self.max_tokens_)

    @cached_property
    def _room(self) -> int:
        """The tokens that the prompt and the special tokens leave for text."""
        return self.max_tokens_ - len(self._tokenizers[0].encode(self.prompt_))

    @cached_property
    def _first_pooled(self) -> int:
        """The first token that pooling reads."""
        if not self.prompt_ or declared.pools_prompt(self.pretrained):
            return 0
        is_special = self._tokenizers[0].encode(self.prompt_).special_tokens_mask
        return len(is_special) - is_special[-1]

    def _too_long(self, texts: list[str]) -> dict[int, list[Span]]:
        """The token offsets of each text that does not fit the model."""
        rows = [row for row, text in enumerate(texts) if len(text.encode()) >= self._room]
        found = self._tokenizers[0].encode_batch([texts[row] for row in rows], add_special_tokens=False)
        return {row: each.offsets for row, each in zip(rows, found, strict=True) if len(each) > self._room}

    def passages(self, texts: list[str]) -> list[list[Span]]:
        spans = super().passages(texts)
        window = max(1, min(self.window, self._room * 3 // 4))  # leaves room for a cut to move
        for part in [] if self.truncate else chunks(len(texts), TEXTS_PER_TOKENISING):
            for row, offsets in self._too_long(texts[part]).items():
                spans[part.start + row] = cut(texts[part.start + row], offsets, window)
        return spans

    def inspect(self, texts: list[str]) -> None:
        super().inspect(texts)
        parts = chunks(len(texts), TEXTS_PER_TOKENISING) if self.truncate else []
        if count := sum(len(self._too_long(texts[part])) for part in parts):
            warnings.warn(TextsWarning(count, f"were cut at {self.max_tokens_} tokens."), stacklevel=2)

    def encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.empty((0, 0), np.float32)
        for part in chunks(len(texts)):
            rows = self._cached(texts[part], self.pooling_, np.float32, self.embed)
            if not vectors.size:
                vectors = np.empty((len(texts), len(rows[0])), np.float32)
            vectors[part] = rows
        return vectors

    def encode_with_middle(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        if type(self).encode is not Transformer.encode or type(self).embed is not Transformer.embed:
            return super().encode_with_middle(texts)  # a subclass's vectors are its own
        vectors, middle = np.empty((0, 0), np.float32), np.empty((len(texts), self._width), np.float16)
        for part in chunks(len(texts)):
            rows = np.stack(self._cached(texts[part], f"{self.pooling_} and middle", np.float32, self._embed_both))
            if not vectors.size:
                vectors = np.empty((len(texts), rows.shape[1] - self._width), np.float32)
            vectors[part], middle[part] = np.hsplit(rows, [-self._width])
        return vectors, middle

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        def last_layer(ids: Tensor, lengths: Tensor) -> list[np.ndarray]:
            padded = self._last_layer(ids, lengths).half().cpu().numpy()
            return [row[:length] for row, length in zip(padded, lengths.tolist(), strict=True)]

        parts = (
            self._cached(texts[part], "tokens", np.float16, last_layer)
            for part in chunks(len(texts), TEXTS_PER_TOKEN_VECTORS)
        )
        return [row.reshape(-1, self._width) for part in parts for row in part]

    def tokens(self, text: str) -> list[str]:
        return self._tokenizers[1].encode(self.prompt_ + text).tokens

    def embed(self, ids: Tensor, lengths: Tensor) -> np.ndarray:
        return self._pooled(self._last_layer(ids, lengths), lengths).cpu().numpy()

    def _embed_both(self, ids: Tensor, lengths: Tensor) -> np.ndarray:
        output = self.network(input_ids=ids, attention_mask=batching.mask_of(ids, lengths), output_hidden_states=True)
        layer = output.hidden_states[round(MIDDLE_DEPTH * (len(output.hidden_states) - 1))]
        middle = nn.functional.normalize(batching.mean_between(layer.float(), self._first_pooled, lengths))
        return torch.cat([self._pooled(output.last_hidden_state.float(), lengths), middle], 1).cpu().numpy()

    def _pooled(self, last_layer: Tensor, lengths: Tensor) -> Tensor:
        return nn.functional.normalize(self._head(_pool(self.pooling_, last_layer, self._first_pooled, lengths)))

    def _last_layer(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return self.network(input_ids=ids, attention_mask=batching.mask_of(ids, lengths)).last_hidden_state.float()

    @cached_property
    def network(self) -> nn.Module:
        return _network(self.pretrained, arithmetic.available(self.precision_), hardware.device())

    @cached_property
    def _width(self) -> int:
        return self.pretrained.load("AutoConfig").hidden_size

    @cached_property
    def _head(self) -> nn.Module:
        return declared.dense_layers(self.pretrained)

    def map(self, function: Any, sequences: list[list[int]]) -> list[np.ndarray]:
        _ = self.network, self._head  # loaded before the worker threads race for them
        return batching.map_by_length(function, sequences)

    def _cached(self, texts: list[str], output: str, dtype: Any, function: Any) -> list[np.ndarray]:
        def compute(missing: list[str]) -> list[np.ndarray]:
            encodings = self._tokenizers[1].encode_batch_fast([self.prompt_ + text for text in missing])
            return self.map(function, [each.ids or [0] for each in encodings])

        model = (code.of(self), self.source_, self.revision_, arithmetic.available(self.precision_))
        return cached_rows((model, self.max_tokens_, self.prompt_, output), texts, dtype, compute)


def _pool(pooling: str, hidden: Tensor, start: int, lengths: Tensor) -> Tensor:
    if pooling == "mean":
        return batching.mean_between(hidden, start, lengths)
    if pooling == "max":
        return torch.stack([row[start:length].amax(0) for row, length in zip(hidden, lengths.tolist(), strict=True)])
    return hidden[:, start] if pooling == "cls" else hidden[torch.arange(len(hidden)), lengths - 1]


@lru_cache(maxsize=2)
def _network(pretrained: Pretrained, precision: arithmetic.Precision, _device: torch.device) -> nn.Module:
    network = arithmetic.load(pretrained, "AutoModel", precision)
    if network.config.is_encoder_decoder:
        network = network.get_encoder()
    network.config.use_cache = False
    if getattr(network, "pooler", None) is not None and network.config.model_type in ("bert", "xlm-roberta"):
        network.pooler = None
    return network


@lru_cache(maxsize=4)
def _tokenizer(pretrained: Pretrained, limit: int | None) -> Tokenizer:
    tokenizer = pretrained.tokenizer()
    if limit:
        tokenizer.enable_truncation(limit)
    return tokenizer
