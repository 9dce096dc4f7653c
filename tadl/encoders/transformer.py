"""A frozen transformer (Fihey et al. 2026): the pooled last layer, scaled to unit length."""

import warnings
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from tadl import hardware, windows
from tadl.batch import chunks
from tadl.cache import cached_rows
from tadl.component import Context, Count
from tadl.encoders import arithmetic, batching
from tadl.encoders.pretrained import PretrainedEncoder
from tadl.hub import Pretrained
from tadl.messages import TadlError, TextsWarning
from tadl.storage import code
from tadl.windows import Span

POOLINGS = ("mean", "cls", "lasttoken", "max")


class Transformer(PretrainedEncoder):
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
        self.pooling_ = _declared_pooling(self.pretrained) if self.pooling == "auto" else self.pooling
        self.prompt_ = _declared_prompt(self.pretrained) if self.prompt is None else self.prompt
        declared = self.pretrained.json("sentence_bert_config.json").get("max_seq_length")
        limit = min(
            self.pretrained.json("tokenizer_config.json").get("model_max_length", 2**20),
            self.pretrained.json("config.json").get("max_position_embeddings", 512),
        )
        self.max_tokens_ = int(min(self.max_tokens or declared or 512, max(limit, declared or 0)))
        if self._room < 1:
            raise TadlError(f"encoder.max_tokens={self.max_tokens} leaves no room for text. Raise it.")

    @cached_property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        """One that reads a whole text, and one that stops at the model's limit."""
        return _tokenizer(self.pretrained, None), _tokenizer(self.pretrained, self.max_tokens_)

    @cached_property
    def _room(self) -> int:
        return self.max_tokens_ - len(self._tokenizers[0].encode(self.prompt_))

    @cached_property
    def _first_pooled(self) -> int:
        """The first token that pooling reads. Some models leave their prompt out of it."""
        configs = (self.pretrained.json(f"{path}/config.json") for path in _modules(self.pretrained, "Pooling"))
        if not self.prompt_ or all(config.get("include_prompt", True) for config in configs):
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
        for part in [] if self.truncate else chunks(len(texts), 1024):
            for row, offsets in self._too_long(texts[part]).items():
                spans[part.start + row] = windows.cut(texts[part.start + row], offsets, window)
        return spans

    def inspect(self, texts: list[str]) -> None:
        super().inspect(texts)
        parts = chunks(len(texts), 1024) if self.truncate else []
        if cut := sum(len(self._too_long(texts[part])) for part in parts):
            warnings.warn(TextsWarning(cut, f"were cut at {self.max_tokens_} tokens."), stacklevel=2)

    def encode(self, texts: list[str]) -> np.ndarray:
        vectors = np.empty((0, 0), np.float32)
        for part in chunks(len(texts), 8192):
            rows = self._cached(texts[part], self.pooling_, np.float32, self.embed)
            if not vectors.size:
                vectors = np.empty((len(texts), len(rows[0])), np.float32)
            vectors[part] = rows
        return vectors

    def encode_tokens(self, texts: list[str]) -> list[np.ndarray]:
        def last_layer(ids: Tensor, lengths: Tensor) -> list[np.ndarray]:
            padded = self._last_layer(ids, lengths).half().cpu().numpy()
            return [row[:length] for row, length in zip(padded, lengths.tolist(), strict=True)]

        width = self.pretrained.load("AutoConfig").hidden_size
        parts = (self._cached(texts[part], "tokens", np.float16, last_layer) for part in chunks(len(texts), 4096))
        return [row.reshape(-1, width) for part in parts for row in part]

    def tokens(self, text: str) -> list[str]:
        return self._tokenizers[1].encode(self.prompt_ + text).tokens

    def embed(self, ids: Tensor, lengths: Tensor) -> np.ndarray:
        pooled = _pool(self.pooling_, self._last_layer(ids, lengths), self._first_pooled, lengths)
        return nn.functional.normalize(self._head(pooled)).cpu().numpy()

    def _last_layer(self, ids: Tensor, lengths: Tensor) -> Tensor:
        return self.network(input_ids=ids, attention_mask=batching.mask_of(ids, lengths)).last_hidden_state.float()

    @cached_property
    def network(self) -> nn.Module:
        return _network(self.pretrained, arithmetic.available(self.precision_), hardware.device())

    @cached_property
    def _head(self) -> nn.Module:
        return _dense_layers(self.pretrained)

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


def _modules(pretrained: Pretrained, kind: str) -> list[str]:
    """The folders of a sentence-transformers model's modules of one kind."""
    return [module["path"] for module in pretrained.json("modules.json") if module["type"].endswith(kind)]


def _declared_pooling(pretrained: Pretrained) -> str:
    for path in _modules(pretrained, "Pooling"):
        config = pretrained.json(f"{path}/config.json")
        flags = [key.split("_")[2] for key, on in config.items() if key.startswith("pooling_mode_") and on]
        mode = config.get("pooling_mode") or "+".join(flags)
        if str(mode) not in POOLINGS:
            raise TadlError(f"tadl lacks this model's pooling, {mode}. Set encoder.pooling: {list(POOLINGS)}.")
        return mode
    return "mean"


def _declared_prompt(pretrained: Pretrained) -> str:
    config = pretrained.json("config_sentence_transformers.json")
    return (config.get("prompts") or {}).get(config.get("default_prompt_name")) or ""


def _dense_layers(pretrained: Pretrained) -> nn.Module:
    """The layers that some sentence encoders, such as LaBSE, put after pooling."""
    layers = nn.Sequential()
    for path in _modules(pretrained, "Dense"):
        config, weights = pretrained.json(f"{path}/config.json"), pretrained.file(f"{path}/model.safetensors")
        if weights is None:
            raise TadlError(f"{pretrained.source} lacks {path}/model.safetensors. Save it again with safetensors.")
        linear = nn.utils.skip_init(nn.Linear, config["in_features"], config["out_features"], config["bias"])
        linear.load_state_dict({key.removeprefix("linear."): value for key, value in load_file(weights).items()})
        layers.extend([linear, getattr(nn, config["activation_function"].rpartition(".")[2])()])
    return layers.to(hardware.device())
