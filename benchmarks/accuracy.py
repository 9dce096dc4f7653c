"""The default detector in each of its modes, beside PyOD's two local presets and two plain baselines.

python benchmarks/accuracy.py [results.csv]
"""

import logging
import sys

import numpy as np
import pandas as pd
import peers
from tasks import SPLITS, TASKS, auroc, draw, flagged

import tadl
from tadl.messages import log
from tadl.storage import cache

KNOWN = 10
MAIN_KINDS = ["topic", "intent", "spam"]


def judged(name, detector, normal, anomalies):
    return {
        name: auroc(detector.decision_function, normal, anomalies),
        f"{name} recall": flagged(detector, anomalies),
        f"{name} alarms": flagged(detector, normal),
    }


def alone(split, ours, presets):
    normal, anomalies = split.normal, split.odd.text.tolist()
    others = presets | {
        "nearest": peers.nearest_neighbour(split.train),
        "static": tadl.Detector(encoder="static").fit(split.train).decision_function,
    }
    return judged("alone", ours, normal, anomalies) | {name: auroc(f, normal, anomalies) for name, f in others.items()}


def with_categories(split, ours):
    """A task with one normal class has none, and keeps its figures."""
    normal, anomalies = split.normal, split.odd.text.tolist()
    if len(set(split.categories)) == 1:
        return judged("categories", ours, normal, anomalies)
    detector = tadl.Detector().fit(split.train, categories=split.categories)
    logistic = peers.logistic_on_categories(split.train, split.categories)
    return judged("categories", detector, normal, anomalies) | {"logistic": auroc(logistic, normal, anomalies)}


def with_batch(split, ours, presets):
    """A batch holds its own few anomalies, so the others are measured on the same ones."""
    normal, anomalies = split.normal, split.odd.text.tolist()
    row = judged("batch0", ours.adapt(normal), normal, anomalies)
    for name, share in (("batch10", 0.1), ("batch2", 0.02)):
        few = anomalies[: round(len(normal) * share / (1 - share))]
        row |= judged(name, ours.adapt(normal + few), normal, few)
        others = presets | {"before": ours.decision_function}
        row |= {f"{name} {key}": auroc(score, normal, few) for key, score in others.items()}
    return row


def with_known(split, ours):
    normal, odd, spare = split.normal, split.odd, split.spare
    known = spare.text[:KNOWN].tolist()
    row = judged("known", tadl.Detector().fit(split.train, anomalies=known), normal, odd.text.tolist())
    row["known logistic"] = auroc(peers.logistic_on_anomalies(split.train, known), normal, odd.text)
    kind = spare.label.mode()[0]
    if unseen := odd.text[odd.label != kind].tolist():
        informed = tadl.Detector().fit(split.train, anomalies=spare.text[spare.label == kind][:KNOWN])
        before, after = (auroc(each.decision_function, normal, unseen) for each in (ours, informed))
        row["unseen change"] = after - before
    return row


def with_dirt(split):
    """One in twenty of the training texts is an anomaly."""
    normal, anomalies = split.normal, split.odd.text.tolist()
    dirty = split.train + split.spare.text[: len(split.train) // 19].tolist()
    row = judged("dirty", tadl.Detector().fit(dirty), normal, anomalies)
    return row | {"dirty fast": auroc(peers.pyod("fast", dirty), normal, anomalies)}


def measure(task, seed):
    split = draw(task, seed)
    ours, presets = tadl.Detector().fit(split.train), {name: peers.pyod(name, split.train) for name in peers.ENCODERS}
    row = alone(split, ours, presets) | with_categories(split, ours) | with_batch(split, ours, presets)
    return {"task": task.name} | row | with_known(split, ours) | with_dirt(split)


def summary(rows):
    """A ratio is tadl's mean error over that of the better preset. A change is in points of AUROC."""
    means = rows.mean()

    def ratio(ours, prefix=""):
        return (100 - means[ours]) / (100 - max(means[f"{prefix}fast"], means[f"{prefix}balanced"]))

    return {
        "tasks": len(rows),
        **{name: ratio(name) for name in ("nearest", "alone", "categories", "known", "known logistic")},
        "batch10": ratio("batch10", "batch10 "),
        "batch2 change": means["batch2"] - means["batch2 before"],
        "batch0 change": means["batch0"] - means["alone"],
        "unseen change": means["unseen change"],
        "dirty change": means["dirty"] - means["alone"],
        "dirty change of fast": means["dirty fast"] - means["fast"],
    }


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    measured = []
    for task in TASKS:
        with cache.in_use():
            measured += [measure(task, seed) for seed in range(SPLITS)]
        print(f"{task.name}: {np.mean([row['alone'] for row in measured[-SPLITS:]]):.1f}", file=sys.stderr)
    results = pd.DataFrame(measured).groupby("task", sort=False).mean()
    if sys.argv[1:]:
        results.to_csv(sys.argv[1])
    kinds, set_aside = np.array([task.kind for task in TASKS]), np.array([task.set_aside for task in TASKS])
    is_main = np.isin(kinds, MAIN_KINDS)
    subsets = {
        "topic, intent and spam": results[is_main],
        "of those, set aside": results[is_main & set_aside],
        "topic and intent": results[is_main & (kinds != "spam")],
        "tone": results[kinds == "tone"],
    }
    means = pd.DataFrame({name: rows.mean() for name, rows in subsets.items()}).T
    print(pd.concat([results, means]).to_markdown(floatfmt=".1f"))
    print(pd.DataFrame({name: summary(rows) for name, rows in subsets.items()}).to_markdown(floatfmt=".2f"))
