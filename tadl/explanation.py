"""Why a text is odd, for any model: the words whose removal lowers its score, and its nearest normal texts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from tadl import windows
from tadl.batch import Batch, Documents, sample_rows
from tadl.neighbours import Index
from tadl.pipeline import Pipeline
from tadl.text import WORD, words

MOST_WORDS = 60  # in the passage that is examined; each costs one more scoring of it
Scorer = Callable[[Documents], np.ndarray]


@dataclass
class Explanation:
    text: str
    score: float
    passage: windows.Span  # the oddest part, which is all of a short text
    words: list[tuple[str, float]]  # how far the passage's score falls without each word, largest first
    nearest: list[str]  # normal passages; none if the detector keeps no text
    views: dict[str, float] = field(default_factory=dict)  # fusion: each view, in standard deviations of normal text
    tokens: list[tuple[str, float]] = field(default_factory=list)  # DATE: P(replaced); CVDD: attention

    @property
    def view(self) -> str | None:
        """The view that fired most."""
        return max(self.views, key=self.views.__getitem__, default=None)


def explain(pipeline: Pipeline, texts: list[str], score: Scorer, nearest: int) -> list[Explanation]:
    """`score` is the detector's own scorer, so that the words' weights are in the unit of the score."""
    scores = score(pipeline.accept(texts))
    spans = [_oddest_passage(pipeline, score, text) for text in texts]
    passages = [pipeline.model_.prepare(text[slice(*span)]) for text, span in zip(texts, spans, strict=True)]
    batch = pipeline.read(passages)
    batch = batch.take(np.unique(batch.documents, return_index=True)[1])
    views, weights = pipeline.model_.views(batch), _word_weights(score, passages)
    similar = _nearest(pipeline.normal, batch, nearest)
    explanations = []
    for row, text in enumerate(texts):
        tokens = pipeline.encoder_.tokens(batch.texts[row]) if batch.tokens else []
        own = pipeline.model_.token_weights(batch.take(np.array([row])), tokens)
        parts = {name: float(view[row]) for name, view in views.items()}
        explanations.append(Explanation(text, float(scores[row]), spans[row], weights[row], similar[row], parts, own))
    return explanations


def _oddest_passage(pipeline: Pipeline, score: Scorer, text: str) -> windows.Span:
    offsets = [match.span() for match in WORD.finditer(text)]
    if len(offsets) <= MOST_WORDS:
        return 0, len(text)
    spans = windows.cut(text, offsets, MOST_WORDS)
    return spans[score([pipeline.model_.prepare(text[start:end]) for start, end in spans]).argmax()]


def _word_weights(score: Scorer, passages: list[str]) -> list[list[tuple[str, float]]]:
    distinct = [list(dict.fromkeys(word.lower() for word in WORD.findall(passage))) for passage in passages]
    variants = [
        variant
        for passage, found in zip(passages, distinct, strict=True)
        for variant in [passage, *(_without(passage, word) for word in found)]
    ]
    scores = iter(score(variants).tolist())
    weights = []
    for found in distinct:
        whole = next(scores)
        weights.append(sorted(((word, whole - next(scores)) for word in found), key=lambda pair: -pair[1]))
    return weights


def _without(passage: str, word: str) -> str:
    rest = WORD.sub(lambda match: "" if match[0].lower() == word else match[0], passage)
    return re.sub(" +", " ", rest).strip() or passage


def _nearest(normal: Batch, batch: Batch, count: int) -> list[list[str]]:
    """By the model's own vectors or, for a model without any, by shared words."""
    if not normal.texts or not count:
        return [[] for _ in range(len(batch))]
    if len(normal.vectors):
        rows = Index(exact_rows=None).fit(normal.vectors).search(batch.vectors, count)[1]
    else:
        normal = normal.take(sample_rows(len(normal), 50_000, seed=0))
        hashed, weighting = HashingVectorizer(analyzer=words, alternate_sign=False), TfidfTransformer()
        bank = weighting.fit_transform(hashed.transform(normal.texts))
        queries = weighting.transform(hashed.transform(batch.texts))
        rows = np.array([np.argsort(-(bank @ query.T).toarray()[:, 0], kind="stable")[:count] for query in queries])
    return [[normal.texts[row] for row in dict.fromkeys(found)] for found in rows]
