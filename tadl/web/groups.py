"""Groups of flagged texts that resemble each other, named by the words that they share."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

from tadl.calibration.scorer import Scorer
from tadl.explanation import Explanation
from tadl.text.words import words

MOST_GROUPS, NAME_WORDS = 10, 3
SAME_TOPIC = 0.65  # the largest mean cosine distance inside a group


class Group(NamedTuple):
    rows: list[int]
    words: list[str]


def similar_flags(scorer: Scorer, flagged: dict[int, Explanation]) -> list[Group]:
    """By average-linkage clustering of their oddest passages, largest first."""
    rows, explanations = list(flagged), list(flagged.values())
    passages = scorer.pipeline.prepare([each.text[slice(*each.passage)] for each in explanations]) if flagged else []
    if len(passages) < 2 or not any(map(words, passages)):
        return []
    bags = TfidfVectorizer(analyzer=words)
    tfidf = bags.fit_transform(passages).toarray()
    vocabulary = bags.get_feature_names_out()
    with scorer.on_device():
        encoded = scorer.pipeline.read(passages).vectors
    vectors = encoded if len(encoded) == len(passages) else tfidf
    # The extra column gives a direction to a row of zeros, for which a cosine is not defined.
    vectors = np.column_stack([vectors, np.full(len(vectors), 1e-9)])
    clustering = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=SAME_TOPIC)
    labels = clustering.fit_predict(vectors)

    groups = []
    for label in np.argsort(-np.bincount(labels), kind="stable")[:MOST_GROUPS]:
        members = np.flatnonzero(labels == label)
        if len(members) > 1:
            blame = _blame([explanations[member] for member in members])
            telling = tfidf[members].sum(0) * [blame[word] for word in vocabulary]
            name = vocabulary[np.argsort(-telling)[:NAME_WORDS]].tolist()
            groups.append(Group([rows[member] for member in members], name))
    return groups


def _blame(explanations: list[Explanation]) -> Counter[str]:
    """How much each word raises these texts' scores."""
    blame = Counter[str]()
    for explanation in explanations:
        blame.update({word: weight for word, weight in explanation.words if weight > 0})
    return blame
