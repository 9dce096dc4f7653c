"""Lightning's Trainer as tadl sets it up: its device, precision, curves, checkpoints and progress bar."""

import time
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from tadl.component import Context
from tadl.compute import hardware
from tadl.messages import TadlError, import_extra, progress, quiet

SECONDS_BETWEEN_CHECKPOINTS = 3  # so that quick epochs do not spend their time saving


def new_trainer(name: str, context: Context, checkpoint: Path | None, **methods_options: Any) -> Trainer:
    """The user's trainer.* settings come before the method's own options, and those before the usual ones."""
    usual = {
        "accelerator": hardware.device().type,
        "devices": 1,
        "logger": _loggers(name, context),
        "log_every_n_steps": 1,
        "enable_model_summary": False,
        "use_distributed_sampler": False,
    }
    given = {key: value for key, value in context.trainer.items() if value is not None}
    options: dict[str, Any] = usual | methods_options | given
    if options.get("num_nodes", 1) == 1:  # a job inside a cluster's allocation is not one of its ranks
        options["plugins"] = [LightningEnvironment()]
    if options["devices"] != 1 and options.get("strategy", "auto") in ("auto", "ddp"):
        # Spawned processes only take the gradient steps, so all else sees each row once.
        options["strategy"] = "ddp_spawn"
    callbacks: list[Callback] = []
    if options.pop("enable_checkpointing", True) and checkpoint:
        callbacks.append(_Checkpoints(checkpoint))
    if options.setdefault("enable_progress_bar", True):
        callbacks.append(_Progress())
    try:
        return Trainer(**options, callbacks=callbacks, enable_checkpointing=False)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise TadlError(f"The trainer.* settings are not valid: {error}") from error


def _loggers(name: str, context: Context) -> list[Logger]:
    loggers: list[Logger] = []
    if context.workdir:
        loggers.append(_Curves(context.workdir / "logs", name=name, version=""))
    if context.wandb and import_extra("wandb"):
        loggers.append(WandbLogger(project="tadl", save_dir=context.workdir or "."))
    return loggers


class _Curves(CSVLogger):
    """Lightning deletes the curve that it finds, so a resumed run first moves it aside."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if (earlier := Path(self.log_dir, "metrics.csv")).exists():
            earlier.rename(earlier.with_stem(f"metrics-part{len(list(earlier.parent.glob('*.csv')))}"))


class _Checkpoints(Callback):
    """Saves after the first epoch, and then after each one that ends a few seconds since the last save."""

    def __init__(self, path: Path) -> None:
        self.path, self.due = path, 0.0

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.strategy.broadcast(time.monotonic() > self.due):
            trainer.save_checkpoint(self.path, weights_only=False)
            for logger in trainer.loggers:
                logger.save()
            self.due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS


class _Progress(TQDMProgressBar):
    def init_train_tqdm(self) -> Any:
        return progress(None, "Training")


def is_whole(checkpoint: Path) -> bool:
    """Torch does not check the checksums in its own files."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (OSError, zipfile.BadZipFile):
        return False


@contextmanager
def quietly() -> Iterator[None]:
    """Without Lightning's tips and hardware report, which would come with every fit."""
    with warnings.catch_warnings(), quiet("lightning.pytorch", "lightning.fabric"):
        warnings.filterwarnings("ignore", module="lightning")
        yield
