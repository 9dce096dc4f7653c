"""Learning from the batch to be screened, whose anomalies often resemble each other.

Each text's target is how suspect it is: positive in the batch, and negative among the normal texts. The learner then
raises the regions where the batch has more suspects than normal text has, and lowers the others. Its predictions
sharpen the suspicions, for a few rounds.

A normal text that sets the threshold must be treated just as one of the batch is. So, as in AdaDetect (Marandon et al.
2024), a fold of the normal texts changes sides, and the suspicions come from a model that was fitted without that fold:
in the full model, a text makes its own neighbours look normal. The learner has an output for each such fold.
"""

import numpy as np

from tadl.batch import Batch, sample_rows
from tadl.calibration.evidence import Evidence
from tadl.component import Component, Context
from tadl.compute.neighbours import Index
from tadl.compute.statistics import mean_and_scale, standardised
from tadl.lazy import special
from tadl.models import Model
from tadl.models.learner import Learner, Lesson, sample_both

KERNEL = {"trend": 0.3, "penalty": 1.5}
ROUNDS = 3
# A text is as likely as not to be suspect at 1.4 standard deviations, and e² times likelier for each one more.
SUSPECT_FROM, SUSPICION_SLOPE = 1.4, 2
FULL_GAIN = 9  # standard deviations of the score, for a prediction of 1
NO_EVIDENCE, FULL_EVIDENCE = 0.5, 3  # z-scores, between which the gain rises from nothing
TWIN_SHARE = 0.3  # of the usual distance to the nearest normal text
SPACING_SAMPLE = 500  # texts, which settle that distance
WIDEST_RATIO = 2  # of a normal text's target, where the batch is far the larger. Beyond it, all targets shrink


class Contrast(Component):
    """Gives each text a boost, in the unit of the first stage's score."""

    learner_: Learner
    gain_: float

    def fit(self, model: Model, normal: Evidence, folds: np.ndarray, batch: Evidence, seed: int) -> list[np.ndarray]:
        """Returns the leave-one-out boosts of the normal texts and of the batch. A text in no fold has the fold -1."""
        both, count = Batch.join([normal.batch, batch.batch]), len(folds)
        sample = sample_both(normal.batch.groups, batch.batch.groups, seed)
        sample = np.setdiff1d(sample, _twins(both, count, sample[sample >= count], seed))
        is_normal = sample < count
        fold_of_row = np.append(folds, np.full(len(batch.batch), -1))
        has_moved = fold_of_row[:, None] == np.arange(folds.max() + 1)
        in_batch = ~is_normal[:, None] | has_moved[sample]
        scores = np.column_stack(
            [_blind_scores(model, both, np.flatnonzero(~moved[:count]), sample, seed) for moved in has_moved.T]
        )

        def teach(lesson: Lesson) -> np.ndarray:
            signs = _signs(in_batch)
            targets = signs * _suspicion(scores, is_normal)
            gain = FULL_GAIN * np.interp(_evidence(lesson, targets), [NO_EVIDENCE, FULL_EVIDENCE], [0, 1])
            self.gain_ = float(gain * normal.scores.values.std())
            for _ in range(ROUNDS - 1):
                targets = signs * _suspicion(scores + gain * lesson.left_out(targets), is_normal)
            return targets

        self.learner_ = Learner(**KERNEL)
        predictions = np.concatenate([*self.learner_.fit(both, sample, teach)])
        return [self.gain_ * predictions[np.arange(count), folds], self.gain_ * predictions[count:].mean(1)]

    def boosts(self, fresh: Evidence) -> np.ndarray:
        blocks = self.learner_.predict(fresh.batch)
        return self.gain_ * np.concatenate([block.mean(1) for block in blocks])


def _twins(both: Batch, count: int, rows: np.ndarray, seed: int) -> np.ndarray:
    """Those of the batch's rows that copy one of the `count` normal texts, and would make it suspect in its fold."""
    index = Index().fit(both.vectors[:count], both.groups[:count], seed)
    usual = index.search_own(sample_rows(count, SPACING_SAMPLE, seed), 1)[0].mean()
    return rows[index.search(both.vectors[rows], 1)[0][:, 0] <= TWIN_SHARE * usual]


def _blind_scores(model: Model, both: Batch, seen: np.ndarray, sample: np.ndarray, seed: int) -> np.ndarray:
    """The sample's standardised scores from a model that is fitted on the `seen` rows alone."""
    blind, training = type(model)(**model.settings()), both.take(seen)
    blind.fit(training, Context(seed))
    left_out = blind.score_left_out(training, np.arange(len(seen)))
    scores, is_seen = np.empty(len(sample)), np.isin(sample, seen)
    scores[is_seen] = left_out[seen.searchsorted(sample[is_seen])]
    scores[~is_seen] = blind.score(both.take(sample[~is_seen]))
    return standardised(scores, left_out)


def _signs(in_batch: np.ndarray) -> np.ndarray:
    """They sum to 0, so that a region is left alone if it has its due share of suspects."""
    ratio = in_batch.sum(0) / (~in_batch).sum(0).clip(1)
    return np.where(in_batch, 1, -ratio) / (ratio / WIDEST_RATIO).clip(1)


def _suspicion(scores: np.ndarray, is_normal: np.ndarray) -> np.ndarray:
    mean, scale = mean_and_scale(scores[is_normal])
    return special.expit(SUSPICION_SLOPE * ((scores - mean) / scale - SUSPECT_FROM))


def _evidence(lesson: Lesson, targets: np.ndarray) -> float:
    """A z-score of how well the other texts tell which side a suspect is on. With few anomalies they cannot."""
    predictions = lesson.left_out(targets)
    agreement = targets * (predictions - np.average(predictions, 0, abs(targets)))
    return float(np.mean(agreement.sum(0) / np.linalg.norm(agreement, axis=0).clip(1e-12)))
