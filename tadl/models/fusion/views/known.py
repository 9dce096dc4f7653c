"""Known: how like the known anomalies a text is, by a learner that is taught 1 for them and 0 for normal text."""

from typing import ClassVar, cast

import numpy as np

from tadl.batch import Batch
from tadl.component import Context
from tadl.compute.statistics import standardised
from tadl.lazy import special
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.learner import Learner, sample_both

KERNEL = {"trend": 0.3, "words": 0.2, "views": 0.007, "penalty": 0.7}
SHARPNESS = 2  # of the softplus
AMPLE = 16  # anomalies, beyond which the view's weight grows no more
# Where the other views rate the anomalies as ordinary, as they do with abuse, those views should count for little.
MISSED, FOUND, MISSED_GAIN = 0.3, 1.3, 5  # two mean scores, in standard deviations, and the gain at the first
# The more the anomalies resemble each other, the higher the view's onset can be, which spares other kinds its noise.
LEAST_ONSET, ONSET_SLOPE, MOST_ONSET = -1, 0.4, 2
AMPLE_LIFT = 8  # standard deviations of the score for a typical anomaly. More would only drown other kinds
HIGHEST_SCORE = 4  # standard deviations, so that one blatant anomaly does not speak for all


class Known(View):
    reason: ClassVar[str] = "like a known anomaly"

    learner_: Learner
    onset_: float  # the view counts from about this many standard deviations upwards

    def applies(self, batch: Reading, context: Context) -> bool:
        return bool(context.anomalies)

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        anomalies = cast(Reading, context.anomalies)
        sample = sample_both(batch.groups, anomalies.groups, context.seed)
        count = int(np.count_nonzero(sample >= len(batch)))

        self.learner_ = Learner(**KERNEL)
        both, views = Batch.join([batch, anomalies]), np.vstack([_views(batch), _views(anomalies)])
        blocks = self.learner_.fit(both, sample, lambda _: (sample[:, None] >= len(batch)).astype(float), views)
        likeness, their_likeness = np.split(np.concatenate([*blocks])[:, 0], [len(batch)])

        coherence = max(0, np.median(standardised(their_likeness, likeness)).item())
        self.onset_ = min(MOST_ONSET, LEAST_ONSET + ONSET_SLOPE * coherence)
        their_score = standardised(anomalies.score, batch.score).clip(max=HIGHEST_SCORE).mean()
        self.gain_ = _gain(their_score, coherence, self.onset_, count) * float(batch.score.std() or 1)
        return likeness

    def score(self, batch: Reading) -> np.ndarray:
        """A soft maximum of the learner's outputs. A fit makes one, and a file of format 1 has one for each anomaly."""
        return np.concatenate([special.logsumexp(block, 1) for block in self.learner_.predict(batch, _views(batch))])

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """It counts only where it is high, so that an anomaly of another kind loses little by being unlike these."""
        return score + self.weight * self.gain_ * np.logaddexp(0, SHARPNESS * (own - self.onset_)) / SHARPNESS


def _gain(their_score: float, coherence: float, onset: float, count: int) -> float:
    """Above 1 only if the other views miss the anomalies, and the learner finds each from the rest."""
    need = np.interp(their_score, [MISSED, FOUND], [1, 0]) * min(1, coherence)
    enough = max(1, AMPLE_LIFT / (coherence - onset))
    return float(min(1 + need * (MISSED_GAIN - 1), enough) * np.sqrt(min(count, AMPLE) / AMPLE))


def _views(batch: Reading) -> np.ndarray:
    return np.column_stack([batch.score, *batch.views.values()])
