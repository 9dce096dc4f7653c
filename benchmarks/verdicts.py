"""Five rounds of ten verdicts, beside logistic regression. With `time`, an update's time beside a fit's.

python benchmarks/verdicts.py [time]
"""

import logging
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import peers
from accuracy import MAIN_KINDS
from tasks import TASKS, auroc, draw, flagged, rows_of

import tadl
from tadl.messages import log
from tadl.storage import cache

ROUNDS, VERDICTS = 5, 10
SEEDS = (2, 3, 4)  # of the splits, other than those that the correction was designed on
NORMAL_PER_ANOMALY = 9  # in the batch that is reviewed
TIMED_TEXTS = 10_000


def oddest(score, batch, reviewed):
    """The reviewed rows, with those of the next round added."""
    unread = np.setdiff1d(np.arange(len(batch)), reviewed)
    return np.append(reviewed, unread[np.argsort(-score(batch.text[unread].tolist()))[:VERDICTS]]).astype(int)


def logistic(train, judged, fallback):
    """It needs an anomaly, and until it has one it goes by the nearest neighbour."""
    normal, anomalies = judged.text[~judged.is_anomaly].tolist(), judged.text[judged.is_anomaly].tolist()
    return peers.logistic_on_anomalies(train + normal, anomalies) if anomalies else fallback


def measure(task, seed):
    """The batch and the later texts share none. Only the reviewed rows' labels are read before the test."""
    train, test, anomalies = task.sizes
    split = draw(replace(task, sizes=(train, 2 * test, anomalies + test // NORMAL_PER_ANOMALY)), seed)
    half, odd = len(split.normal) // 2, split.odd.text.tolist()
    few = min(half // NORMAL_PER_ANOMALY, len(odd) // 2)
    batch = pd.DataFrame({"text": split.normal[:half] + odd[:few], "is_anomaly": np.arange(half + few) >= half})
    later = split.normal[half:], odd[few:]

    detector, nearest = tadl.Detector().fit(split.train), peers.nearest_neighbour(split.train)
    row = {"task": task.name, "before": auroc(detector.decision_function, *later)}
    row |= {"recall 0": flagged(detector, later[1]), "alarms 0": flagged(detector, later[0])}
    ours, theirs, peer = [], [], nearest
    for number in range(1, ROUNDS + 1):
        ours, theirs = oddest(detector.decision_function, batch, ours), oddest(peer, batch, theirs)
        new = batch.iloc[ours[-VERDICTS:]]
        detector = detector.update(normal=new.text[~new.is_anomaly], anomalies=new.text[new.is_anomaly])
        peer = logistic(split.train, batch.iloc[theirs], nearest)
        row[f"alarms {number}"] = flagged(detector, later[0])
    return row | {
        "after": auroc(detector.decision_function, *later),
        f"recall {ROUNDS}": flagged(detector, later[1]),
        "logistic": auroc(peer, *later),
        "logistic on ours": auroc(logistic(split.train, batch.iloc[ours], nearest), *later),
    }


def accuracy():
    tasks, measured = [task for task in TASKS if task.kind != "log"], []
    for task in tasks:
        with cache.in_use():
            measured += [measure(task, seed) for seed in SEEDS]
    results = pd.DataFrame(measured).groupby("task", sort=False).mean()
    is_main = np.array([task.kind in MAIN_KINDS for task in tasks])
    subsets = {
        "topic, intent and spam": is_main,
        "tone": ~is_main,
        "all": is_main | ~is_main,
    }
    results = pd.concat([results, pd.DataFrame({name: results[rows].mean() for name, rows in subsets.items()}).T])
    print(results.assign(ratio=(100 - results.after) / (100 - results.before)).to_markdown(floatfmt=".2f"))


def timing():
    """Run it with TADL_CACHE_GB=0, or the fit finds its vectors in the cache."""
    for corpus in ("clinc150", "agnews"):
        texts = rows_of(corpus).text.tolist()
        tadl.Detector().fit(texts[-100:])  # loads the encoder and the libraries
        started = time.perf_counter()
        detector = tadl.Detector().fit(texts[:TIMED_TEXTS])
        seconds = [time.perf_counter() - started]
        for start in range(TIMED_TEXTS, TIMED_TEXTS + ROUNDS * VERDICTS, VERDICTS):
            new, started = texts[start : start + VERDICTS], time.perf_counter()
            detector = detector.update(normal=new[::2], anomalies=new[1::2])
            seconds.append(time.perf_counter() - started)
        fit, slowest = seconds[0], max(seconds[1:])
        print(f"{corpus}: the fit takes {fit:.1f} s, and the slowest update {slowest:.2f} s, or {slowest / fit:.3f}")


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    timing() if sys.argv[1:] == ["time"] else accuracy()
