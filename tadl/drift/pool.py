"""The normal texts and a batch as one set, which is described without regard to the side that a text is on.

Without drift, every way to deal its texts to the two sides is then as likely as the true one, as the tests need.
"""

from dataclasses import dataclass, replace

import numpy as np

from tadl.batch import Batch, Documents, distinct, sample_rows
from tadl.calibration.evidence import Evidence
from tadl.calibration.scorer import Scorer
from tadl.compute import pooling
from tadl.compute.neighbours import Index
from tadl.grouping import bags_of_words
from tadl.lazy import sparse
from tadl.models.learner import directions, means_of

# Normal texts that are drawn: so many for each of the batch, within bounds. More would add time and little power.
TIMES_THE_BATCH, LEAST_NORMAL, MOST_NORMAL = 5, 700, 2000
COPY_SHARE = 0.3  # of the usual distance between normal texts, within which two are copies, also across machines
COPY_LINKS, SPACING_SAMPLE = 4, 200  # neighbours that join copies up, and texts that settle that distance
BURST = 8  # copies. Fewer count as one text in the tests, since people send a message twice, and not independently


@dataclass
class Pool:
    """A row for each text with its copies, in random order. A pair of columns is for the normal texts and the batch."""

    directions: np.ndarray
    counts: np.ndarray  # how often it occurs on each side
    votes: np.ndarray  # how often it counts there in a test
    is_new: np.ndarray  # whether one of its occurrences, taken at random, is in the batch
    scores: np.ndarray | None  # with itself left out, if the model can do that
    texts: list[tuple[str, str]]  # as each side has it; empty where it has none

    @classmethod
    def of(cls, scorer: Scorer, documents: Documents, seed: int) -> "Pool | None":
        """None if the detector keeps neither vectors nor texts that a batch can be compared with."""
        pipeline, reference, random = scorer.pipeline, scorer.reference, np.random.default_rng(seed)
        if not (pipeline.has_fixed_vectors or reference.passages.texts):
            return None
        new, copies = distinct(pipeline.templates(documents) if pipeline.is_log else documents)
        kept = np.unique(reference.passages.documents)
        # A fit that held texts out, and one of format 1, cannot tell how often a text occurs.
        knows_counts = len(kept) == len(reference.census.counts) and len(reference.census.entries) > 0
        occurrences = reference.census.counts if knows_counts else np.ones(len(kept), int)
        most = np.clip(TIMES_THE_BATCH * len(documents), LEAST_NORMAL, MOST_NORMAL)
        drawn = random.multivariate_hypergeometric(occurrences, min(most, occurrences.sum()))

        normal, batch, scores = _read(scorer, kept[drawn > 0], new)
        both, is_batch = Batch.join([normal, batch]), np.arange(len(normal) + len(batch)) >= len(normal)
        rows = _copy_groups(both, normal)
        rows = random.permutation(rows.max() + 1)[rows]
        counts = np.zeros((rows.max() + 1, 2), int)
        np.add.at(counts, (rows, is_batch.astype(int)), np.append(drawn[drawn > 0], np.bincount(copies)))

        is_new = random.random(len(counts)) * counts.sum(1) < counts[:, 1]
        is_counted = (counts.sum(1) >= BURST) & knows_counts
        votes = np.where(is_counted[:, None], counts, np.column_stack([~is_new, is_new]))
        leaders = both.take(np.unique(rows, return_index=True)[1])
        said = [
            dict(zip(rows[side], part.texts, strict=False)) for side, part in ((~is_batch, normal), (is_batch, batch))
        ]
        texts = [(said[0].get(row, ""), said[1].get(row, "")) for row in range(len(counts))]
        pool = cls(directions(leaders, *means_of(leaders)), counts, votes, is_new, _highest(scores, rows), texts)
        pool = pool if knows_counts else pool.take(np.flatnonzero(counts.min(1) == 0))
        return pool if pool.votes.sum(0).all() else None

    def __len__(self) -> int:
        return len(self.directions)

    def take(self, rows: np.ndarray) -> "Pool":
        scores, texts = None if self.scores is None else self.scores[rows], [self.texts[row] for row in rows]
        return Pool(self.directions[rows], self.counts[rows], self.votes[rows], self.is_new[rows], scores, texts)


def _read(scorer: Scorer, training: np.ndarray, new: Documents) -> tuple[Batch, Batch, np.ndarray | None]:
    """Some training documents and the new ones, with a row each, and the scores of both."""
    pipeline, passages = scorer.pipeline, scorer.reference.passages
    normal = pooling.whole_documents(passages.take(passages.rows_of(training)))
    texts, rows = new if isinstance(new, list) else [], np.arange(len(new))
    if not pipeline.has_fixed_vectors:  # what it has learnt from the normal texts would set them apart
        normal = Batch(normal.documents, normal.groups, normal.texts, bags_of_words(normal.texts))
        return normal, Batch(rows, rows, texts, bags_of_words(pipeline.cleaned(texts))), None
    evidence, scores = Evidence.read(pipeline, new), None
    if pipeline.can_leave_out:
        left_out = pipeline.pool(pipeline.score_left_out(passages, training))
        scores = np.append(left_out.values, evidence.scores.values)
    return normal, replace(evidence.batch, texts=texts), scores


def _copy_groups(both: Batch, normal: Batch) -> np.ndarray:
    spacing = Index().fit(normal.vectors, normal.groups).search_own(sample_rows(len(normal), SPACING_SAMPLE, 0), 1)[0]
    distances, neighbours = Index().fit(both.vectors).search_own(np.arange(len(both)), COPY_LINKS)
    rows, ranks = np.nonzero(distances <= COPY_SHARE * spacing.mean())
    links = sparse.coo_array((np.ones(len(rows), bool), (rows, neighbours[rows, ranks])), (len(both),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1]


def _highest(scores: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """A batch's copy of a normal text scores low. Their highest score is the one that neither vouches for."""
    if scores is None:
        return None
    highest = np.full(rows.max() + 1, -np.inf)
    np.maximum.at(highest, rows, scores)
    return highest
