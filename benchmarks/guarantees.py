"""What tadl promises beside accuracy and speed, measured on the corpora under TADL_DATA_DIR.

python benchmarks/guarantees.py [long_documents] [explanations] [precision] [views]
"""

import logging
import os
import sys
from contextlib import ExitStack, contextmanager
from itertools import product
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pandas as pd
from tasks import GROUPS, TASKS, auroc, draw, rows_of

import tadl
from tadl.compute.arithmetic import fastest
from tadl.encoders.transformer import Transformer
from tadl.messages import log
from tadl.models.fusion.views.form import Form
from tadl.models.fusion.views.wording import Wording
from tadl.text.words import WORD


def long_documents():
    """BBC articles, with a foreign paragraph of 80 words added to half of the fresh ones."""
    train, normal, odd, _ = draw(next(task for task in TASKS if task.name == "BBC"))
    detector, half = tadl.Detector().fit(train), len(normal) // 2
    sources = {
        "entertainment news": odd.text,
        "film review": rows_of("imdb").text,
        "German news": rows_of("10kgnad").text,
    }
    rows = {}
    for name, texts in sources.items():
        paragraphs = [" ".join(text.split()[:80]) for text in texts if len(text.split()) >= 80][:half]
        tampered = [f"{text}\n\n{paragraph}" for text, paragraph in zip(normal[half:], paragraphs, strict=False)]
        found = [
            each.passage[1] > len(text) + 20
            for each, text in zip(detector.explain(tampered[:20]), normal[half:], strict=False)
        ]
        rows[name] = {"AUROC": auroc(detector, normal[:half], tampered), "pointed to (%)": 100 * np.mean(found)}
    by_length = sorted(normal, key=len)
    rows["nothing: longer half against shorter"] = {"AUROC": auroc(detector, by_length[:half], by_length[half:])}
    return pd.DataFrame(rows).T


def explanations():
    """How far a score falls, in standard deviations of normal scores, without three of a text's words."""
    train, normal, odd, _ = draw(TASKS[0])
    random, rows = np.random.default_rng(0), {}
    for model in ("fusion", "knn", "cvdd", "date"):
        detector = tadl.Detector(model, **GROUPS[model]).fit(train)
        explained, spread = detector.explain(odd.text[:30]), detector.decision_function(normal).std()

        def fall(choose, detector=detector, explained=explained):
            chosen = [set(choose([word for word, _ in each.words])) for each in explained]
            shorter = [
                WORD.sub(lambda match, gone=gone: "" if match[0].lower() in gone else match[0], each.text)
                for each, gone in zip(explained, chosen, strict=True)
            ]
            return np.mean([each.score for each in explained] - detector.decision_function(shorter))

        rows[model] = {
            "top": fall(lambda words: words[:3]) / spread,
            "random": fall(lambda words: random.permutation(words)[:3]) / spread,
        }
    return pd.DataFrame(rows).T


def precision():
    """The default detector's AUROC in float32 and in this machine's fastest arithmetic."""
    rows = {}
    for task in [task for task in TASKS if task.name in ("AG News business", "Banking77", "CLINC150", "SMS")]:
        train, normal, odd, _ = draw(task)
        detectors = {name: tadl.Detector(**{"encoder.precision": name}) for name in ("float32", fastest())}
        rows[task.name] = {name: auroc(each.fit(train), normal, odd.text) for name, each in detectors.items()}
    return pd.DataFrame(rows).T


@contextmanager
def timing(classes, names):
    """Yields a list that gains the seconds of each call to these methods."""
    seconds = []

    def timed(method):
        def call(*arguments):
            start = perf_counter()
            result = method(*arguments)
            seconds.append(perf_counter() - start)
            return result

        return call

    with ExitStack() as patches:
        for cls, name in product(classes, names):
            patches.enter_context(patch.object(cls, name, timed(getattr(cls, name))))
        yield seconds


def views():
    """The time of fusion's wording and form views, as a share of the encoder's, over a fit and a scoring."""
    rows = {}
    for task in [task for task in TASKS if task.name in ("Banking77", "AG News business", "Yelp")]:
        train, normal, *_ = draw(task)
        tadl.Detector().fit(train[:30])  # loads the encoder
        with (
            patch.dict(os.environ, TADL_CACHE_GB="0"),
            timing([Transformer], ["encode"]) as encoding,
            timing([Wording, Form], ["fit", "score"]) as counting,
        ):
            tadl.Detector().fit(train).decision_function(normal)
        rows[task.name] = {"share": sum(counting) / sum(encoding)}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for measure in (long_documents, explanations, precision, views):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.2f')}\n", flush=True)
