"""FATE (Das et al. 2023): a sentence encoder that is fine-tuned to give a few known anomalies high scores.

With token vectors H and attention A = softmax(tanh(H·W₁)·W₂), the score s is the mean of the largest tenth of |AᵀH|.
Loss: |s| for a normal text and max(0, margin - s) for an anomaly, plus the mean of (AᵀA - I)². The paper measures s
against 5,000 draws from N(0, 1), whose mean and deviation are taken as exact here. Padding is masked.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from tadl.batch import Batch
from tadl.component import Context, Count, Positive
from tadl.compute import networks
from tadl.messages import log
from tadl.models.reader import Reader
from tadl.training import length_batches, padded
from tadl.tuning import FineTuned

TOP_SHARE = 0.1


class Deviation(nn.Module):
    def __init__(self, encoder: Any, hidden: int, heads: int) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.config.hidden_size
        self.attend = nn.Sequential(nn.Linear(width, hidden, False), nn.Tanh(), nn.Linear(hidden, heads, False))

    def forward(self, ids: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Scores, and attention (text, head, token)."""
        tokens = self.encoder(input_ids=ids, attention_mask=real).last_hidden_state
        attention = self.attend(tokens).masked_fill(~real[..., None], -torch.inf).mT.softmax(2)
        features = (attention @ tokens).flatten(1).abs()
        return features.topk(max(1, int(TOP_SHARE * features.shape[1]))).values.mean(1), attention


class FATE(FineTuned, Reader):
    """Deviation learning. Without known anomalies, only the normal texts' loss is left, as in NLP-ADBench.

    source, revision: the encoder's hub id or folder, and its commit.
    window: the tokens in a passage of a long text.
    heads, attention_size: the number of attention heads, and the width of their network.
    margin: the score to which anomalies are pushed.
    layers: how many of the encoder's last layers are trained; None is all.
    epochs, lr, weight_decay, batch_size: of its training. Half of a batch is known anomalies.
    max_batches: in an epoch; None is all of them.
    """

    uses_anomalies: ClassVar[bool] = True

    heads: Count
    attention_size: Count
    margin: Positive

    def fit(self, batch: Batch, context: Context) -> None:
        self.record_revision()
        if not context.anomalies:
            log.info("FATE has no known anomalies, and learns little without them. Give some as anomalies=.")
        texts = batch.texts + (context.anomalies.texts if context.anomalies else [])
        self.tune_on(context, self._ids(texts), is_anomaly=torch.arange(len(texts)) >= len(batch))

    def score(self, batch: Batch) -> np.ndarray:
        def run(ids: Tensor, lengths: Tensor) -> list[float]:
            return network(ids, networks.real_tokens(ids, lengths))[0].tolist()

        network = self.tuned
        return np.array(networks.map_by_length(run, self._ids(batch.texts)))

    def network(self) -> nn.Module:
        return Deviation(self.transformer("AutoModel"), self.attention_size, self.heads)

    def batches(self) -> list[Tensor]:
        """As in the authors' code, an epoch with anomalies visits half of the normal texts."""
        count, total = int(self.data["is_anomaly"].logical_not().sum()), len(self.data["is_anomaly"])
        if count == total:
            return super().batches()
        halves = length_batches(self.data["lengths"][:count], max(1, self.batch_size // 2))
        steps = halves[: max(1, total // self.batch_size)][: self.max_batches]
        return [torch.cat([normal, torch.randint(count, total, normal.shape)]) for normal in steps]

    def loss(self, rows: Tensor) -> Tensor:
        scores, attention = self.net(*padded(rows, self.data))
        deviations = torch.where(self.data["is_anomaly"][rows], (self.margin - scores).relu(), scores.abs())
        overlap = attention @ attention.mT - torch.eye(self.heads, device=self.device)
        return deviations.mean() + overlap.square().mean()

    def _ids(self, texts: list[str]) -> list[list[int]]:
        """Cut here, as the tokenizer would keep its own truncation on for `passages`."""
        return [ids[: self._tokenizer.model_max_length] for ids in self._tokenizer(texts, verbose=False)["input_ids"]]
