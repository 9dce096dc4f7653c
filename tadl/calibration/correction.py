"""What verdicts teach about other texts. Texts like a confirmed anomaly rise, and those like a cleared one fall.

Three terms change the first stage's score, which itself stays as it was fitted:

- *likeness*: the learner's prediction, taught 1 for the anomalies and 0 for all normal texts;
- *lead*: how much nearer the nearest anomaly is than the nearest normal text, for kinds that have one example;
- *pardon*: its prediction, taught 1 for the cleared texts alone, which takes away what a text scores above the mean.

Reviewed texts were chosen for being odd, so they have no part in the threshold. That still comes from the fit's normal
texts, each with the boost that it gets while it is left out.
"""

from dataclasses import replace

import numpy as np

from tadl.batch import Batch, Scores, chunks, first_rows, sample_rows
from tadl.calibration.evidence import Evidence
from tadl.calibration.floor import Floor
from tadl.calibration.holdout import draw
from tadl.calibration.reference import ReferenceSet
from tadl.calibration.screening import Screening
from tadl.component import Component
from tadl.compute import pooling
from tadl.compute.neighbours import Index
from tadl.compute.statistics import unit_of
from tadl.models.learner import TEXTS_PER_BLOCK, Learner
from tadl.pipeline import Pipeline

LIKE_KNOWN = "like a known anomaly"
KERNEL = {"sharpness": 3.0, "trend": 0.1, "words": 0.2, "views": 0.007, "penalty": 0.4}
MOST_NORMAL, MOST_REVIEWED = 1500, 2000  # texts that the learner is taught
# Normal texts whose boosts move the threshold: a sample, unless the rate is so low that too few would lie beyond it.
MOST_JUDGES, JUDGES_IN_TAIL = 3000, 30
TWIN_SHARE = 0.1  # of a normal text's usual distance to the anomalies, within which it is a copy of one
LIKENESS_WEIGHT, LEAD_WEIGHT = 0.8, 0.9  # standard deviations of the score, for one of their own
AMPLE, MOST_GROWTH = 18, 1.3  # anomalies at which those weights hold. They grow with the root of the count
# Where the first stage rates the anomalies as ordinary, as it does with abuse, likeness must outweigh it.
MISSED, FOUND, MISSED_GAIN = 0.5, 2, 5  # two mean scores, in standard deviations, and the gain at the first
TELLING = 6  # anomalies, with fewer of which that gain shrinks
DISCOUNTS = 12, 1.5  # of the floor, where the anomalies are found and where they are missed
HIGHEST = 4  # standard deviations that a score counts for there, and that likeness levels off at
NO_PARDON, FULL_PARDON = 0.05, 0.55  # predictions
NEAR_ENOUGH = 0.02  # is added to a cosine distance, which keeps the lead of a copy finite


