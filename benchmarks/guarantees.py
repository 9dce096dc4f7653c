"""What tadl promises beside accuracy and speed, measured on the corpora under TADL_DATA_DIR.

python benchmarks/guarantees.py [long_documents] [variation] [bbc] [explanations] [precision] [views]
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
from sklearn.metrics import roc_auc_score
from tasks import GROUPS, SPLITS, TASKS, auroc, draw, flagged, rows_of, task_named

import tadl
from tadl.data.splits import load_split
from tadl.encoders.transformer import Transformer
from tadl.messages import log
from tadl.models.fusion import Fusion
from tadl.settings.config import data_config
from tadl.storage import cache
from tadl.text.words import WORD


def long_documents():
    """BBC articles, with a foreign paragraph of 80 words added to half of the fresh ones."""
    split = draw(task_named("BBC"))
    normal, odd = split.normal, split.odd
    detector, half = tadl.Detector().fit(split.train), len(normal) // 2
    score = detector.decision_function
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
        rows[name] = {"AUROC": auroc(score, normal[:half], tampered), "pointed to (%)": 100 * np.mean(found)}
    by_length = sorted(normal, key=len)
    rows["nothing: longer half against shorter"] = {"AUROC": auroc(score, by_length[:half], by_length[half:])}
    return pd.DataFrame(rows).T


def variation():
    """Fresh normal texts flagged (%), with 5% asked, as people vary them."""
    split = draw(task_named("Banking77"))
    detector = tadl.Detector().fit(split.train)
    forms = {
        "as they are": str,
        "in capitals": str.upper,
        "as a phone types them": lambda text: f"{text.rstrip('.?!').capitalize()}?".replace("'", "’"),
        "with an id": "{} TXN-88213-QZ".format,
        "with a reference": "{}, ref TXN-88213-QZ".format,
    }
    rows = {f"Banking77, {name}": flagged(detector, [*map(form, split.normal)]) for name, form in forms.items()}

    reviews = rows_of("yelp").text
    bands = pd.cut(reviews.str.split().str.len(), [0, 10, 25, 50, 100, 200, np.inf])
    for encoder in ("minilm", "static"):
        detector = tadl.Detector(encoder=encoder).fit(reviews[:1000])
        for band, texts in reviews[1000:].groupby(bands, observed=True):
            rows[f"Yelp, {encoder}, {band} words"] = flagged(detector, texts[:300])

    english, french = (rows_of(f"massive_{language}").text.tolist() for language in ("en", "fr"))
    detector = tadl.Detector().fit(english[:1350] + french[3000:3150])  # the two are translations of each other
    for name, texts in {"English": english, "French": french}.items():
        rows[f"Nine parts English to one of French: {name}"] = flagged(detector, texts[1500:2500])
    return pd.Series(rows, name="flagged").to_frame()


def bbc():
    """NLP-ADBench's own BBC split."""
    job = {"data": data_config("nlp_adbench_bbc"), "normal_class": None, "seed": 0, "contamination": 0, "validation": 0}
    split, rows = load_split(job, None), {}
    for name, options in {"whole": {}, "only the start": {"encoder.truncate": True}}.items():
        scores = tadl.Detector(**options).fit(split.train).decision_function(split.test.texts)
        rows[name] = {"AUROC": 100 * roc_auc_score(split.test.anomalous, scores)}
    return pd.DataFrame(rows).T


def explanations():
    """How far a score falls, in standard deviations of normal scores, without three of a text's words."""
    split, random, rows = draw(TASKS[0]), np.random.default_rng(0), {}
    for model in ("fusion", "knn", "cvdd", "date"):
        detector = tadl.Detector(model, **GROUPS[model]).fit(split.train)
        explained, spread = detector.explain(split.odd.text[:30]), detector.decision_function(split.normal).std()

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
    """The default detector's AUROC in float32 and in int8, over the splits of the topic, intent and spam tasks."""
    rows = []
    for task, seed in product([task for task in TASKS if task.kind in ("topic", "intent", "spam")], range(SPLITS)):
        split, row = draw(task, seed), {"task": task.name}
        for name in ("float32", "int8"):
            with cache.in_use():
                detector = tadl.Detector(**{"encoder.precision": name}).fit(split.train)
                row[name] = auroc(detector.decision_function, split.normal, split.odd.text)
        rows.append(row)
    means = pd.DataFrame(rows).groupby("task", sort=False).mean()
    means.loc["mean"] = means.mean()
    return means.assign(change=means.int8 - means.float32)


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
    """The time of fusion's views, as a share of the encoder's, over a fit and a scoring."""
    rows = {}
    for task in map(task_named, ("Banking77", "AG News business", "Yelp")):
        split = draw(task)
        tadl.Detector().fit(split.train[:30])  # loads the encoder
        with (
            patch.dict(os.environ, TADL_CACHE_GB="0"),
            timing([Transformer], ["encode_with_middle"]) as encoding,
            timing([Fusion], ["fit", "views"]) as viewing,
        ):
            tadl.Detector().fit(split.train).decision_function(split.normal)
        rows[task.name] = {"share": sum(viewing) / sum(encoding)}
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for measure in (long_documents, variation, bbc, explanations, precision, views):
        if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
            print(f"{measure.__doc__}\n\n{measure().to_markdown(floatfmt='.2f')}\n", flush=True)
