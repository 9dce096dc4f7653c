"""A sentence encoder that is fine-tuned to tell the kinds of normal text apart, which sets other texts between them.

Loss: the cross-entropy of softmax(scale · cos(x, w_c)) (Wang et al. 2017), where w_c starts at the mean of kind c.
"""

import copy
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize
from torch.optim.lr_scheduler import LambdaLR

from tadl.batch import Batch, sample_rows
from tadl.component import Context, Count, Positive
from tadl.compute.clustering import kinds_of
from tadl.compute.statistics import means_by, unit_length
from tadl.encoders.transformer import Transformer
from tadl.messages import TadlError, log
from tadl.storage.bundle import NeedsPretrained
from tadl.training import padded
from tadl.tuning import FineTuned

WARM_UP = 0.1  # of the steps, in which the learning rate rises. It then falls to zero
TRAINED_TOKENS = 64  # at the start of each text, which mostly show its kind. So a long text costs no more
OPENING_CHARACTERS = 50 * TRAINED_TOKENS  # in which those are looked for


class Classifier(nn.Module):
    def __init__(self, body: Any, means: Tensor) -> None:
        super().__init__()
        self.body, self.centres = body, nn.Parameter(normalize(means))

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        """The cosine of each text's mean token to each centre."""
        tokens = self.body(input_ids=ids, attention_mask=real).last_hidden_state
        return normalize((tokens * real[..., None]).sum(1)) @ normalize(self.centres).T


class Tuned(FineTuned, Transformer):
    """A transformer that learns from the categories. It has the settings of `Transformer`, and these.

    with_frozen: whether a text's vector from before the tuning stands beside its new one.
    clusters: the most that stand in for the categories, where there are none or nearly all texts have the same.
    scale: of the cosines in the softmax.
    layers: how many of its last layers are trained; None is all.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch; None is all of them.
    """

    frozen: ClassVar[bool] = False
    uses_categories: ClassVar[bool] = True
    half_precision: ClassVar[bool] = True

    with_frozen: bool
    clusters: Count
    scale: Positive

    def _validate(self) -> None:
        if self.pooling != "mean":
            raise TadlError("encoder=tuned trains the mean of a text's tokens. Leave encoder.pooling out.")

    def fit(self, texts: list[str], context: Context) -> None:
        super().fit(texts, context)
        openings = self._openings(texts, context)
        rows, kinds, categories = kinds_of(openings, self.clusters, context.seed)
        means = means_by(kinds, openings.vectors[rows])
        what = "categories" if len(set(categories)) > 1 else "clusters"
        log.info(f"Fine-tuning {self.source_} to tell {len(means):,} {what} of normal text apart.")
        self.tune_on(
            context, self._ids(openings.take(rows).texts), kinds=torch.tensor(kinds), means=torch.tensor(means)
        )

    @property
    def frozen_width(self) -> int:
        return self._width if self.with_frozen else 0

    def write_model(self, folder: Path) -> None:
        """The weights, from which both the frozen and the tuned network are made."""
        NeedsPretrained.write_model(self, folder)

    def network(self) -> nn.Module:
        return Classifier(self.transformer("AutoModel"), self.data["means"])

    def initialise(self) -> None:
        self.net.eval()  # without dropout, which is slow on a CPU

    def loss(self, rows: Tensor) -> Tensor:
        return cross_entropy(self.scale * self.net(*padded(rows, self.data)), self.data["kinds"][rows])

    def configure_optimizers(self) -> Any:
        optimizer, steps = super().configure_optimizers(), self.trainer.estimated_stepping_batches
        rate = LambdaLR(optimizer, lambda step: min((step + 1) / WARM_UP, (steps - step) / (1 - WARM_UP)) / steps)
        return [optimizer], [{"scheduler": rate, "interval": "step"}]

    def _encode(self, texts: list[str], with_middle: bool) -> tuple[np.ndarray, np.ndarray]:
        vectors, middle = super()._encode(texts, with_middle)
        return unit_length(np.hstack([self._frozen.encode(texts), vectors])) if self.with_frozen else vectors, middle

    @cached_property
    def _frozen(self) -> "Tuned":
        frozen = copy.copy(self)
        frozen.weights_, frozen.with_frozen = {}, False
        return frozen

    @cached_property
    def _changed_weights(self) -> dict[str, np.ndarray]:
        return {name.removeprefix("body."): each for name, each in self.weights_.items() if name.startswith("body.")}

    @cached_property
    def _head(self) -> Callable[[np.ndarray], np.ndarray]:
        """Layers after the pooling were made for the vectors as they were before."""
        return lambda vectors: vectors

    def _openings(self, texts: list[str], context: Context) -> Batch:
        """Of as many texts as training can visit, with their vectors from before it."""
        rows = sample_rows(
            len(texts), self.max_batches and self.max_batches * self.batch_size * self.epoch_count(), context.seed
        )
        openings = [self._opening(texts[row]) for row in rows]
        categories = np.array(context.categories or [-1] * len(texts))[rows]
        return Batch(rows, rows, openings, self._frozen.encode(openings), categories=categories)

    def _opening(self, text: str) -> str:
        start = text[:OPENING_CHARACTERS]
        offsets = self._tokenizer.encode(start, add_special_tokens=False).offsets
        return start[: offsets[TRAINED_TOKENS][0]] if len(offsets) > TRAINED_TOKENS else start
