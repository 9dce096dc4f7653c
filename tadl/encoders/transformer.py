"""A frozen transformer (Fihey et al. 2026): the pooled last layer, scaled to unit length."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from tokenizers import Encoding, Tokenizer

from tadl.batch import chunks
from tadl.component import Context, Count
from tadl.compute import graph, hardware
from tadl.compute.graph import Layers
from tadl.compute.precision import Precision, fastest, in_torch
from tadl.compute.statistics import unit_length
from tadl.encoders import declared
from tadl.encoders.pretrained import PretrainedEncoder
from tadl.messages import TadlError, TextsWarning
from tadl.storage import code
from tadl.storage.bundle import NeedsPretrained
from tadl.storage.cache import cached_rows
from tadl.storage.hashes import fingerprint
from tadl.storage.hub import GRAPH, Pretrained
from tadl.text.passages import Span, cut

USUAL_MAX_TOKENS = 512  # BERT's, for a model that declares no limit
TEXTS_PER_TOKENISING, TEXTS_PER_TOKEN_VECTORS = 1024, 4096  # which bound the memory of each


class Transformer(PretrainedEncoder, NeedsPretrained):
    """Any pretrained transformer, frozen.

    source, revision: a hub id or a folder, and its commit. With no source, the training text's language chooses one.
    pooling: how token vectors become one; "auto" is as the model declares.
    precision: the arithmetic; "auto" is the fastest at hand.
    max_tokens, window: a text over `max_tokens` is read in passages of about `window` tokens.
    truncate: read only the first `max_tokens` instead.
    prompt: goes before each text; None is the model's declared default.
    """

    pooling: Literal["auto", "mean", "cls", "lasttoken", "max"]
    precision: Precision
    max_tokens: Count | None
    window: Count
    truncate: bool
    prompt: str | None

    precision_: Precision
    pooling_: str
    max_tokens_: int
    prompt_: str

    def start_from(self, pretrained: Pretrained, texts: list[str], context: Context) -> None:
        self.pretrained, self.precision_ = pretrained, self.precision
        if self.precision == "auto":
            self.precision_ = "float32" if context.full_precision else fastest(graph.can_make(pretrained, int8=True))
        self.precision_ = self._arithmetic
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

    @property
    def vocabulary_size(self) -> int:
        return self._tokenizer.get_vocab_size()

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return _tokenizer(self.pretrained)

    @cached_property
    def _room(self) -> int:
        """The tokens that the prompt and the special tokens leave for text."""
        return self.max_tokens_ - len(self._tokenizer.encode(self.prompt_))

    @cached_property
    def _first_pooled(self) -> int:
        """The first token that pooling reads."""
        if not self.prompt_ or declared.pools_prompt(self.pretrained):
            return 0
        is_special = self._tokenizer.encode(self.prompt_).special_tokens_mask
        return len(is_special) - is_special[-1]

    def _too_long(self, texts: list[str]) -> dict[int, list[Span]]:
        """The token offsets of each text that does not fit the model."""
        rows = [row for row, text in enumerate(texts) if len(text.encode()) >= self._room]
        found = self._tokenizer.encode_batch([texts[row] for row in rows], add_special_tokens=False) if rows else []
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
        return self._encode(texts, with_middle=False)[0]

    def encode_with_middle(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        if type(self).encode is not Transformer.encode:
            return super().encode_with_middle(texts)  # a subclass's vectors are its own
        return self._encode(texts, with_middle=True)

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        parts = (
            self._cached(texts[part], "tokens", np.float16, lambda layers: layers[0].astype(np.float16))
            for part in chunks(len(texts), TEXTS_PER_TOKEN_VECTORS)
        )
        return [row.reshape(-1, self._width) for part in parts for row in part]

    def tokens(self, text: str) -> list[str]:
        return self._truncated(self.prompt_ + text).tokens

    def embed(self, sequences: list[list[int]]) -> np.ndarray:
        """`encode`, for texts that are given as token ids."""
        return self._finished(np.stack(self._network.map(self._pooled, sequences)))

    def write_model(self, folder: Path) -> None:
        """A model that has a graph is bundled as that, for any CPU, and needs neither torch nor its weights."""
        if graph.can_make(self.pretrained, is_int8 := self.precision_ == "int8"):
            self.copy_files(folder, weights=set())
            self._tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
            (folder / GRAPH).write_bytes(graph.serialise(self.pretrained, is_int8))
        else:
            super().write_model(folder)

    def _encode(self, texts: list[str], with_middle: bool) -> tuple[np.ndarray, np.ndarray]:
        vectors, middle = np.empty((0, 0), np.float32), np.empty((0, 0), np.float16)
        for part in chunks(len(texts)):
            rows = np.array(self._cached(texts[part], self.pooling_, np.float32, self._pooled, with_middle))
            finished = self._finished(rows[:, : self._width])
            if not vectors.size:
                vectors = np.empty((len(texts), finished.shape[1]), np.float32)
                middle = np.empty((len(texts), self._width), np.float16) if with_middle else middle
            vectors[part] = finished
            if with_middle:
                middle[part] = unit_length(rows[:, self._width :])
        return vectors, middle

    def _pooled(self, layers: Layers) -> np.ndarray:
        """The last layer's vector, followed by the middle layer's mean if there is one."""
        last, *middle = (layer[min(self._first_pooled, len(layer) - 1) :] for layer in layers)
        return np.concatenate([_POOLINGS[self.pooling_](last), *map(_POOLINGS["mean"], middle)])

    def _finished(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(self._head(pooled))

    def _cached(
        self, texts: list[str], output: str, dtype: Any, function: Callable[[Layers], np.ndarray], middle: bool = False
    ) -> list[np.ndarray]:
        def recipe() -> tuple[Any, ...]:
            model = code.of(self), self.source_, self.revision_, self._arithmetic, *self._changes_hash
            return model, self.max_tokens_, self.prompt_, output, middle

        return cached_rows(
            recipe, texts, dtype, lambda missing: self._network.map(function, self._ids(missing), middle)
        )

    def _ids(self, texts: list[str]) -> list[list[int]]:
        prompted = [self.prompt_ + text for text in texts]
        pairs = zip(prompted, self._tokenizer.encode_batch_fast(prompted), strict=True)
        return [(self._truncated(text) if len(each) > self.max_tokens_ else each).ids or [0] for text, each in pairs]

    def _truncated(self, text: str) -> Encoding:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        encoding.truncate(self.max_tokens_ - self._tokenizer.num_special_tokens_to_add(is_pair=False))
        return self._tokenizer.post_process(encoding)

    @property
    def _uses_graph(self) -> bool:
        """Int8 exists only as a graph, so a detector that was calibrated in it stays on the CPU."""
        is_int8 = self.precision_ == "int8"
        wants_graph = is_int8 or not hardware.uses_cuda()
        return graph.is_bundled(self.pretrained) or (wants_graph and graph.can_make(self.pretrained, is_int8))

    @property
    def _arithmetic(self) -> Precision:
        """That of the fit, or float32 in its place."""
        if self._uses_graph:
            return "int8" if self.precision_ == "int8" else "float32"
        return in_torch(self.precision_)

    @cached_property
    def _network(self) -> Any:
        if self._uses_graph:
            return graph.graph_of(self.pretrained, self.precision_ == "int8", self._changed_weights)
        from tadl.compute import networks

        return networks.encoder_of(self.pretrained, self._arithmetic, self._changed_weights)

    @cached_property
    def _changed_weights(self) -> dict[str, np.ndarray]:
        """Those that a subclass has trained, by their names in the model."""
        return {}

    @cached_property
    def _changes_hash(self) -> list[int]:
        return [*map(fingerprint, self._changed_weights.values())]

    @cached_property
    def _width(self) -> int:
        return self.pretrained.json("config.json").get("hidden_size") or self.pretrained.load("AutoConfig").hidden_size

    @cached_property
    def _head(self) -> Callable[[np.ndarray], np.ndarray]:
        return declared.dense_layers(self.pretrained)


_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda tokens: tokens.sum(0) / len(tokens),
    "max": lambda tokens: tokens.max(0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}


@lru_cache(maxsize=2)
def _tokenizer(pretrained: Pretrained) -> Tokenizer:
    return pretrained.tokenizer()
