"""The tasks of the accuracy benchmarks, drawn from the corpora under TADL_DATA_DIR."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from tadl.data.corpora import load_corpus
from tadl.settings.config import data_config

SHORT, LONG = (1500, 600, 200), (400, 250, 100)  # normal training texts, normal test texts, test anomalies
# The model groups, with their options.
GROUPS = {name: {} for name in ("fusion", "knn", "lof", "gmm", "iforest", "ocsvm", "ae", "lunar", "cvdd", "lsa")}
GROUPS["date"] = {"model.steps": 100}


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    corpus: str
    normal: list[str] | None = None  # None: two thirds of the classes, at random
    anomalous: list[str] | None = None  # None: all others
    sizes: tuple[int, int, int] = SHORT
    set_aside: bool = False  # never looked at while fusion was designed


TASKS = [
    Task("AG News business", "topic", "agnews", ["business"]),
    Task("AG News all but world", "topic", "agnews", ["business", "sports", "scitech"]),
    Task("20NG comp", "topic", "20newsgroups", ["comp"], sizes=LONG),
    Task("20NG sci", "topic", "20newsgroups", ["sci"], sizes=LONG),
    Task("Stack Overflow", "topic", "stackoverflow"),
    Task("Banking77", "intent", "banking77"),
    Task("MASSIVE en", "intent", "massive_en"),
    Task("MASSIVE it", "intent", "massive_it"),
    Task("SMS", "spam", "sms_spam", ["ham"]),
    Task("Financial PhraseBank", "sentiment", "financial_phrasebank", ["positive"], ["negative"]),
    Task("IMDb", "sentiment", "imdb", ["pos"], sizes=LONG),
    Task("Offensive tweets", "toxicity", "tweeteval_offensive", ["not-offensive"]),
    Task("HateCheck en", "toxicity", "hatecheck_en", ["non-hateful"]),
    Task("BBC", "topic", "nlp_adbench_bbc", ["normal"], sizes=LONG, set_aside=True),
    Task("10kGNAD de", "topic", "10kgnad", sizes=LONG, set_aside=True),
    Task("CLINC150", "intent", "clinc150", set_aside=True),
    Task("Enron mail", "spam", "email_spam", ["ham"], sizes=LONG, set_aside=True),
    Task("Yelp", "sentiment", "yelp", ["5"], ["1"], sizes=LONG, set_aside=True),
]


def rows_of(corpus: str) -> pd.DataFrame:
    """All of a corpus's distinct texts with their class names, shuffled."""
    loaded = load_corpus(data_config(corpus) | {"deduplicate": False})
    rows = pd.concat([loaded.train, loaded.test]).drop_duplicates("text").sample(frac=1, random_state=0)
    return rows.assign(label=np.array(loaded.classes)[rows.label]).reset_index(drop=True)


def draw(task: Task) -> tuple[list[str], list[str], pd.DataFrame, pd.DataFrame]:
    """Normal training texts, normal test texts, test anomalies, and spare anomalies."""
    rows = rows_of(task.corpus)
    classes = sorted(set(rows.label))
    normal_classes = task.normal or np.random.default_rng(0).permutation(classes)[: 2 * len(classes) // 3]
    normal = rows.text[rows.label.isin(normal_classes)].tolist()
    odd = rows[rows.label.isin(task.anomalous)] if task.anomalous else rows[~rows.label.isin(normal_classes)]
    train, test, anomalies = task.sizes
    train = min(train, len(normal) * 2 // 3)
    anomalies = min(anomalies, len(odd) - max(10, train // 19))
    return normal[:train], normal[train:][:test], odd[:anomalies], odd[anomalies:]


def auroc(detector, normal, anomalies) -> float:
    scores = detector.decision_function([*normal, *anomalies])
    return 100 * roc_auc_score(np.arange(len(scores)) >= len(normal), scores)


def flagged(detector, texts) -> float:
    return 100 * detector.predict(texts).mean()
