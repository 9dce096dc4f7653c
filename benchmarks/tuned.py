"""encoder=tuned beside the default and PyOD, on the first split of each task that has categories.

python benchmarks/tuned.py
"""

import logging
import sys

import pandas as pd
import peers
from accuracy import MAIN_KINDS, judged
from tasks import TASKS, auroc, draw

import tadl
from tadl.messages import log
from tadl.storage import cache


def measure(split):
    test = split.normal, split.odd.text.tolist()
    default, tuned = (
        tadl.Detector(encoder=name).fit(split.train, categories=split.categories) for name in ("auto", "tuned")
    )
    row = {name: auroc(peers.pyod(name, split.train), *test) for name in peers.ENCODERS}
    return row | {"default": auroc(default.decision_function, *test)} | judged("tuned", tuned, *test)


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    measured = {}
    for task in TASKS:
        if task.kind in MAIN_KINDS and len(set((split := draw(task)).categories)) > 1:
            with cache.in_use():
                measured[task.name] = measure(split)
            print(task.name, measured[task.name], file=sys.stderr, flush=True)
    results = pd.DataFrame(measured).T
    results.loc["mean"] = means = results.mean()
    print(results.to_markdown(floatfmt=".1f"))
    peers_error = 100 - means[list(peers.ENCODERS)].max()
    print(
        "Error over that of the better preset:", ((100 - means[["default", "tuned"]]) / peers_error).round(2).to_dict()
    )
