"""The default detector beside PyOD's two local presets, in each of its modes.

    python benchmarks/accuracy.py [results.csv]

PyOD's presets run as they are, except that their embeddings come from tadl's cache, so a rerun takes minutes.
"""

import contextlib
import io
import logging
import sys

import numpy as np
import pandas as pd
from pyod.models.embedding import EmbeddingOD
from tasks import TASKS, auroc, draw, flagged

import tadl
from tadl.component import Context, build
from tadl.messages import log
from tadl.text.checks import as_texts


def peer(quality, train):
    encoder = build("encoder", {"fast": "minilm", "balanced": "mpnet"}[quality], truncate=True)
    encoder.fit([], Context())
    detector = EmbeddingOD.for_text(quality, encoder=lambda texts: encoder.encode(as_texts(texts)), random_state=0)
    with contextlib.redirect_stdout(io.StringIO()):
        return detector.fit(train)


def measure(task):
    train, normal, odd, spare = draw(task)
    anomalies = odd.text.tolist()
    fast, balanced, ours = peer("fast", train), peer("balanced", train), tadl.Detector().fit(train)
    row = {
        name: auroc(each, normal, anomalies) for name, each in (("fast", fast), ("balanced", balanced), ("tadl", ours))
    }
    row |= {"static": auroc(tadl.Detector(encoder="static").fit(train), normal, anomalies)}
    row |= {"alarms": flagged(ours, normal), "recall": flagged(ours, anomalies)}

    # Each batch holds its own few anomalies, so the detector without the batch is measured on the same ones.
    for name, share in (("batch10", 0.1), ("batch2", 0.02)):
        count = round(len(normal) * share / (1 - share))
        draws = [anomalies[start : start + count] for start in range(0, len(anomalies) - count + 1, count)][:3]
        adapted = [ours.adapt(normal + few) for few in draws]
        row[name] = np.mean([auroc(each, normal, few) for each, few in zip(adapted, draws, strict=True)])
        row[f"{name}_alarms"] = np.mean([flagged(each, normal) for each in adapted])
        for key, detector in (("before", ours), ("fast", fast), ("balanced", balanced)):
            row[f"{name}_{key}"] = auroc(detector, normal, [text for few in draws for text in few])
    clean_batch = ours.adapt(normal)
    row["batch0"], row["batch0_alarms"] = auroc(clean_batch, normal, anomalies), flagged(clean_batch, normal)

    informed = tadl.Detector().fit(train, anomalies=spare.text[:10])
    row["known"], row["known_alarms"] = auroc(informed, normal, anomalies), flagged(informed, normal)
    kind = spare.label.mode()[0]
    if unseen := odd.text[odd.label != kind].tolist():
        one_kind = tadl.Detector().fit(train, anomalies=spare.text[spare.label == kind][:10])
        row["unseen_change"] = auroc(one_kind, normal, unseen) - auroc(ours, normal, unseen)

    dirty = train + spare.text[: len(train) // 19].tolist()
    soiled = tadl.Detector().fit(dirty)
    row["dirty_loss"] = row["tadl"] - auroc(soiled, normal, anomalies)
    row["dirty_loss_fast"] = row["fast"] - auroc(peer("fast", dirty), normal, anomalies)
    row["dirty_recall"], row["dirty_alarms"] = flagged(soiled, anomalies), flagged(soiled, normal)
    return {"task": task.name, "kind": task.kind, "set_aside": task.set_aside} | row


def error_ratios(rows):
    """tadl's mean error over that of the better preset."""

    def ratio(ours, prefix=""):
        return (100 - rows[ours].mean()) / (100 - max(rows[f"{prefix}fast"].mean(), rows[f"{prefix}balanced"].mean()))

    return {
        "tasks": len(rows),
        "normal texts alone": ratio("tadl"),
        "batch with 10%": ratio("batch10", "batch10_"),
        "ten known": ratio("known"),
        "loss with 5% dirty": rows.dirty_loss.mean() / rows.dirty_loss_fast.mean(),
    }


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    measured = []
    for task in TASKS:
        measured.append(measure(task))
        print(f"{task.name}: {measured[-1]['tadl']:.1f}", file=sys.stderr)
    results = pd.DataFrame(measured).set_index("task")
    if sys.argv[1:]:
        results.to_csv(sys.argv[1])
    print(pd.concat([results, results.mean(numeric_only=True).to_frame("mean").T]).to_markdown(floatfmt=".1f"))
    subsets = {
        "all": results,
        "without spam": results[results.kind != "spam"],
        "topic, intent and spam": results[results.kind.isin(["topic", "intent", "spam"])],
        "topic and intent": results[results.kind.isin(["topic", "intent"])],
        "set aside": results[results.set_aside],
    }
    print(pd.DataFrame({name: error_ratios(rows) for name, rows in subsets.items()}).T.to_markdown(floatfmt=".2f"))
