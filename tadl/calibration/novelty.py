"""A log's scores. A line of a known template is normal, and the model only ranks the new templates.

The threshold still comes from the training lines. Left out, a line is new if its template occurs once, so those lines
are the chance that a normal line is new (Good 1953). While they are fewer than the false-alarm rate, every new template
is flagged. Beyond that, only the oddest are.
"""

from dataclasses import replace

import numpy as np

from tadl.batch import Documents, Scores, positions_in, select
from tadl.calibration.census import Census
from tadl.component import Component
from tadl.lazy import special
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints
from tadl.text.templates import without_values

NEW_TEMPLATE, NEW_VALUE = "a new template", "a new value in a known template"
KNOWN = 0.0
LEAST_SPREAD = 1e-3
START_UP_LEVEL = 0.01  # of the binomial test for a log whose one-off lines crowd its first half


class Novelty(Component):
    """A known template scores 0, and a new one at least 1."""

    lowest_: float  # of the model's scores of the training templates
    spread_: float
    bonus_: float  # for a new value, which the model would take for nearly the known line

    def fit(self, model_scores: np.ndarray) -> "Novelty":
        self.lowest_ = float(model_scores.min())
        self.spread_ = max(float(model_scores.std()), LEAST_SPREAD * max(1, abs(self.lowest_)))
        self.bonus_ = float(self.oddness(model_scores).max())
        return self

    def of_new(self, templates: Documents, model_scores: np.ndarray) -> Scores:
        has_value = np.array(["\n" not in text and without_values(text) != text for text in templates], bool)
        scores = Scores.of(self.oddness(model_scores) + self.bonus_ * has_value, NEW_TEMPLATE)
        scores.reasons[has_value] = NEW_VALUE
        return scores

    def score(self, pipeline: Pipeline, templates: Documents, known_keys: np.ndarray) -> Scores:
        """A known template is encoded only to find its category."""
        is_new = positions_in(known_keys, fingerprints(templates)) < 0
        new, judged = np.flatnonzero(is_new), np.flatnonzero(is_new | bool(pipeline.categories_))
        by_model = Scores.missing(len(templates))
        by_model.put(judged, pipeline.score(select(templates, judged)))
        scores = Scores.of(np.full(len(templates), KNOWN))
        scores.put(new, self.of_new(select(templates, new), by_model.values[new]))
        return replace(scores, categories=by_model.categories)

    def oddness(self, model_scores: np.ndarray) -> np.ndarray:
        """A model of a handful of templates gives wild scores, of which only the order counts."""
        return 1 + np.log1p((model_scores - self.lowest_).clip(0) / self.spread_)


def telling_counts(census: Census, least_lines: int) -> np.ndarray:
    """How many lines of each entry tell what is to come: all, unless the log opens with a start-up's one-off lines."""
    later = census.entries[len(census.entries) // 2 :]
    later_counts = np.bincount(later[later >= 0], minlength=len(census.rows))
    is_once = ~census.is_sure
    has_start_up = special.bdtr(later_counts[is_once].sum(), is_once.sum(), 0.5) < START_UP_LEVEL
    return later_counts if has_start_up and later_counts.sum() >= least_lines else census.counts
