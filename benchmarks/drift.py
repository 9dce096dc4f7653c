"""The drift test beside an MMD test and a domain classifier, on the same vectors and batches.

python benchmarks/drift.py [growing, or a new topic's share, such as 0.04; 0 gives unchanged batches]
"""

import logging
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import peers
from accuracy import MAIN_KINDS
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from tasks import LONG, TASKS, draw, rows_of

import tadl
from tadl.messages import log
from tadl.storage import cache

LEVEL, BATCH, PERMUTATIONS = 0.05, 300, 199
SIZES = {False: (700, 2000, 200), True: (400, 500, 100)}  # short and long: the reference, later texts, anomalies
SEEDS, DRAWS = (3, 4, 5), 10  # of the references, other than those that the test was designed on; batches for each
TOPICS, TOPIC_TEXTS = 5, 60
THEN, NOW = 0.02, 0.1  # the shares of a growing topic


def mmd(reference, batch, random):
    """Gretton et al. (2012), with a Gaussian kernel as wide as the median distance, and a permutation test."""
    squares = euclidean_distances(peers.embed([*reference, *batch]), squared=True)
    kernel = np.exp(-squares / np.median(squares))
    np.fill_diagonal(kernel, 0)
    signs = np.repeat([-1 / len(reference), 1 / len(batch)], [len(reference), len(batch)]).astype(np.float32)
    deals = np.column_stack([signs, *(random.permutation(signs) for _ in range(PERMUTATIONS))])
    statistics = (kernel @ deals * deals).sum(0)
    return np.mean(statistics >= statistics[0])


def domain_classifier(reference, batch, random):
    """Lopez-Paz & Oquab (2017): half of the texts teach it the two sides, and a rank test judges it on the others."""
    vectors, is_new = peers.embed([*reference, *batch]), np.arange(len(reference) + len(batch)) >= len(reference)
    taught = random.permutation(len(is_new)) % 2 == 0
    classifier = LogisticRegression(C=peers.INVERSE_PENALTY, class_weight="balanced").fit(
        vectors[taught], is_new[taught]
    )
    margins, sides = classifier.decision_function(vectors[~taught]), is_new[~taught]
    return mannwhitneyu(margins[sides], margins[~sides], alternative="greater").pvalue


def splits():
    """Each with the texts of a few classes that its reference lacks."""
    for task in (task for task in TASKS if task.kind in MAIN_KINDS):
        rows = rows_of(task.corpus)
        for seed in SEEDS:
            split = draw(replace(task, sizes=SIZES[task.sizes == LONG]), seed)
            classes = [rows.text[rows.label == label][:TOPIC_TEXTS].tolist() for label in split.odd.label.unique()]
            topics = [texts for texts in classes if len(texts) == TOPIC_TEXTS][:TOPICS]
            if len(split.normal) >= BATCH:
                yield task, split, topics, np.random.default_rng(seed)


def mixed(normal, topic, share, random):
    count = round(share * BATCH)
    sides = (normal, BATCH - count), (topic, count)
    return [texts[row] for texts, size in sides for row in random.choice(len(texts), size, replace=False)]


def is_named(drift, topic, changes):
    """Whether most examples of one of the topics are of that class."""
    starts = {" ".join(text.split())[:40] for text in topic}
    named = (each for each in drift.topics if each.change in changes)
    return any(np.mean([example[:40] in starts for example in each.examples]) > 0.5 for each in named)


def alarms(share):
    for task, split, topics, random in splits():
        detector = tadl.Detector().fit(split.train)
        for number in range(DRAWS):
            batch = mixed(split.normal, topics[number % len(topics)], share, random)
            row = {"tadl": detector.drift(batch).drifted}
            row |= {test.__name__: test(split.train, batch, random) <= LEVEL for test in (mmd, domain_classifier)}
            yield {"task": task.name} | row


def growing():
    for task, split, topics, random in splits():
        for topic in topics[:2]:
            known = round(THEN * len(split.train))
            detector = tadl.Detector(prepare=False).fit(split.train[known:] + topic[:known])
            for _ in range(2):
                drift = detector.drift(mixed(split.normal, topic[known:], NOW, random))
                row = {"drifted": drift.drifted, "named": is_named(drift, topic, ("new", "growing"))}
                row |= {"as growing": is_named(drift, topic, ("growing",))}
                yield {"task": task.name} | row


if __name__ == "__main__":
    log.setLevel(logging.WARNING)
    for name in sys.argv[1:] or ["0", "0.04", "0.08", "growing"]:
        with cache.in_use():
            results = pd.DataFrame(growing() if name == "growing" else alarms(float(name)))
        by_task = results.groupby("task", sort=False).mean()
        by_task.loc[f"mean, of {len(results)} batches"] = results.drop(columns="task").mean()
        print(name, (100 * by_task).to_markdown(floatfmt=".1f"), sep="\n", flush=True)
