"""Why a text is odd, for any model: its nearest normal texts, and the words whose removal lowers its score.

Removing each word in turn and scoring again is occlusion (Zeiler & Fergus 2014; for text, Li et al. 2016).
"""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tadl.batch import Batch, Documents, first_rows, sample_rows
from tadl.calibration.reference import ReferenceSet
from tadl.calibration.scorer import Scorer
from tadl.compute import pooling
from tadl.messages import TadlError
from tadl.models.multiview import MultiView, Views
from tadl.pipeline import Pipeline
from tadl.text.checks import as_texts
from tadl.text.markup import locate
from tadl.text.passages import Span, cut
from tadl.text.words import WORD, words

MOST_WORDS = 60  # in the passage that is examined; each costs one more scoring of it
MOST_SEARCHED = 50_000  # normal passages, where they must be turned into bags of words for each call


@dataclass
class Explanation:
    """Why one text scores as it does.

    passage: the start and end in `text` of its oddest part, which is all of a short text but for its wrapping.
    words: how far that passage's score falls without each word, largest first.
    nearest: the most similar normal passages; none if the detector keeps no text.
    views: for the default model, each view that can raise a flag, in standard deviations of normal text.
    tokens: for DATE, each token's probability of having been replaced; for CVDD, its attention.
    view: the one of the views without which the score would fall most, as a flag's reason is chosen.
    excerpt: the passage as it was read, without any markup.
    """

    text: str
    score: float
    passage: Span
    words: list[tuple[str, float]]
    nearest: list[str]
    views: dict[str, float] = field(default_factory=dict)
    tokens: list[tuple[str, float]] = field(default_factory=list)
    view: str | None = None
    excerpt: str = ""


def explain(scorer: Scorer, given: Any, nearest: int) -> list[Explanation]:
    pipeline = scorer.pipeline
    if not pipeline.reads_text:
        raise TadlError("explain needs texts, and this detector reads vectors (encoder=none).")
    texts = as_texts(given)
    if not texts:
        return []
    documents = pipeline.prepare(texts)
    scores = scorer.inspect_and_score(documents)
    unwrapped = [*map(pipeline.preparer_.unwrap, texts)]
    spans = [(0, len(text)) if pipeline.is_log else _oddest_passage(scorer, text) for text in unwrapped]
    excerpts = [text[start:end] for text, (start, end) in zip(unwrapped, spans, strict=True)]
    passages = [_start_of(template) for template in documents] if pipeline.is_log else excerpts
    weights = _word_weights(scorer, passages)

    explanations = []
    with scorer.on_device():
        batch = pipeline.read(passages)
        batch = batch.take(first_rows(batch.documents))
        similar = _nearest(scorer.reference, batch, nearest)
        views, fired = _views(pipeline, documents)
        for row, text in enumerate(texts):
            tokens = pipeline.encoder_.tokens(batch.texts[row]) if batch.tokens else []
            explanations.append(
                Explanation(
                    text=text,
                    score=float(scores.values[row]),
                    passage=spans[row] if unwrapped[row] == text else locate(excerpts[row], text),
                    words=weights[row],
                    nearest=similar[row],
                    views={name: float(values[row]) for name, values in views.items()},
                    tokens=pipeline.model_.token_weights(batch.take(np.array([row])), tokens),
                    view=fired[row],
                    excerpt=excerpts[row],
                )
            )
    return explanations


def _views(pipeline: Pipeline, documents: Documents) -> tuple[Views, list[str | None]]:
    """Of each whole document, as it was scored: the views that can raise a flag, and the one that fired."""
    if not isinstance(model := pipeline.model_, MultiView):
        return {}, [None] * len(documents)
    passages = pipeline.read(documents)
    by_passage = model.views(passages)
    worst = pooling.worst_rows(model.combine(by_passage), passages.documents)
    causes = model.causes(by_passage)
    return {name: by_passage[name][worst] for name in causes}, [causes[at] for at in model.fired(by_passage)[worst]]


def _oddest_passage(scorer: Scorer, text: str) -> Span:
    offsets = [match.span() for match in WORD.finditer(text)]
    if len(offsets) <= MOST_WORDS:
        return 0, len(text)
    spans = cut(text, offsets, MOST_WORDS)
    return spans[scorer.score([text[start:end].strip() for start, end in spans], recall=False).values.argmax()]


def _start_of(template: str) -> str:
    """A template has no passages, as any part of it would be new. A stack trace says most at its start."""
    return " ".join(template.split(" ")[:MOST_WORDS])


def _word_weights(scorer: Scorer, passages: list[str]) -> list[list[tuple[str, float]]]:
    """They come from the detector's own scorer, and so are in the unit of its scores."""
    vocabularies = [list(dict.fromkeys(word.lower() for word in WORD.findall(passage))) for passage in passages]
    variants, normalise = [], scorer.pipeline.model_.normalise
    for passage, vocabulary in zip(passages, vocabularies, strict=True):
        read = set(words(normalise(passage)))  # without part of a reference, the model would read the rest
        variants += [passage, *(_without(passage, word) if normalise(word) in read else passage for word in vocabulary)]
    scores = iter(scorer.score(variants, recall=False).values.tolist())
    weights = []
    for vocabulary in vocabularies:
        whole = next(scores)
        falls = [(word, whole - next(scores)) for word in vocabulary]
        weights.append(sorted(falls, key=lambda pair: -pair[1]))
    return weights


def _without(passage: str, word: str) -> str:
    rest = WORD.sub(lambda match: "" if match[0].lower() == word else match[0], passage)
    return re.sub(" +", " ", rest).strip() or passage


def _nearest(reference: ReferenceSet, batch: Batch, count: int) -> list[list[str]]:
    """By the model's own vectors or, for a model without any, by shared words."""
    normal = reference.passages
    if not normal.texts or not count:
        return [[] for _ in range(len(batch))]
    if len(normal.vectors):
        _, rows = reference.index.search(batch.vectors, count)
    else:
        normal = normal.take(sample_rows(len(normal), MOST_SEARCHED, seed=0))
        rows = _nearest_by_tfidf(normal.texts, batch.texts, count)
    return [list(dict.fromkeys(normal.texts[row] for row in found)) for found in rows]


def _nearest_by_tfidf(bank: list[str], queries: list[str], count: int) -> np.ndarray:
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer  # slow to import

    hashing, weighting = HashingVectorizer(analyzer=words, alternate_sign=False), TfidfTransformer()
    bank_vectors = weighting.fit_transform(hashing.transform(bank))
    cosines = ((bank_vectors @ query.T).toarray()[:, 0] for query in weighting.transform(hashing.transform(queries)))
    return np.array([np.argsort(-each, kind="stable")[:count] for each in cosines])
