"""DATE (Manolache et al. 2021): ELECTRA, trained from scratch to spot corrupted tokens in normal text.

One of K fixed masks picks the tokens to replace. One head tells which tokens were replaced (RTD), another
which mask was used (RMD). Score: 1 - PL_RTD, the mean probability given to "replaced" in the uncorrupted text.
"""

import math
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from transformers import ElectraConfig, ElectraForMaskedLM, ElectraModel

from tadl.batch import Batch
from tadl.component import Context, Count, NonNegative, Positive, Rate, Share
from tadl.compute.networks import map_by_length, mask_of, mean_between
from tadl.models import Model
from tadl.text import vocabulary
from tadl.text.language import languages
from tadl.training import Trainable, length_batches, shuffled_batches

EMBEDDING, HEAD_WIDTH = 128, 64  # ELECTRA-small's widths of a token's embedding and of an attention head
GENERATOR_WIDTH = 64  # of the learnt generator's one layer, which must be weak for its tokens to be found
LEAST_EPOCHS, MOST_EPOCHS = 2, 20  # where `steps` decides. The paper trains for 20
WARM_UP, COOL_DOWN = 0.1, 0.9  # shares of the steps, in the one-cycle schedule
MOST_SHRINKING = 10  # of the first token embeddings


class DATE(Trainable, Model):
    """A small transformer that learns, from normal text alone, to spot replaced tokens.

    tokenizer: "bert", "wordpiece" (learnt on the training text), a hub id or a folder; "auto" goes by the language.
    layers, hidden, dropout, attention_mask: of the transformer.
    masks, mask_ratio: the number of fixed masks, and the share of the tokens that each replaces.
    generator, replacements: tokens are drawn at random, evenly or by frequency, or by a "learned" network.
    rtd_weight, rmd_weight: of the two losses.
    window, stride: the tokens that are read at once, and the step from one window to the next.
    temperature: divides the logits in the score.
    epochs, steps: with no `epochs`, it trains for about `steps` steps.
    batch_size, lr, weight_decay, schedule: of its training.
    embedding_boost: the token embeddings' learning rate, over `lr`.
    """

    reads: ClassVar[Literal["texts"]] = "texts"
    reads_cleaned: ClassVar[bool] = True
    half_precision: ClassVar[bool] = True
    gradient_clip: ClassVar[float] = 1.0

    tokenizer: str
    layers: Count
    hidden: Count
    dropout: Share
    masks: Count
    mask_ratio: Rate
    generator: Literal["random", "learned"]
    replacements: Literal["uniform", "frequency"]
    rtd_weight: NonNegative
    rmd_weight: NonNegative
    window: Count
    stride: Count
    attention_mask: bool
    temperature: Positive
    batch_size: Count
    steps: Count
    schedule: Literal["constant", "one_cycle"]
    embedding_boost: Positive

    def fit(self, batch: Batch, context: Context) -> None:
        spoken = languages(batch.texts)
        self.tokenizer_ = vocabulary.choose(self.tokenizer, batch.texts, spoken).to_str()
        sequences = self._windows(batch.texts)[0]
        ids = np.full((len(sequences), self.window + 2), self._id("[PAD]"), np.int32)
        for row, sequence in enumerate(sequences):
            ids[row, : len(sequence)] = sequence
        odds = vocabulary.replacement_odds(self._tokenizer, spoken if self.replacements == "frequency" else [])
        self.train_on(
            context,
            ids=torch.from_numpy(ids),
            lengths=torch.tensor([len(sequence) for sequence in sequences]),
            masks=self._draw_masks(context.seed),
            cumulative_odds=torch.from_numpy(odds.cumsum() / odds.sum()),
        )

    def score(self, batch: Batch) -> np.ndarray:
        def mean_replaced(ids: Tensor, lengths: Tensor) -> Tensor:
            """The paper counts [SEP] too, unless the window is full."""
            counted = lengths - 2 if self.attention_mask else (lengths - 1).clamp_max(self.window)
            return mean_between(self._replaced(ids, lengths)[..., None], 0, counted.clamp_min(1))[:, 0]

        return self._mean_over_windows(batch.texts, mean_replaced)

    def represent(self, texts: list[str]) -> np.ndarray:
        """The last layer at [CLS], averaged over a text's windows."""
        return self._mean_over_windows(texts, lambda ids, lengths: self._read(ids, lengths)[:, 0])

    def token_weights(self, batch: Batch, tokens: list[str]) -> list[tuple[str, float]]:
        """Each token's probability of having been replaced."""
        windows, weights = self._windows(batch.texts)[0], dict[int, float]()
        for number, row in enumerate(map_by_length(lambda *batch: self._replaced(*batch).tolist(), windows)):
            weights |= dict(enumerate(row[: len(windows[number]) - 2], number * self._stride))
        tokens = self._tokenizer.encode(batch.texts[0], add_special_tokens=False).tokens
        return list(zip(tokens, weights.values(), strict=True))

    def network(self) -> nn.Module:
        def config(hidden: int, layers: int) -> ElectraConfig:
            return ElectraConfig(
                vocab_size=self._tokenizer.get_vocab_size(),
                pad_token_id=self._id("[PAD]"),
                embedding_size=EMBEDDING,
                hidden_size=hidden,
                num_hidden_layers=layers,
                num_attention_heads=1 if hidden % HEAD_WIDTH else hidden // HEAD_WIDTH,
                intermediate_size=4 * hidden,
                max_position_embeddings=self.window + 2,
                hidden_dropout_prob=self.dropout,
                attention_probs_dropout_prob=self.dropout,
            )

        hidden = self.hidden
        parts = {
            "electra": ElectraModel(config(hidden, self.layers)),
            "rtd": nn.Sequential(nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, 1)),
            "rmd": nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, self.masks)),
        }
        if self.generator == "learned":
            parts["generator"] = ElectraForMaskedLM(config(GENERATOR_WIDTH, 1))
        return nn.ModuleDict(parts)

    def initialise(self) -> None:
        # A rare token is updated seldom: it starts near zero and learns fast, so that noise does not rule it.
        self.net.electra.get_input_embeddings().weight.data /= min(self.embedding_boost, MOST_SHRINKING)

    def epoch_count(self) -> int:
        return self.epochs or min(max(math.ceil(self.steps / self.steps_per_epoch), LEAST_EPOCHS), MOST_EPOCHS)

    def batches(self) -> list[Tensor]:
        if self.attention_mask:
            return length_batches(self.data["lengths"], self.batch_size)
        return shuffled_batches(len(self.data["lengths"]), self.batch_size, None)

    def loss(self, rows: Tensor) -> Tensor:
        lengths = self.data["lengths"][rows, None]
        ids = self.data["ids"][rows, : int(lengths.max()) if self.attention_mask else None].long()
        positions = torch.arange(ids.shape[1], device=self.device)
        mask = torch.randint(self.masks, rows.shape, device=self.device)
        chosen = self.data["masks"][mask, : ids.shape[1]] & (positions < lengths - 1)
        seen = (positions < lengths) | (not self.attention_mask)
        replacements, generator_loss = self._generate(ids, chosen, seen)
        corrupted = torch.where(chosen, replacements, ids)
        hidden = self._hidden(corrupted, seen)
        changed = (corrupted != ids).float()
        rtd = binary_cross_entropy_with_logits(self.net.rtd(hidden)[..., 0].float(), changed, seen.float())
        rmd = cross_entropy(self.net.rmd(hidden[:, 0]).float(), mask)
        return self.rtd_weight * rtd / seen.float().mean() + self.rmd_weight * rmd + generator_loss

    def configure_optimizers(self) -> Any:
        table = self.net.electra.get_input_embeddings().weight
        others = [weight for weight in self.net.parameters() if weight is not table]
        groups: list[dict[str, Any]] = [
            {"params": [table], "lr": self.lr * self.embedding_boost},
            {"params": [weight for weight in others if weight.ndim > 1]},
            {"params": [weight for weight in others if weight.ndim == 1], "weight_decay": self.weight_decay / 10},
        ]
        constant = self.schedule == "constant"
        optimizer = torch.optim.AdamW(
            groups, self.lr, weight_decay=self.weight_decay, amsgrad=constant, fused=self.fused
        )
        total = self.trainer.estimated_stepping_batches

        def rate(step: int) -> float:
            rising, falling = (step + 1) / (WARM_UP * total), (total - step) / (COOL_DOWN * total)
            return 1.0 if constant else max(0, min(rising, falling, 1))

        return [optimizer], [{"scheduler": torch.optim.lr_scheduler.LambdaLR(optimizer, rate), "interval": "step"}]

    def _draw_masks(self, seed: int) -> Tensor:
        """For each mask, the positions that it replaces, which never include [CLS] or the last [SEP]."""
        noise = torch.rand(self.masks, self.window, generator=torch.Generator().manual_seed(seed))
        noise[:, 0] = -1  # the first token is in every mask
        ranks = noise.argsort(1).argsort(1)
        return nn.functional.pad(ranks < max(1, int(self.window * self.mask_ratio)), (1, 1))

    def _generate(self, ids: Tensor, chosen: Tensor, seen: Tensor) -> tuple[Tensor, Tensor | float]:
        """A replacement for every position, and the generator's own loss."""
        if self.generator == "random":
            odds = self.data["cumulative_odds"]
            draws = torch.rand(ids.shape, dtype=odds.dtype, device=self.device)
            return torch.searchsorted(odds[:-1], draws, right=True), 0.0
        generator = self.net.generator
        hidden = generator.electra(ids.masked_fill(chosen, self._id("[MASK]")), seen).last_hidden_state
        logits = generator.generator_lm_head(generator.generator_predictions(hidden[chosen])).float()
        sampled = torch.multinomial(logits.detach().softmax(1), 1)[:, 0]
        loss = cross_entropy(logits, ids[chosen], reduction="sum") / max(1, len(logits))
        return ids.masked_scatter(chosen, sampled), loss

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.tokenizer_)

    @property
    def _stride(self) -> int:
        return min(self.stride, self.window)

    def _id(self, token: str) -> int:
        return self._tokenizer.token_to_id(token) or 0

    def _windows(self, texts: list[str]) -> tuple[list[list[int]], np.ndarray]:
        """Overlapping windows of token ids, and the text that each came from."""
        first, last, sequences, owners = self._id("[CLS]"), self._id("[SEP]"), [], []
        for owner, encoding in enumerate(self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)):
            ids = encoding.ids
            for start in range(0, max(1, len(ids) - self.window + self._stride), self._stride):
                sequences.append([first, *ids[start : start + self.window], last])
                owners.append(owner)
        return sequences, np.array(owners)

    def _hidden(self, ids: Tensor, seen: Tensor | None = None) -> Tensor:
        return self.net.electra(ids, seen).last_hidden_state

    def _read(self, ids: Tensor, lengths: Tensor) -> Tensor:
        if self.attention_mask:
            return self._hidden(ids, mask_of(ids, lengths))
        # The paper's model has no attention mask, and so always sees its padding.
        whole = nn.functional.pad(ids, (0, self.window + 2 - ids.shape[1]))
        is_padding = torch.arange(whole.shape[1], device=ids.device) >= lengths[:, None]
        return self._hidden(whole.masked_fill(is_padding, self._id("[PAD]")))

    def _replaced(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """P(replaced) for each token after [CLS]."""
        return (self.net.rtd(self._read(ids, lengths))[:, 1:, 0] / self.temperature).sigmoid()

    def _mean_over_windows(self, texts: list[str], function: Any) -> np.ndarray:
        sequences, owners = self._windows(texts)
        values = np.array(map_by_length(lambda *batch: function(*batch).cpu().numpy().copy(), sequences))
        return np.array([part.mean(0) for part in np.split(values, np.flatnonzero(np.diff(owners)) + 1)])
