"""The false-alarm promise, measured on the corpora under TADL_DATA_DIR. Figures are texts flagged (%), with 5% asked.

python benchmarks/false_alarms.py [tasks] [repeats] [logs] [modes] [leave_one_out]
"""

import logging
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import GROUPS, TASKS, draw, flagged, rows_of

import tadl
from tadl.messages import log

EVERY_MODEL = GROUPS | {"tonmf": {}, "pyod": {}}
EVERY_MODEL["prompt"] = {"model.normal": "a question to a bank", "model.source": "google/flan-t5-small"}


def summarised(rates):
    return f"{np.mean(rates):.1f} ± {pd.Series(rates).sem():.1f}"


def tasks():
    """Fresh normal texts of each task. The short corpora get every model, to save time."""
    rows = {}
    for task in TASKS:
        split = draw(task)
        train, normal = split.train, split.normal
        models = GROUPS if len(train) > 400 else {name: {} for name in ("fusion", "knn", "lof", "gmm", "ocsvm")}
        detectors = {name: tadl.Detector(name, **options).fit(train) for name, options in models.items()}
        detectors["fusion, 6 copies"] = tadl.Detector().fit(train * 6)
        rows[task.name] = {name: flagged(each, normal) for name, each in detectors.items()}
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.agg(["mean", "max"])])


def repetitive(ordinary, unusual, seed):
    """Independent draws from a random mix: new texts, and unusual ones that repeat whole, nearly, or with a number."""
    random = np.random.default_rng(seed)
    pool = random.choice(unusual, round(np.geomspace(5, 300, 8)[seed // 2 % 8]), replace=False)
    zipf = np.arange(1, len(pool) + 1) ** -random.uniform(0, 1)
    ranks, share = random.choice(len(pool), 1500, p=zipf / zipf.sum()), random.uniform(0.1, 0.3)
    words = ["please", "thanks", "now", "today", "again"]
    endings = [lambda: "", lambda: "", lambda: f" {random.choice(words)}", lambda: f" #{random.integers(10_000)}"]
    return [
        f"{pool[rank]}{endings[(rank + seed) % 4]()}" if random.random() < share else new
        for rank, new in zip(ranks, random.choice(ordinary, 1500, replace=False).tolist(), strict=True)
    ]


def repeats():
    """Banking77 among Zipf repeats from CLINC150: 500 training and 1,000 fresh texts, in 40 mixes. Every other
    training file is copied six times."""
    ordinary, unusual, rows = rows_of("banking77").text[:3000], rows_of("clinc150").text[:1000], {}
    mixes = [repetitive(ordinary, unusual, seed) for seed in range(40)]
    for name, options in EVERY_MODEL.items():
        rates = [
            flagged(tadl.Detector(name, seed=seed, **options).fit(texts[:500] * (1 + seed % 2 * 5)), texts[500:])
            for seed, texts in enumerate(mixes)
        ]
        rows[name] = {"flagged": summarised(rates)}
    return pd.DataFrame(rows).T


def logs():
    """Ten random halvings of each loghub corpus."""
    rows = {}
    for path in sorted(Path(os.environ["TADL_DATA_DIR"]).glob("loghub_*/all.parquet")):
        lines = pd.read_parquet(path).text.to_numpy()
        halves = [np.split(np.random.default_rng(seed).permutation(lines), 2) for seed in range(10)]
        rows[path.parent.name] = {
            name: summarised([flagged(tadl.Detector(name).fit(train), fresh) for train, fresh in halves])
            for name in ("fusion", "knn", "gmm")
        }
    return pd.DataFrame(rows).T


def modes():
    """The default detector on Banking77, over 40 fits. Twelve intents are anomalies, and a tenth of the batch."""
    rows, table = rows_of("banking77")[:4000], {}
    is_odd = rows.label.isin(rows.label.unique()[:12])
    for size in (100, 300, 1000):
        rates = []
        for seed in range(40):
            normal, odd = (part.sample(frac=1, random_state=seed) for part in (rows[~is_odd], rows[is_odd].text))
            train, batch, later = normal[:size], normal.text[size:][:900], normal.text[size + 900 :][:500]
            detector = tadl.Detector(seed=seed)
            fits = {"categories": {"categories": train.label}, "ten known": {"anomalies": odd[:10]}, "alone": {}}
            rate = {name: flagged(detector.fit(train.text, **extras), later) for name, extras in fits.items()}
            clean, mixed = detector.adapt(batch), detector.adapt([*batch, *odd[:100]])
            rate |= {"clean batch": flagged(clean, batch), "after it": flagged(clean, later)}
            rates.append(rate | {"mixed batch": flagged(mixed, batch), "after that": flagged(mixed, later)})
        table[size] = pd.DataFrame(rates).agg(summarised)
    return pd.DataFrame(table).T


def leave_one_out():
    """The gap to a real refit, in standard deviations of normal scores, for 100 of 300 Stack Overflow titles."""
    texts, rows = rows_of("stackoverflow").text.tolist(), {}
    for name, model, known in (("knn", "knn", None), ("fusion", "fusion", None), ("ten known", "fusion", texts[-10:])):
        detector = tadl.Detector(model).fit(texts[:300], anomalies=known)
        pipeline, normal = detector.pipeline_, detector.reference_.passages
        left_out, refitted = pipeline.model_.score_left_out(normal, np.arange(len(normal))), []
        for row in range(100):
            rest = normal.take(np.flatnonzero(normal.groups != normal.groups[row])).texts
            refitted.append(tadl.Detector(model).fit(rest, anomalies=known).decision_function([normal.texts[row]])[0])
        gaps = np.abs(refitted - left_out[:100]) / left_out.std()
        rows[name] = {"mean": f"{gaps.mean():.1e}", "largest": f"{gaps.max():.1e}"}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    warnings.simplefilter("ignore")
    for measure in (tasks, repeats, logs, modes, leave_one_out):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.3g')}\n", flush=True)
