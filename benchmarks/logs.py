"""Logs split by time, beside Drain3: what is flagged, how it is grouped, and how fast known lines are scored.

pip install --no-deps drain3 jsonpickle  # it pins a cachetools that is older than tadl's
python benchmarks/logs.py [accuracy] [speed] [stream]
"""

import logging
import os
import re
import subprocess
import sys
import tempfile
import threading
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

TRAINING_LINES, TIMED_LINES, DRAIN_LINES, STREAMED_LINES = 1000, 500_000, 50_000, 50_000
# Drain3 masks nothing by default. This gives it each token with a digit, and the names of days and months.
MASK = r"(?<!\S)\S*\d\S*|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
# It finds more if the mask is its own wildcard, but then mines thousands of templates from a long log, and is slow.
MASKS = {"Drain3": "*", "named": "VAR", "unmasked": None}


def systems():
    for path in sorted(Path(os.environ["TADL_DATA_DIR"]).glob("loghub_*/all.parquet")):
        rows = pd.read_parquet(path)
        earlier = rows[:TRAINING_LINES]
        yield path.parent.name.removeprefix("loghub_"), earlier[earlier.label == "normal"], rows[TRAINING_LINES:]


def drain(lines, mask):
    """It flags a line that matches none of the templates that it mined."""
    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(MASK, mask)] if mask else []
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
        sides = {"tadl": detector.predict} | {side: drain(train.text, mask) for side, mask in MASKS.items()}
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


def varied(lines, count, seed=0):
    """With the digits of each long number drawn anew, so that no two lines are the same."""
    random = np.random.default_rng(seed)

    def redrawn(number):
        return str(random.integers(10**17, 10**18))[: len(number[0])].ljust(len(number[0]), "0")

    return [re.sub(r"\d{4,}|(?<=:)\d\d", redrawn, line) for line in random.choice(np.array(lines, object), count)]


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def command_seconds(folder, lines):
    (log_file := folder / "new.log").write_text("\n".join(lines))
    score = [sys.executable, "-m", "tadl", "score", f"run={folder}/run"]
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
    with log_file.open() as file:
        return {
            "file": seconds(subprocess.run, [*score, f"data={log_file}", f"out={folder}/out.csv"], **silent),
            "stream": seconds(subprocess.run, [*score, "data=-", "out=-"], stdin=file, **silent),
        }


def speed():
    """Thousands of lines a second, of known templates. A command's start, as on one line, is given apart."""
    rows = {}
    for name, train, _ in systems():
        lines = varied(train.text, TIMED_LINES)
        detector, peer = tadl.Detector().fit(lines[:20_000]), drain(lines[:20_000], MASKS["named"])
        with tempfile.TemporaryDirectory() as folder:
            detector.save(f"{folder}/run")
            start, whole = (command_seconds(Path(folder), each) for each in (lines[:1], lines))
        rows[name] = {
            "Python": TIMED_LINES / seconds(detector.assess, lines),
            **{way: TIMED_LINES / (whole[way] - start[way]) for way in whole},
            **{f"{way} start (s)": 1000 * start[way] for way in start},
            "Drain3": DRAIN_LINES / seconds(peer, lines[:DRAIN_LINES]),
        }
    return pd.DataFrame(rows).T / 1000


def stream():
    """BGL's later lines, of which most are new: the wait for a lone line, and the memory after each further round."""
    train, later = next((train, later) for name, train, later in systems() if name == "bgl")
    with tempfile.TemporaryDirectory() as folder:
        tadl.Detector().fit(train.text).save(folder)
        command = [sys.executable, "-m", "tadl", "score", f"run={folder}", "data=-", "out=-"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, text=True, env=os.environ | {"TADL_CACHE_GB": "0"}, **pipes) as process:

            def send(lines):
                print("\n".join(lines), file=process.stdin, flush=True)

            def answer(lines):
                threading.Thread(target=send, args=(lines,)).start()
                for _ in lines:
                    process.stdout.readline()

            process.stderr.readline()  # it is ready
            figures = {"longest wait (ms)": 1000 * max(seconds(answer, [line]) for line in later.text[::20])}
            for done in (1, 2, 3):
                answer(varied(later.text, STREAMED_LINES, seed=done))
                status = Path(f"/proc/{process.pid}/status").read_text()
                figures[f"MB after {done * STREAMED_LINES:,}"] = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024
            process.communicate()
    return pd.DataFrame([figures])


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for measure in (accuracy, speed, stream):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.1f')}\n", flush=True)
