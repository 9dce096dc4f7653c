"""Whether a batch is like the normal texts. Three tests share the level, so their smallest p-value is scaled up.

permutation.py has the most sensitive. The other two are exact however small the p-value, and see a flood of one
text: the scan in shares.py, and `_too_many_flags`, which needs nothing but scores.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tadl.batch import Documents, Scores, sample_rows, select
from tadl.calibration.conformal import Calibration
from tadl.calibration.scorer import MOST_LIVE, Scorer
from tadl.compute.statistics import hypergeometric_tail
from tadl.drift import shares
from tadl.drift.permutation import PermutationTest
from tadl.drift.pool import BURST, Pool
from tadl.drift.topics import Topic, topics_of
from tadl.messages import TadlError
from tadl.storage import cache

LEVEL = 0.05
MOST_TEXTS = 2000  # of a batch. A larger one is sampled, as the time grows with their square
# The tests' parts of the level. The rest is a margin: left-out scores are only nearly like fresh ones, and the chance
# of one reference is in every batch that it is compared with.
PERMUTATION, SHARES, FLAGS = 0.6, 0.05, 0.05
ODD_SHARES = np.array([0.02, 0.05, 0.2])  # of all the scores, the highest, among which the batch's are counted


@dataclass
class Drift:
    """How a batch compares with the normal texts that a detector was fitted on.

    p_value: the chance of so large a difference, if the batch is drawn as the normal texts were.
    drifted: whether that is at most the level.
    topics: what has changed, the surest first. There are none without drift, or if the odd texts share no topic.
    """

    p_value: float
    drifted: bool
    topics: list[Topic]


def tested_rows(count: int, seed: int) -> np.ndarray:
    return sample_rows(count, MOST_TEXTS, seed)


def score_and_compare(scorer: Scorer, texts: Any, level: float, seed: int) -> tuple[Scores, Drift]:
    """The scores are those of the tested texts."""
    given = scorer.pipeline.accept(texts)
    if not len(given):
        raise TadlError("There is no text to test for drift. Give a batch of texts.")
    documents = scorer.pipeline.prepare(select(given, tested_rows(len(given), seed)))
    with cache.remembering(), cache.in_use(len(documents) > MOST_LIVE):
        scores = scorer.inspect_and_score(documents)
        return scores, compare(scorer, documents, scores.values, level, seed)


def compare(scorer: Scorer, documents: Documents, scores: np.ndarray, level: float, seed: int) -> Drift:
    """For the `tested_rows` of a batch, prepared and scored."""
    by_flags = _too_many_flags(scorer.calibration(), scores) if scorer.is_calibrated else None
    with scorer.on_device():
        pool = Pool.of(scorer, documents, seed)
    if pool is None:
        if by_flags is None:
            raise TadlError("This detector keeps nothing to compare a batch with. Fit it without calibration=0.")
        return Drift(by_flags, by_flags <= level, [])

    test = PermutationTest(pool, seed)
    centres = np.vstack([test.centres, pool.directions[pool.votes.sum(1) > 1]])  # texts with many copies are topics too
    exact = min(1, (1 if by_flags is None else by_flags) / FLAGS, shares.p_value(pool, centres) / SHARES)
    p_value = float(min(exact, test.p_value(level * PERMUTATION, exact * PERMUTATION) / PERMUTATION))
    topics = topics_of(pool, np.vstack([centres, test.crowds()]), seed) if p_value <= level else []
    return Drift(p_value, p_value <= level, topics)


def _too_many_flags(calibration: Calibration, scores: np.ndarray) -> float:
    """Fisher's exact test of the batch's part in the highest scores. A tie counts against the batch."""
    _, first, text_of_row, copies = np.unique(scores, True, True, True)  # copies have one score
    is_counted = (first[text_of_row] == np.arange(len(scores))) | (copies[text_of_row] >= BURST)
    both = np.concatenate([calibration.scores, np.where(is_counted, scores, -np.inf)])
    is_new = np.argsort(-both, kind="stable") >= len(calibration.scores)
    sizes = np.ceil(ODD_SHARES * len(both)).astype(int)
    tails = hypergeometric_tail(is_new.cumsum()[sizes - 1], sizes, len(scores), len(both))
    return min(1, float(tails.min() * len(sizes)))
