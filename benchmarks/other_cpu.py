"""Whether a bundle that is made here keeps its flags on another kind of CPU.

    python benchmarks/other_cpu.py <a command that starts Python on that CPU, such as under qemu>

That Python needs only the packages that scoring a bundle does.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tasks import draw, task_named

import tadl

SCORE = """
import json, platform, sys, tadl
scores = tadl.load(sys.argv[1]).decision_function(json.load(sys.stdin))
print(json.dumps([platform.machine(), scores.tolist()]))
"""


def compare(task, python):
    split = draw(task_named(task))
    detector = tadl.Detector().fit(split.train)
    here = detector.decision_function(split.normal)
    with tempfile.TemporaryDirectory() as folder:
        detector.export(Path(folder, "bundle"))
        printed = subprocess.check_output(
            [*python, "-c", SCORE, f"{folder}/bundle"], input=json.dumps(split.normal), text=True
        )
    machine, there = json.loads(printed)
    flags = np.stack([here, there]) > detector.threshold
    return {
        "machine": machine,
        "normal texts": len(here),
        "flagged here": flags[0].sum(),
        "flagged there": flags[1].sum(),
        "flags that differ": (flags[0] != flags[1]).sum(),
        "mean change, in standard deviations": (there - here).mean() / here.std(),
        "largest change": abs(there - here).max() / here.std(),
    }


if __name__ == "__main__":
    print(pd.DataFrame({task: compare(task, sys.argv[1:]) for task in ("CLINC150", "Banking77")}).to_markdown())
