"""What the default detector is measured against. The embeddings are cached, so a rerun takes minutes."""

import contextlib
import io
from functools import cache

import numpy as np
from pyod.models.embedding import EmbeddingOD
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors

from tadl.component import Context, build
from tadl.storage.cache import cached_rows, in_use

ENCODERS = {"fast": "minilm", "balanced": "mpnet"}
INVERSE_PENALTY = 10  # scikit-learn's default of 1 underfits vectors of unit length


@cache
def _encoder(quality):
    encoder = build("encoder", ENCODERS[quality], truncate=True)
    encoder.fit([], Context())
    return encoder


def embed(texts, quality="fast"):
    def compute(missing):
        return _encoder(quality).encode(missing)

    with in_use():
        return np.stack(cached_rows(lambda: ("peer", quality), list(texts), np.float32, compute))


def pyod(quality, train):
    detector = EmbeddingOD.for_text(quality, encoder=lambda texts: embed(texts, quality), random_state=0)
    with contextlib.redirect_stdout(io.StringIO()):
        return detector.fit(train).decision_function


def nearest_neighbour(train):
    search = NearestNeighbors(n_neighbors=1).fit(embed(train))
    return lambda texts: search.kneighbors(embed(texts))[0][:, 0]


def _logistic(texts, labels):
    return LogisticRegression(C=INVERSE_PENALTY, class_weight="balanced", max_iter=300).fit(embed(texts), labels)


def logistic_on_categories(train, categories):
    """The maximum softmax probability (Hendrycks & Gimpel 2017)."""
    classifier = _logistic(train, categories)
    return lambda texts: -classifier.predict_proba(embed(texts)).max(1)


def logistic_on_anomalies(train, anomalies):
    classifier = _logistic([*train, *anomalies], [0] * len(train) + [1] * len(anomalies))
    return lambda texts: classifier.decision_function(embed(texts))
