"""The tasks of the accuracy benchmarks, drawn from the corpora under TADL_DATA_DIR."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tadl.data.corpora import load_corpus
from tadl.settings.config import data_config

SHORT, LONG = (1500, 600, 200), (400, 250, 100)  # normal training texts, normal test texts, test anomalies
SPLITS = 3
# The model groups, with their options.
GROUPS = {name: {} for name in ("fusion", "knn", "lof", "gmm", "iforest", "ocsvm", "ae", "lunar", "cvdd", "lsa")}
GROUPS["date"] = {"model.steps": 100}


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    corpus: str
    normal: tuple[str, ...] | None = None  # None: all that are not anomalous or, with neither, a random two thirds
    anomalous: tuple[str, ...] | None = None  # None: all others
    sizes: tuple[int, int, int] = SHORT
    set_aside: bool = False  # chose nothing in the design of fusion


TASKS = [
    Task("AG News business", "topic", "agnews", ("business",)),
    Task("AG News all but world", "topic", "agnews", anomalous=("world",)),
    Task("20NG comp", "topic", "20newsgroups", ("comp",), sizes=LONG),
    Task("20NG sci", "topic", "20newsgroups", ("sci",), sizes=LONG),
    Task("Stack Overflow", "topic", "stackoverflow"),
    Task("BBC", "topic", "nlp_adbench_bbc", ("normal",), sizes=LONG),
    Task("10kGNAD de", "topic", "10kgnad", sizes=LONG, set_aside=True),
    Task("R8", "topic", "r8", ("earn", "acq"), sizes=LONG, set_aside=True),
    Task("Banking77", "intent", "banking77"),
    Task("MASSIVE en", "intent", "massive_en"),
    Task("MASSIVE it", "intent", "massive_it"),
    Task("MASSIVE hi", "intent", "massive_hi"),
    Task("SNIPS", "intent", "snips"),
    Task("TREC", "intent", "trec", set_aside=True),
    Task("CLINC150", "intent", "clinc150", set_aside=True),
    Task("CLINC150 out of scope", "intent", "clinc150", anomalous=("oos",), set_aside=True),
    Task("SMS", "spam", "sms_spam", ("ham",)),
    Task("Enron mail", "spam", "email_spam", ("ham",), sizes=LONG, set_aside=True),
    Task("BGL", "log", "loghub_bgl", ("normal",), set_aside=True),
    Task("Financial PhraseBank", "tone", "financial_phrasebank", ("positive",), ("negative",)),
    Task("IMDb", "tone", "imdb", ("pos",), sizes=LONG),
    Task("Yelp", "tone", "yelp", ("5",), ("1",), sizes=LONG, set_aside=True),
    Task("Offensive tweets", "tone", "tweeteval_offensive", ("not-offensive",)),
    Task("HateCheck en", "tone", "hatecheck_en", ("non-hateful",)),
]


@dataclass
class Split:
    train: list[str]
    categories: list[str]  # the class of each training text
    normal: list[str]  # fresh, for the test
    odd: pd.DataFrame  # the test's anomalies, as text and label
    spare: pd.DataFrame  # further anomalies, to give as known or to hide in the training texts


def task_named(name: str) -> Task:
    return next(task for task in TASKS if task.name == name)


@cache
def rows_of(corpus: str) -> pd.DataFrame:
    """All of a corpus's distinct texts with their class names, shuffled."""
    loaded = load_corpus(data_config(corpus) | {"deduplicate": False})
    rows = pd.concat([loaded.train, loaded.test]).drop_duplicates("text").sample(frac=1, random_state=0)
    return rows.assign(label=np.array(loaded.classes)[rows.label]).reset_index(drop=True)


def draw(task: Task, seed: int = 0) -> Split:
    """The splits of a task deal the first rows of its corpus out anew, so that few texts need encoding."""
    rows, (train, test, anomalies) = rows_of(task.corpus), task.sizes
    classes = sorted(set(rows.label) - set(task.anomalous or ()))
    if not task.normal and not task.anomalous:
        classes = np.random.default_rng(seed).permutation(classes)[: 2 * len(classes) // 3]
    is_normal = rows.label.isin(task.normal or classes)
    is_odd = rows.label.isin(task.anomalous) if task.anomalous else ~is_normal

    normal = rows[is_normal][: train + test].sample(frac=1, random_state=seed)
    train = min(train, is_normal.sum() * 2 // 3)
    spare = max(10, train // 19)
    odd = rows[is_odd][: anomalies + 2 * spare].sample(frac=1, random_state=seed)
    anomalies = min(anomalies, len(odd) - spare)
    texts = normal.text.tolist()
    return Split(texts[:train], normal.label[:train].tolist(), texts[train:][:test], odd[:anomalies], odd[anomalies:])


def auroc(score, normal, anomalies) -> float:
    scores = score([*normal, *anomalies])
    return 100 * roc_auc_score(np.arange(len(scores)) >= len(normal), scores)


def flagged(detector, texts) -> float:
    return 100 * detector.predict(texts).mean()