class Correction(Component):
    learner_: Learner
    is_anomaly_: np.ndarray  # for each text that the learner was taught
    unit_: list[float]  # the mean and the standard deviation of the first stage's normal scores
    term_units_: np.ndarray  # and those of likeness and of lead, as two rows
    gains_: np.ndarray  # of likeness and of lead
    floor_: Floor
    scores_: np.ndarray  # rising, which set the threshold

    def fit(
        self,
        pipeline: Pipeline,
        reference: ReferenceSet,
        screening: Screening | None,
        reviewed: Evidence,
        is_anomaly: np.ndarray,
        rate: float,
        seed: int,
    ) -> "Correction":
        sample = _in_turns(is_anomaly, seed)[:MOST_REVIEWED]
        reviewed, is_anomaly = reviewed.take(sample), is_anomaly[sample]
        normal = pooling.whole_documents(replace(reference.passages, texts=[]))
        distances = _distances(normal, reviewed.batch, is_anomaly)
        is_disputed = (distances < TWIN_SHARE * np.median(distances)) & is_anomaly.any()
        judges = sample_rows(len(normal), max(MOST_JUDGES, round(JUDGES_IN_TAIL / rate)), seed)
        judges = judges[~is_disputed[judges]]
        taught = _taught(normal.groups, np.where(is_disputed, np.inf, distances), judges, seed)

        documents = np.unique(np.concatenate([taught, judges, screening.documents_ if screening else judges]))
        evidence = _evidence(pipeline, reference, documents)
        self.unit_ = unit_of(reference.scores_)
        self.learner_ = Learner(**KERNEL | ({} if pipeline.can_leave_out else {"views": 0.0}))
        need = _need(self._standardised(reviewed.scores.values[is_anomaly]))
        self.gains_ = _gains(need, int(is_anomaly.sum()))
        typical = documents.searchsorted(judges)
        changes = self._learn(evidence, documents.searchsorted(taught), typical, reviewed, is_anomaly)

        if screening:
            first, partners = screening.reference_, screening.documents_
        else:
            ranking = (evidence.scores.values if pipeline.can_leave_out else changes[1])[typical]
            first, partners = reference.scores_, _partners(reference, judges, normal.groups, ranking, seed)
        pardons, boosts = changes[:, documents.searchsorted(partners)]
        discount = float(np.interp(need, [0, 1], DISCOUNTS))
        self._calibrate(first - pardons, boosts, discount, are_paired=pipeline.can_leave_out)
        return self

    def apply(self, scores: Scores, fresh: Evidence) -> Scores:
        predictions = np.concatenate([*self.learner_.predict(fresh.batch, self._views(fresh))])
        pardons, boosts = self._changes(fresh, predictions, self._leads(fresh.batch))
        first = scores.values - pardons
        values = np.maximum(first + boosts, self.floor_.under(first))
        is_cause = (boosts > np.maximum(first - self.unit_[0], 0)) & (values == first + boosts)
        return replace(scores, values=values, reasons=np.where(is_cause, LIKE_KNOWN, scores.reasons))

    def _calibrate(self, first: np.ndarray, boosts: np.ndarray, discount: float, are_paired: bool) -> None:
        """Unless each boost is truly that of its score's text, both ways to a high score count in full."""
        self.floor_ = Floor().fit(first, first + boosts, discount)
        both = np.stack([first + boosts, self.floor_.under(first)])
        self.scores_ = np.sort(both.max(0) if are_paired else both.ravel())[-len(first) :]

    def _learn(
        self, normal: Evidence, taught: np.ndarray, typical: np.ndarray, reviewed: Evidence, is_anomaly: np.ndarray
    ) -> np.ndarray:
        """Returns the normal texts' changes, each left out. The `typical` of them give the terms their units."""
        count = len(normal.batch)
        targets = np.zeros((len(taught) + len(is_anomaly), 2))
        targets[len(taught) :] = np.column_stack([is_anomaly, ~is_anomaly])
        self.is_anomaly_ = targets[:, 0] > 0
        both, rows = Batch.join([normal.batch, reviewed.batch]), np.append(taught, count + np.arange(len(is_anomaly)))
        views = np.vstack([self._views(normal), self._views(reviewed)]) if self.learner_.views else None
        predictions = np.concatenate([*self.learner_.fit(both, rows, lambda _: targets, views)])[:count]
        leads = self._leads(normal.batch, normal.batch.groups[taught])

        self.term_units_ = np.array([unit_of(each[typical]) for each in (predictions[:, 0], leads)]).T
        return self._changes(normal, predictions, leads)

    def _changes(self, evidence: Evidence, predictions: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """A row of what each text is pardoned, and one of its boost."""
        means, scales = self.term_units_
        likeness, lead = ((np.column_stack([predictions[:, 0], leads]) - means) / scales).T
        # Unbounded, it would fill each round of review with the one kind that is already known.
        likeness = np.where(likeness > 0, HIGHEST * np.tanh(likeness / HIGHEST), likeness)
        pardon = np.interp(predictions[:, 1], [NO_PARDON, FULL_PARDON], [0, 1])
        excess = self._standardised(evidence.scores.values).clip(0)
        return self.unit_[1] * np.stack([pardon * excess, self.gains_ @ [likeness, lead]])

    def _leads(self, batch: Batch, taught_groups: np.ndarray | None = None) -> np.ndarray:
        """With the groups of the normal texts that were taught, each text passes over its own."""
        leads = np.zeros(len(batch))
        for part in chunks(len(batch) if self.is_anomaly_.any() else 0, TEXTS_PER_BLOCK):
            cosines = self.learner_.cosines(batch.take(np.arange(len(batch))[part]))
            to_anomaly = cosines[:, self.is_anomaly_].max(1)
            cosines[:, self.is_anomaly_] = -1
            if taught_groups is not None:
                cosines[np.nonzero(batch.groups[part, None] == taught_groups)] = -1
            leads[part] = np.log((1 + NEAR_ENOUGH - cosines.max(1)) / (1 + NEAR_ENOUGH - to_anomaly))
        return leads

    def _views(self, evidence: Evidence) -> np.ndarray:
        return np.column_stack([self._standardised(evidence.scores.values), evidence.views])

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.unit_[0]) / self.unit_[1]


