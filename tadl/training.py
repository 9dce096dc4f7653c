"""The one base for everything with gradients: a LightningModule that a Trainer fits."""

import hashlib
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from tadl.batch import BLOCK_ROWS
from tadl.component import Component, Context, Count, NonNegative, Positive
from tadl.compute import hardware
from tadl.compute.trainer import is_whole, new_trainer, quietly
from tadl.messages import TadlError, log
from tadl.storage import code
from tadl.storage.hashes import digest

STEPS_BETWEEN_CHECKS = 100  # of the loss. Each check makes a GPU wait
_SEED_STRIDE = 100_003  # more than any run's epochs, so that two seeds share no epoch's batches
_RANK_STRIDE = 0x9E3779B9  # sets the processes' seeds far apart within 32 bits, which is all that the CPU's reads
_GENERATOR = threading.RLock()


class Trainable(Component, LightningModule):
    """A subclass gives `network`, `batches` and `loss`, and its `fit` calls `train_on` with its tensors."""

    half_precision: ClassVar[bool] = False  # trains well in mixed bfloat16
    gradient_clip: ClassVar[float | None] = None

    epochs: Count | None = 10
    lr: Positive = 1e-3
    weight_decay: NonNegative = 0.0

    def network(self) -> nn.Module:
        """A new network, from the settings and the fitted state."""
        raise NotImplementedError

    def loss(self, rows: Tensor) -> Tensor:
        """The mean loss over some rows of `self.data`."""
        raise NotImplementedError

    def batches(self) -> list[Tensor]:
        """An epoch's batches of row numbers, drawn with torch's generator."""
        raise NotImplementedError

    def initialise(self) -> None:
        """Set weights that depend on the data."""

    def epoch_count(self) -> int:
        return self.epochs or 1

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.net.parameters(), self.lr, weight_decay=self.weight_decay, fused=self.fused)

    @property
    def fused(self) -> bool:
        """Fused optimisers are faster, but hide float16's scaled gradients from clipping."""
        return self.trainer.precision != "16-mixed"

    def configure_gradient_clipping(self, optimizer: Any, gradient_clip_val: Any = None, *_: Any, **__: Any) -> None:
        if gradient_clip_val:  # Lightning's own refuses fused optimisers
            nn.utils.clip_grad_norm_(self.net.parameters(), gradient_clip_val)

    def train_on(self, context: Context, **data: Tensor) -> None:
        """Makes `self.net` and trains it. Meanwhile the tensors are in `self.data`, on the device."""
        self.data, self.seed = data, context.seed
        with own_random_state(), quietly():
            torch.manual_seed(context.seed)
            self.net: Any = self.network()
            self.train()  # a pretrained network comes in eval mode, which Lightning would keep
            self.initialise()
            self.steps_per_epoch = len(self.batches())
            checkpoint = self._checkpoint(context)
            trainer = new_trainer(
                type(self).__name__.lower(),
                context,
                checkpoint,
                precision="bf16-mixed" if self.half_precision and hardware.native_bfloat16() else "32-true",
                max_epochs=self.epoch_count(),
                gradient_clip_val=self.gradient_clip,
            )
            resume = checkpoint if checkpoint and is_whole(checkpoint) else None
            if resume:
                log.info(f"Resuming {type(self).__name__} from its checkpoint.")
            try:  # not a DataLoader, which draws a random number at another moment on a resume
                trainer.fit(self, np.arange(self.steps_per_epoch), ckpt_path=resume, weights_only=True)
            except SystemExit:  # Lightning's answer to Ctrl-C and SIGTERM
                raise KeyboardInterrupt from None
        self.data, self.trainer = {}, None
        self.to(hardware.device()).eval().zero_grad()

    def on_fit_start(self) -> None:
        if self.device.type == "mps":  # which has no float64
            self.data |= {name: tensor.float() for name, tensor in self.data.items() if tensor.dtype == torch.float64}
        self.data = {name: tensor.to(self.device) for name, tensor in self.data.items()}

    def on_train_epoch_start(self) -> None:
        # A seed an epoch lets a resumed run, and each process of a parallel one, draw the same batches.
        seed = self.seed * _SEED_STRIDE + self.current_epoch
        torch.manual_seed(seed)
        self.plan, self.losses = self.batches(), list[Tensor]()
        torch.manual_seed((seed + _RANK_STRIDE * self.global_rank) % 2**32)

    def training_step(self, step: int) -> Tensor:
        batch, processes = self.plan[step], self.trainer.world_size
        if len(batch) < 2 * processes:
            loss = self.loss(batch.to(self.device))
        else:  # the processes' gradients are averaged, so each is weighted by its share of the rows
            rows = batch[self.global_rank :: processes]
            loss = self.loss(rows.to(self.device)) * (len(rows) * processes / len(batch))
        self.losses.append(loss.detach())
        if (step + 1) % STEPS_BETWEEN_CHECKS == 0:
            self._require_finite(loss)
        return loss

    def on_train_epoch_end(self) -> None:
        loss = torch.stack(self.losses).mean()
        self._require_finite(loss)
        self.log(f"{type(self).__name__.lower()}/loss", loss, prog_bar=True, sync_dist=True)

    def _require_finite(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise TadlError(
                f"Training stopped in epoch {self.current_epoch + 1}: the loss is NaN or infinite. "
                f"Lower {self.role}.lr (now {self.lr:g}) or set trainer.precision=32."
            )

    def state(self) -> dict[str, Any]:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.net.state_dict().items()}
        return super().state() | {"weights": weights}

    def restore(self, state: dict[str, Any]) -> None:
        weights = state.pop("weights")
        super().restore(state)
        with own_random_state():
            self.net = self.network()
        self.net.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        self.to(hardware.device()).eval()

    def infer(self, vectors: np.ndarray) -> np.ndarray:
        """The trained network's output for each row."""
        with torch.inference_mode():
            blocks = torch.from_numpy(vectors).split(BLOCK_ROWS)
            return torch.cat([self.net(block.to(self.device)).cpu() for block in blocks]).numpy()

    def _checkpoint(self, context: Context) -> Path | None:
        """Named by the code, the settings and the data, so that only the same job resumes from it."""
        if context.workdir is None:
            return None
        data = [hashlib.sha256(tensor.contiguous().numpy().data).hexdigest() for tensor in self.data.values()]
        job = digest(code.of(self), self.settings(), self.seed, context.trainer, data)
        return context.workdir / "checkpoints" / f"{job[:16]}.ckpt"


