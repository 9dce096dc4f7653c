"""With logger=wandb, each job is its own wandb run. Users' text goes there only if they ask."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tadl.messages import TadlError, excerpt, import_extra
from tadl.settings.config import Config, flatten
from tadl.workflows.results import Evaluation

TABLE_ROWS = 50  # the oddest test texts


@contextmanager
def tracked(config: Config, workdir: Path) -> Iterator[Any]:
    """Yields the wandb run, or None, and ends it however the job ends."""
    if config["logger"] != "wandb":
        yield None
        return
    wandb = import_extra("wandb")
    settings = {key: value for key, value in flatten(config) if not key.startswith("names.")} | config["names"]
    workdir.mkdir(parents=True, exist_ok=True)
    try:
        run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", config["wandb"]["project"]),
            entity=config["wandb"]["entity"],
            dir=os.environ.get("WANDB_DIR", workdir),
            config=settings,
            settings=wandb.Settings(console="off"),  # the console shows flagged texts
        )
    except wandb.Error as error:
        raise TadlError(
            f"wandb did not start ({excerpt(error)}). Run wandb login, or set WANDB_MODE=offline."
        ) from error
    failed = True
    try:
        yield run
        failed = False
    finally:
        run.finish(exit_code=int(failed))


def report(run: Any, results: dict[str, float], evaluation: Evaluation | None, with_text: bool) -> None:
    run.log(results)
    if evaluation:
        top = evaluation.found.oddest(TABLE_ROWS).tolist()
        columns = {
            "row": top,
            "score": evaluation.found.scores[top],
            "anomalous": evaluation.test.anomalous[top].tolist(),
        }
        if with_text:
            columns["text"] = [evaluation.test.texts[row] for row in top]
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        run.log({"top_anomalies": import_extra("wandb").Table(list(columns), rows)})
