"""The likelihood ratio of a language model before and after it is fine-tuned on normal text (Zhang et al. 2024).

Score: log p_pretrained(x) - log p_tuned(x). What is rare in any text cancels, and what is rare in normal text stays.
"""

from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from tadl.batch import Batch
from tadl.component import Context
from tadl.compute import networks
from tadl.messages import TadlError
from tadl.models.reader import Reader
from tadl.training import padded
from tadl.tuning import FineTuned

TOKENS_AT_ONCE = 1024  # in scoring: each has a logit for every word of the vocabulary


class LikelihoodRatio(FineTuned, Reader):
    """A causal language model, fine-tuned on the normal texts.

    source, revision: the model's hub id or folder, and its commit.
    window: the tokens in a passage of a long text.
    per_token: whether the ratio is divided by the length. A sum makes every short text look odd.
    layers: how many of its last layers are trained; None is all.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch; None is all of them.
    """

    reason: ClassVar[str] = "unusual wording"
    gradient_clip: ClassVar[float] = 1.0

    per_token: bool

    def fit(self, batch: Batch, context: Context) -> None:
        if self._tokenizer.eos_token_id is None or self._tokenizer.mask_token_id is not None:
            raise TadlError(f"{self.source} is no causal language model. Set model.source to one like GPT-2.")
        self.record_revision()
        self.tune_on(context, self._ids(batch.texts))

    def score(self, batch: Batch) -> np.ndarray:
        def surprisals(network: Any, ids: Tensor, lengths: Tensor) -> list[float]:
            return _surprisals(network, ids, networks.real_tokens(ids, lengths)).tolist()

        sequences = self._ids(batch.texts)
        after, before = (
            np.array(networks.map_by_length(partial(surprisals, each), sequences, most_tokens=TOKENS_AT_ONCE))
            for each in (self.tuned, self._untuned)
        )
        return (after - before) / [len(ids) - 1 if self.per_token else 1 for ids in sequences]

    def network(self) -> nn.Module:
        return self.transformer("AutoModelForCausalLM")

    def loss(self, rows: Tensor) -> Tensor:
        ids, real = padded(rows, self.data)
        return _surprisals(self.net, ids, real).sum() / real[:, 1:].sum()

    @cached_property
    def _untuned(self) -> Any:
        return networks.load(self.pretrained, "AutoModelForCausalLM", "float32")

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Between two marks, so that the first token and the end are predicted too."""
        tokenizer = self._tokenizer
        end, room = tokenizer.eos_token_id, tokenizer.model_max_length - 2
        start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        return [[start, *ids[:room], end] for ids in tokenizer(texts, add_special_tokens=False)["input_ids"]]


def _surprisals(network: Any, ids: Tensor, real: Tensor) -> Tensor:
    """Each row's -log p."""
    logits = network(input_ids=ids[:, :-1], attention_mask=real[:, :-1]).logits.float()
    by_token = nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten(), reduction="none")
    return by_token.view(len(ids), -1).where(real[:, 1:], 0).sum(1)