def shuffled_batches(count: int, size: int, most: int | None) -> list[Tensor]:
    """Batches of about `size` rows, or larger ones where that would make more than `most`."""
    return list(torch.randperm(count).tensor_split(max(1, min(count // size, most or count))))


def length_batches(lengths: Tensor, size: int) -> list[Tensor]:
    """Batches of rows of similar length, which need little padding, in random order."""
    order = (lengths.cpu() + torch.rand(len(lengths))).argsort()
    batches = order.tensor_split(math.ceil(len(order) / size))
    return [batches[position] for position in torch.randperm(len(batches))]


def packed(sequences: list[np.ndarray]) -> dict[str, Tensor]:
    """Sequences of any lengths, end to end."""
    lengths = torch.tensor([*map(len, sequences)])
    tokens = torch.from_numpy(np.concatenate(sequences))
    return {"tokens": tokens, "starts": lengths.cumsum(0) - lengths, "lengths": lengths}


def padded(rows: Tensor, data: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Some of the `packed` sequences at one length, and which of their places are not padding."""
    lengths, tokens = data["lengths"][rows], data["tokens"]
    positions = torch.arange(int(lengths.max()), device=rows.device)
    real = positions < lengths[:, None]
    places = data["starts"][rows, None] + positions * real
    return tokens.index_select(0, places.flatten()).unflatten(0, places.shape), real


@contextmanager
def own_random_state() -> Iterator[None]:
    """Torch's generator belongs to the whole process, so threads take turns with it, and leave it as it was."""
    with _GENERATOR, torch.random.fork_rng():
        yield
