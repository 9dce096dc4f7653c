"""Context Vector Data Description (Ruff et al. 2019), as run by Breidenstein & Labeau (2024).

Each attention head k sums a text's token vectors into m_k, which training draws to a context vector c_k.
Score: the mean over heads of (1 - cos(m_k, c_k)) / 2.
"""

import math
from collections import Counter
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from tadl.batch import Batch, sample_rows
from tadl.component import Context, Count, NonNegative
from tadl.compute.batching import plan_batches
from tadl.compute.statistics import unit_length
from tadl.messages import TadlError, log
from tadl.models import Model
from tadl.training import Trainable, length_batches, packed, padded

ANNEALING = (0, 1e-4, 1e-3, 1e-2, 1e-1)  # α in each fifth of training, as in the paper
SLOWER_AFTER = 0.4  # of the epochs, the learning rate falls to a tenth: the paper's milestone of 40 in 100
SAMPLE = 1500  # texts, whose clusters are the first context vectors and whose words describe the last
TOKENS_PER_PASS = 16_384  # with padding
SHORT = 128  # tokens. To pad a text so far costs less than another pass
NEAREST_TEXTS, SHOWN_WORDS = 100, 10  # that describe a context


class Contexts(nn.Module):
    def __init__(self, width: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(nn.Linear(width, hidden, False), nn.Tanh(), nn.Linear(hidden, heads, False))
        self.vectors = nn.Parameter(torch.zeros(heads, width))

    def forward(self, tokens: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Distances (text, head) and attention (text, head, token)."""
        first, second = self.attend.parameters()
        # A CPU multiplies two halves on a thread each faster than the whole on two.
        halves = tokens.reshape(math.gcd(real.numel(), 2), -1, tokens.shape[2])
        products = halves.bmm((2 * first).T.contiguous().expand(len(halves), -1, -1))
        # tanh(x) = 2σ(2x) - 1, of which softmax ignores the constant. σ is four times as fast.
        logits = linear(products.sigmoid_(), 2 * second).view(*real.shape, -1)
        attention = logits.float().masked_fill(~real[..., None], -torch.inf).mT.softmax(2)
        summaries = normalize((attention @ tokens).float(), dim=2)
        return (1 - (summaries * normalize(self.vectors)).sum(2)) / 2, attention


class CVDD(Trainable, Model):
    """The distance of a text's attention-weighted token vectors to learnt contexts.

    heads, attention_size: the number of contexts, and the width of the attention network.
    orthogonality: the weight of the penalty that keeps the contexts apart.
    epochs, lr, weight_decay, batch_size: of its training.
    max_batches: in an epoch; None is all of them.
    """

    reads: ClassVar[Literal["tokens"]] = "tokens"
    half_precision: ClassVar[bool] = True
    gradient_clip: ClassVar[float] = 0.5

    heads: Count
    attention_size: Count
    orthogonality: NonNegative
    batch_size: Count
    max_batches: Count | None

    @property
    def most_documents(self) -> int | None:
        """No more than training can visit: token vectors are large."""
        return None if self.max_batches is None else self.max_batches * self.batch_size * self.epoch_count()

    def fit(self, batch: Batch, context: Context) -> None:
        if self.heads > len(batch):
            raise TadlError(f"model.heads={self.heads} needs as many training texts. Lower it.")
        self.width_ = batch.tokens[0].shape[1]
        sample = sample_rows(len(batch), SAMPLE, context.seed)
        means = unit_length(np.stack([torch.tensor(batch.tokens[row]).float().mean(0) for row in sample]))
        self.centres = KMeans(self.heads, random_state=context.seed).fit(means).cluster_centers_
        self.train_on(context, **packed(batch.tokens))
        self.context_words_ = self._context_words(batch.take(sample), context)
        for head, top in enumerate(self.context_words_, 1):
            log.info(f"Context {head}: {' '.join(top)}")

    def score(self, batch: Batch) -> np.ndarray:
        return self._attend(batch.tokens)[0].mean(1)

    def token_weights(self, batch: Batch, tokens: list[str]) -> list[tuple[str, float]]:
        """Attention, averaged over the heads."""
        return list(zip(tokens, self._attend(batch.tokens)[1][0].mean(0).tolist(), strict=False))

    def network(self) -> nn.Module:
        return Contexts(self.width_, self.attention_size, self.heads)

    def initialise(self) -> None:
        self.net.vectors.data.copy_(normalize(torch.from_numpy(self.centres)))

    def batches(self) -> list[Tensor]:
        return length_batches(self.data["lengths"], self.batch_size)[: self.max_batches]

    def loss(self, rows: Tensor) -> Tensor:
        kind = self.device.type
        dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else torch.float32
        parts = (padded(rows[part], self.data) for part in _passes(self.data["lengths"][rows].tolist()))
        distances = torch.cat([self.net(tokens.to(dtype), real)[0] for tokens, real in parts])
        alpha = ANNEALING[int(len(ANNEALING) * self._progress)]
        soft_minimum = ((-alpha * distances).softmax(1) * distances).sum(1)
        gram = (self.net.vectors[:, None] * self.net.vectors).sum(2)
        overlap = (gram - torch.eye(self.heads, device=self.device)).square().mean()
        return soft_minimum.mean() + self.orthogonality * overlap

    def configure_optimizers(self) -> Any:
        optimizer = super().configure_optimizers()
        milestone = max(1, round(SLOWER_AFTER * self._epochs))
        return [optimizer], [torch.optim.lr_scheduler.MultiStepLR(optimizer, [milestone])]

    @property
    def _epochs(self) -> int:
        return max(self.trainer.max_epochs or 0, self.current_epoch + 1)

    @property
    def _progress(self) -> float:
        return self.current_epoch / self._epochs

    @torch.inference_mode()
    def _attend(self, texts: list[np.ndarray]) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Each text's distances by head, and its attention by head and token."""
        distances = np.empty((len(texts), self.heads))
        attention: dict[int, np.ndarray] = {}
        for rows in _passes([*map(len, texts)]):
            tokens, real = padded(torch.arange(len(rows)), packed([texts[row] for row in rows]))
            outputs = self.net(tokens.to(self.device, torch.float32), real.to(self.device))
            distances[rows], weights = (each.cpu().numpy() for each in outputs)
            attention.update(zip(rows, weights, strict=True))
        return distances, attention

    def _context_words(self, batch: Batch, context: Context) -> list[list[str]]:
        """For each context, the most attended words of its nearest texts."""
        (distances, attention), found = self._attend(batch.tokens), []
        for head in range(self.heads):
            totals: Counter[str] = Counter()
            for row in distances[:, head].argsort()[:NEAREST_TEXTS]:
                weights = attention[row][head].tolist()
                for token, weight in zip(context.encoder.tokens(batch.texts[row]), weights, strict=False):
                    totals[token.lstrip("▁Ġ")] += weight
            found.append([word for word, _ in totals.most_common() if word[:1].isalpha()][:SHOWN_WORDS])
        return found


def _passes(lengths: list[int]) -> list[list[int]]:
    """The rows that the network reads together. One very long text would otherwise pad all of its batch."""
    return plan_batches([max(length, SHORT) for length in lengths], TOKENS_PER_PASS, padded=True)
