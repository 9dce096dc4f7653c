"""tadl's default: complementary views of a text, each standardised on normal texts that it left out.

Score: logaddexp(meaning + 0.2·wording, form - 1.75) + 0.7·softplus(known - 1.5).
Form and known count only in their tails: they are blind to most anomalies, and would otherwise add noise.
"""

import sys
from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.special import logsumexp

from tadl.batch import Batch, chunks, sample_rows
from tadl.component import Component, Context, Count, NonNegative, Share
from tadl.models import Model
from tadl.neighbours import Index
from tadl.statistics import mean_and_covariance, mean_and_scale
from tadl.surprise import Form, Surprise, Wording
from tadl.text import without_timestamps


class Likeness(Component):
    """How like some known anomaly a vector is, along the directions in which normal text varies least."""

    def fit(self, normal: np.ndarray, anomalies: np.ndarray) -> np.ndarray:
        """Returns the normal rows' scores, each as if the covariance had lacked it."""
        self.mean_, covariance = mean_and_covariance(normal, ddof=0)
        shrinkage = 3 * np.trace(covariance) / len(covariance) + 1e-12
        inverse = np.linalg.inv(covariance + shrinkage * np.eye(len(covariance)))
        directions = inverse @ (anomalies - self.mean_).T
        self.directions_ = directions / np.sqrt((directions * (covariance @ directions)).sum(0) + 1e-12)
        blocks = (normal[part] - self.mean_ for part in chunks(len(normal), 8192))
        leverage = np.concatenate([(1 + (block @ inverse * block).sum(1)) / len(normal) for block in blocks])
        return self.score(normal, 1 / (1 - leverage.clip(max=0.9)))

    def score(self, vectors: np.ndarray, gain: np.ndarray | None = None) -> np.ndarray:
        gain = np.ones(len(vectors)) if gain is None else gain
        parts = chunks(len(vectors), 8192)
        return np.concatenate(
            [logsumexp((vectors[p] - self.mean_) @ self.directions_ * gain[p, None], 1) for p in parts]
        )


class Fusion(Model):
    uses_anomalies: ClassVar[bool] = True

    k: Count
    wording: NonNegative
    form_margin: NonNegative
    known: NonNegative
    distrust: Share
    timestamps: bool

    @property
    def leaves_out(self) -> int:
        """Its fit scores them all. But a text has a say in which others are distrusted, which cannot be left out."""
        return 0 if self.distrust else sys.maxsize

    def prepare(self, text: str) -> str:
        return text if self.timestamps else without_timestamps(text)

    def fit(self, batch: Batch, context: Context) -> None:
        self.index_ = Index().fit(batch.vectors, batch.families, context.seed)
        self.surprises_: dict[str, Surprise] = {"wording": Wording(), "form": Form()} if batch.texts else {}
        neighbours = self.index_.search_own(np.arange(len(batch)), self.k)
        self.handicaps_ = np.zeros(len(batch), np.float32)
        self.likeness_: Likeness | None = None
        self.scales_: dict[str, list[float]] = {}
        self.left_out_: dict[str, np.ndarray] = {}
        self._standardise(self._fit_views(batch, neighbours, np.ones(len(batch), bool)))
        if self.distrust:
            # The oddest training texts may be anomalies: they count as farther away, and their words not at all.
            # Anomalies vouch for each other, so this looks past a text's nearest neighbours.
            wide = neighbours[0][:, self.k // 2 :].mean(1)
            suspicion = self.combine(self.left_out_ | {"meaning": (wide - wide.mean()) / (2 * wide.std() or 1)})
            excess = (suspicion - np.quantile(suspicion, 1 - self.distrust)).clip(0)
            self.handicaps_ = (excess * self.scales_["meaning"][1]).astype(np.float32)
            self._standardise(self._fit_views(batch, neighbours, excess == 0))
        if context.anomalies:
            self.likeness_ = Likeness()
            self._standardise({"known": self.likeness_.fit(batch.vectors, context.anomalies.vectors)})

    def score(self, batch: Batch) -> np.ndarray:
        return self.combine(self.views(batch))

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self.combine(self.left_out_)[rows]

    def views(self, batch: Batch) -> dict[str, np.ndarray]:
        views = {"meaning": self._meaning(*self.index_.search(batch.vectors, self.k))}
        views |= {name: surprise.score(batch.texts) for name, surprise in self.surprises_.items()}
        if self.likeness_:
            views["known"] = self.likeness_.score(batch.vectors)
        return {name: (view - self.scales_[name][0]) / self.scales_[name][1] for name, view in views.items()}

    def meaning_among(self, rows: np.ndarray, seed: int) -> Callable[[np.ndarray, np.ndarray | None], np.ndarray]:
        """The meaning view as only these training rows would give it: a function of vectors, and their families."""
        index = Index().fit(self.index_.vectors_[rows], self.index_.families_[rows], seed)

        def distance(vectors: np.ndarray, families: np.ndarray | None) -> np.ndarray:
            distances, found = index.search(vectors, self.k, without=families)
            return self._meaning(distances, rows[found])

        sample = sample_rows(len(rows), 2000, seed)
        mean, scale = mean_and_scale(distance(index.vectors_[sample], index.families_[sample])[:, None])
        return lambda vectors, families: (distance(vectors, families) - mean) / scale

    def combine(self, views: dict[str, np.ndarray]) -> np.ndarray:
        score = views["meaning"].astype(np.float64)
        if "wording" in views:
            score = np.logaddexp(score + self.wording * views["wording"], views["form"] - self.form_margin)
        if "known" in views:
            score += self.known * np.logaddexp(0, 2 * (views["known"] - 1.5)) / 2
        return score

    def _fit_views(
        self, batch: Batch, neighbours: tuple[np.ndarray, np.ndarray], trusted: np.ndarray
    ) -> dict[str, np.ndarray]:
        counted = {name: view.fit(batch.texts, batch.families, trusted) for name, view in self.surprises_.items()}
        return {"meaning": self._meaning(*neighbours), **counted}

    def _standardise(self, views: dict[str, np.ndarray]) -> None:
        for name, view in views.items():
            mean, scale = (statistic.item() for statistic in mean_and_scale(view[:, None]))
            self.scales_[name], self.left_out_[name] = [mean, scale], (view - mean) / scale

    def _meaning(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A mean of the distances in which the nearest count most: both rare and broad topics are served."""
        weights = np.arange(1, self.k + 1) ** -1.25
        return np.sort(distances + self.handicaps_[rows], 1) @ (weights / weights.sum())
