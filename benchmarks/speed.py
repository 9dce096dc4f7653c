"""Each feature beside its fastest peer: seconds, peak memory and AUROC.

    python benchmarks/speed.py [part of a case's name ...]

Each side of a case runs in a process of its own, one at a time, with an empty tadl cache. Imports and model
downloads are not timed, except in the command-line cases, which time the whole process.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import workloads
from huggingface_hub.constants import HF_HOME
from sklearn.metrics import roc_auc_score

# name: the input, and for each side a function of workloads.py with its arguments. tadl comes first.
CASES = {}
for text in ("short", "medium", "long"):
    CASES[f"encode {text}"] = (f"{text}_small", {"tadl": ["encode"], "sentence-transformers": ["peer_encode"]})
for text in ("short_small", "long_small"):
    CASES[f"balanced {text}"] = (text, {"tadl": ["detect"], "PyOD balanced": ["peer_detect", "balanced"]})
for text in ("short_small", "short_large", "medium_large", "long_small"):
    sides = {"tadl": ["detect"], "PyOD fast": ["peer_detect", "fast"]}
    static = {"tadl static": ["detect", "static"], "tadl static knn": ["detect", "static", "knn"]}
    CASES[f"default {text}"] = (text, sides | (static if "large" in text else {}))
for text in ("short_small", "short_usual", "medium_small"):
    CASES[f"one text {text}"] = (text, {"tadl": ["one_text"], "PyOD fast": ["peer_one_text"]})
for model in ("knn", "lof", "ae", "ocsvm", "lunar"):
    for size in ("small", "large"):
        CASES[f"{model} {size}"] = (f"vectors_{size}", {"tadl": ["vectors", model], "PyOD": ["peer_vectors", model]})
CASES["date"] = ("business", {"tadl": ["date"], "PyTextAD": ["peer_date"]})
CASES["whole training"] = ("misc", {"tadl": ["date"], "PyTextAD": ["peer_whole_date"]})
CASES["cvdd"] = ("tokens", {"tadl": ["cvdd"], "PyTextAD": ["peer_cvdd"]})
for text in ("short_usual", "short_large"):
    CASES[f"command line {text}"] = (text, {"tadl": ["commands"], "PyOD fast": ["peer_commands"]})
CASES["command line 20 texts"] = ("twenty", {"tadl": ["commands", "score"], "PyOD fast": ["peer_commands", "score"]})


def run_side(path, function, *arguments):
    """In the child process. A workload returns its scores and seconds, and may add a remark and a peak."""
    train, test, labels = pickle.loads(Path(path).read_bytes())
    scores, seconds, *more = getattr(workloads, function)(train, test, *arguments)
    # The high-water mark of this program alone: ru_maxrss would start from its parent's.
    own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    remark, peak = [*more, *["", own][len(more) :]]
    print(
        json.dumps(
            {"seconds": seconds, "peak MB": peak, "AUROC": 100 * roc_auc_score(labels, scores), "remark": remark}
        )
    )


def run_case(name):
    source, sides = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input").write_bytes(pickle.dumps(workloads.load(source)))
        rows = []
        for number, (side, call) in enumerate(sides.items()):
            cold = os.environ | {"XDG_CACHE_HOME": f"{folder}/cache{number}", "HF_HOME": HF_HOME}
            command = [sys.executable, __file__, "--side", f"{folder}/input", *call]
            done = subprocess.run(command, env=cold, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise SystemExit(done.stderr)
            rows.append({"case": name, "side": side} | json.loads(done.stdout.splitlines()[-1]))
    return [row | {"peer's time over this": rows[1]["seconds"] / row["seconds"]} for row in rows]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        run_side(*sys.argv[2:])
    else:
        measured = []
        for case in CASES:
            if any(part in case for part in sys.argv[1:] or [""]):
                measured += run_case(case)
                print(*measured[-len(CASES[case][1]) :], sep="\n", file=sys.stderr, flush=True)
        print(pd.DataFrame(measured).to_markdown(index=False, floatfmt=".4g"))
