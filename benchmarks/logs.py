"""Logs split by time, beside Drain3: what is flagged, how it is grouped, and how fast known lines are scored.

pip install --no-deps drain3 jsonpickle  # it pins a cachetools that is older than tadl's
python benchmarks/logs.py [accuracy] [speed]
"""

import logging
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

import tadl
from tadl.grouping import Grouper
from tadl.messages import log

TRAINING_LINES, TIMED_LINES, DRAIN_LINES = 1000, 500_000, 50_000
# Drain3 masks nothing by default. This gives it each token with a digit, and the names of days and months.
MASK = r"(?<!\S)\S*\d\S*|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"


def systems():
    for path in sorted(Path(os.environ["TADL_DATA_DIR"]).glob("loghub_*/all.parquet")):
        rows = pd.read_parquet(path)
        earlier = rows[:TRAINING_LINES]
        yield path.parent.name.removeprefix("loghub_"), earlier[earlier.label == "normal"], rows[TRAINING_LINES:]


def drain(lines, masked=True):
    """It flags a line that matches none of the templates that it mined."""
    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(MASK, "*")] if masked else []
    miner = TemplateMiner(config=config)
    for line in lines:
        miner.add_log_message(line)
    return lambda later: np.array([miner.match(line, "fallback") is None for line in later])


def accuracy():
    """Flagged (%): later lines of known templates, new templates by the share of their lines, and alerts."""
    rows = {}
    for name, train, later in systems():
        detector, is_known = tadl.Detector().fit(train.text), later.template.isin(train.template)
        row = rows[name] = {"new templates": later.template[~is_known].nunique()}
        sides = {"tadl": detector.predict, "Drain3": drain(train.text), "unmasked": drain(train.text, masked=False)}
        for side, predict in sides.items():
            flagged = 100 * pd.Series(predict(later.text), later.index)
            row[f"{side} known"] = flagged[is_known].mean()
            row[f"{side} new"] = flagged[~is_known].groupby(later.template).mean().mean()
            row[f"{side} alerts"] = flagged[later.label == "alert"].mean()
        flags = later[detector.predict(later.text) == 1]
        groups = Grouper(detector.pipeline_).add(detector.pipeline_.prepare(flags.text))
        row |= {"flags": len(flags), "their templates": flags.template.nunique(), "groups": len(set(groups))}
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def varied(lines, count):
    """With the digits of each long number drawn anew, so that no two lines are the same."""
    random = np.random.default_rng(0)

    def redrawn(number):
        return str(random.integers(10**17, 10**18))[: len(number[0])].ljust(len(number[0]), "0")

    return [re.sub(r"\d{4,}|(?<=:)\d\d", redrawn, line) for line in random.choice(np.array(lines, object), count)]


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def speed():
    """Thousands of lines a second, of known templates. The commands are whole processes, with their start."""
    rows = {}
    for name, train, _ in systems():
        lines = varied(train.text, TIMED_LINES)
        detector, peer = tadl.Detector().fit(lines[:20_000]), drain(lines[:20_000])
        with tempfile.TemporaryDirectory() as folder:
            detector.save(f"{folder}/run")
            Path(folder, "new.log").write_text("\n".join(lines))
            score = [sys.executable, "-m", "tadl", "score", f"run={folder}/run"]
            silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
            of_file = seconds(subprocess.run, [*score, f"data={folder}/new.log", f"out={folder}/out.csv"], **silent)
            with Path(folder, "new.log").open() as stream:
                of_stream = seconds(subprocess.run, [*score, "data=-", "out=-"], stdin=stream, **silent)
        rows[name] = {
            "Python": TIMED_LINES / seconds(detector.assess, lines),
            "file": TIMED_LINES / of_file,
            "stream": TIMED_LINES / of_stream,
            "Drain3": DRAIN_LINES / seconds(peer, lines[:DRAIN_LINES]),
        }
    return pd.DataFrame(rows).T / 1000


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for measure in (accuracy, speed):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.1f')}\n", flush=True)
