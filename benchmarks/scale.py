"""Time and memory as the rows grow, and what the neighbour search's cells cost in AUROC.

    python benchmarks/scale.py [files] [vectors] [cells]

No corpus here has a million texts, so large inputs join the halves of two real short texts.
"""

import logging
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import auroc, rows_of

import tadl
from tadl.messages import log

# Reports the high-water mark of this program alone, as ru_maxrss would start from its parent's.
PEAK = "\nprint(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1024)"


def spliced(rows, count, seed):
    """Texts that each start as one real text and end as another of its class."""
    random = np.random.default_rng(seed)
    classes = [[text.split() for text in texts] for _, texts in rows.groupby("label").text]
    for texts in (classes[number] for number in random.integers(len(classes), size=count)):
        first, second = (texts[row] for row in random.integers(len(texts), size=2))
        yield " ".join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :])


def short_texts():
    return pd.concat(map(rows_of, ["clinc150", "stackoverflow", "banking77"])).sample(frac=1, random_state=0)


def measure(script, folder):
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", script + PEAK], cwd=folder, text=True)
    return {"seconds": time.perf_counter() - started, "peak MB": int(printed.split()[-1])}


def files():
    """The command line with encoder=static. Scoring uses a run fitted on 10,000 rows."""
    rows, source = {}, short_texts()
    with tempfile.TemporaryDirectory() as folder:
        for count in (10_000, 100_000, 1_000_000):
            pd.DataFrame({"text": spliced(source, count, count)}).to_csv(Path(folder, f"{count}.csv"), index=False)
            commands = {
                "train": f"train encoder=static data={count}.csv out=run{count}",
                "score": f"score run=run10000 data={count}.csv",
            }
            for name, command in commands.items():
                rows[f"{name} {count:,}"] = measure(
                    f"from tadl.cli import main; assert not main({command.split()})", folder
                )
    return pd.DataFrame(rows).T.sort_index(key=lambda names: names.str[:5], kind="stable")


def vectors():
    """Fit on 300,000 static embeddings of 256 dimensions (293 MB), and score 4,000."""
    encoder = tadl.Detector("knn", "static").fit(short_texts().text[:100]).pipeline_.encoder_
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "rows.npy"), encoder.encode(list(spliced(short_texts(), 300_000, 0))))
        start = "import numpy as np, tadl.detector, tadl.training; rows = np.load('rows.npy')\n"
        rows = {"imports and the vectors": measure(start, folder)}
        for model in ("knn", "lof", "gmm", "iforest", "ocsvm", "ae", "lunar"):
            rows[model] = measure(
                f"{start}tadl.Detector('{model}', 'none').fit(rows).decision_function(rows[:4000])", folder
            )
    return pd.DataFrame(rows).T


def cells():
    """kNN's AUROC and scoring time on static embeddings, with a quarter of the classes anomalous."""
    source, rows = short_texts(), {}
    is_odd = source.label.isin(sorted(set(source.label))[::4])
    train, test = source[4000:][~is_odd[4000:].to_numpy()], source[:4000]
    normal, odd = test.text[~is_odd[:4000].to_numpy()], test.text[is_odd[:4000].to_numpy()]
    for count in (100_000, 300_000):
        texts = [*train.text, *spliced(train, count - len(train), 0)]
        for exact in (True, False):
            detector, started = (
                tadl.Detector(tadl.KNN(exact=exact), "static", calibration=0).fit(texts),
                time.perf_counter(),
            )
            area = auroc(detector.decision_function, normal, odd)
            rows[f"{count:,} rows, {'exact' if exact else 'cells'}"] = {
                "AUROC": area,
                "seconds": time.perf_counter() - started,
            }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for part in (files, vectors, cells):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"{part.__doc__}\n\n{part().to_markdown(floatfmt='.2f')}\n", flush=True)