def _distances(normal: Batch, reviewed: Batch, is_anomaly: np.ndarray) -> np.ndarray:
    """From each normal text to the nearest anomaly or, if there is none, to the nearest cleared text."""
    bank = reviewed.vectors[is_anomaly] if is_anomaly.any() else reviewed.vectors
    return Index().fit(bank).search(normal.vectors, 1)[0][:, 0]


def _in_turns(is_anomaly: np.ndarray, seed: int) -> np.ndarray:
    """All rows in a random order in which the two verdicts alternate, so that a sample keeps the rarer."""
    rows = np.random.default_rng(seed).permutation(len(is_anomaly))
    turns = np.where(is_anomaly[rows], is_anomaly[rows].cumsum(), (~is_anomaly[rows]).cumsum())
    return rows[turns.argsort(kind="stable")]


def _taught(groups: np.ndarray, distances: np.ndarray, judges: np.ndarray, seed: int) -> np.ndarray:
    """A normal text of each group. Of too many, half are the nearest, which are the easiest to mistake."""
    by_distance = distances.argsort(kind="stable")[: np.isfinite(distances).sum()]
    nearest = by_distance[first_rows(groups[by_distance])][: MOST_NORMAL // 2]
    rows = np.append(nearest, np.random.default_rng(seed).permutation(judges))
    return np.sort(rows[first_rows(groups[rows])][:MOST_NORMAL])


def _evidence(pipeline: Pipeline, reference: ReferenceSet, documents: np.ndarray) -> Evidence:
    """If the model cannot leave a text out, its training texts all stand at the lowest normal score."""
    if pipeline.can_leave_out:
        return Evidence.left_out(pipeline, reference.passages, documents)
    passages = reference.passages.take(reference.passages.rows_of(documents))
    return Evidence.of(pipeline, passages, Scores.of(np.full(len(passages), reference.scores_[0])))


def _partners(
    reference: ReferenceSet, judges: np.ndarray, groups: np.ndarray, ranking: np.ndarray, seed: int
) -> np.ndarray:
    """For each of the threshold's scores, the one of the `judges` that has the same rank, whose boost it gets.

    Ranked by leave-one-out, that is its own text, or one like it. Ranked by their boosts, it errs towards few flags.
    """
    drawn = draw(groups[judges], reference.weights_[judges], len(reference.scores_), seed)
    is_sure = reference.census.is_sure[reference.training_[judges]]
    return judges[drawn[np.where(is_sure, -np.inf, ranking)[drawn].argsort()]]


def _need(their_oddness: np.ndarray) -> float:
    """From 0, where the first stage finds the anomalies by itself, to 1."""
    if not len(their_oddness):
        return 0
    return float(np.interp(their_oddness.clip(max=HIGHEST).mean(), [MISSED, FOUND], [1, 0]))


def _gains(need: float, count: int) -> np.ndarray:
    likeness_gain = 1 + (MISSED_GAIN - 1) * need * min(1, count / TELLING)
    return min(MOST_GROWTH, np.sqrt(count / AMPLE)) * np.array([likeness_gain * LIKENESS_WEIGHT, LEAD_WEIGHT])
