"""The normal texts and a batch as one set, which is described without regard to the side that a text is on.

Without drift, every way to deal its texts to the two sides is then as likely as the true one, as the tests need.
"""

from dataclasses import dataclass, replace

import numpy as np

from tadl.batch import Batch, Documents, distinct, first_rows, sample_rows
from tadl.calibration.duplicates import RECURRING_SHARE, totals
from tadl.calibration.evidence import Evidence
from tadl.calibration.reference import ReferenceSet
from tadl.calibration.scorer import Scorer
from tadl.compute import pooling
from tadl.compute.neighbours import Index
from tadl.compute.statistics import unit_length
from tadl.grouping import bags_of_words
from tadl.lazy import sparse
from tadl.models.learner import directions, means_of
from tadl.models.vocabulary import Vocabulary

# Normal texts that are drawn: so many for each of the batch, within bounds. More would add time and little power.
TIMES_THE_BATCH, LEAST_NORMAL, MOST_NORMAL = 5, 700, 2000
COPY_SHARE = 0.3  # of the usual distance between normal texts, within which two are copies, also across machines
COPY_LINKS, SPACING_SAMPLE = 4, 200  # neighbours that join copies up, and texts that settle that distance
BURST = 8  # copies. Fewer count as one text in the tests, since people send a message twice, and not independently
FLOOD = 3  # times the share of any group that was held out, from which copies count though their past is unknown
WORD_COLUMNS, WORD_WEIGHT = 512, 0.55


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
        """None if the detector keeps nothing that this batch can be compared with."""
        pipeline, reference, random = scorer.pipeline, scorer.reference, np.random.default_rng(seed)
        if not (pipeline.has_fixed_vectors or reference.passages.texts):
            return None
        new, copies = distinct(pipeline.templates(documents) if pipeline.is_log else documents)
        training, drawn = _draw(reference, len(documents), random)
        normal, batch, scores = _read(scorer, training, new)
        both, sides = Batch.join([normal, batch]), np.repeat([0, 1], [len(normal), len(batch)])

        rows = _copy_groups(both, normal)
        rows = random.permutation(rows.max() + 1)[rows]
        counts = np.zeros((rows.max() + 1, 2), int)
        np.add.at(counts, (rows, sides), np.append(drawn, np.bincount(copies)))
        is_new = random.random(len(counts)) * counts.sum(1) < counts[:, 1]
        votes = np.where(_is_counted(counts, reference)[:, None], counts, np.column_stack([~is_new, is_new]))

        then, now = (dict(zip(rows[sides == at], each.texts, strict=False)) for at, each in enumerate([normal, batch]))
        texts = [(then.get(row, ""), now.get(row, "")) for row in range(len(counts))]
        leaders = both.take(np.unique(rows, return_index=True)[1])
        pool = cls(_directions(leaders), counts, votes, is_new, _highest(scores, rows), texts)
        if not _knows_counts(reference):
            pool = pool.take(np.flatnonzero(counts.min(1) == 0))
        return pool if pool.votes.sum(0).all() else None

    def __len__(self) -> int:
        return len(self.directions)

    def take(self, rows: np.ndarray) -> "Pool":
        scores, texts = None if self.scores is None else self.scores[rows], [self.texts[row] for row in rows]
        return Pool(self.directions[rows], self.counts[rows], self.votes[rows], self.is_new[rows], scores, texts)


def _knows_counts(reference: ReferenceSet) -> bool:
    """A fit that held texts out, and one of format 1, cannot tell how often a text occurs."""
    return (
        len(first_rows(reference.passages.documents)) == len(reference.census.counts) <= len(reference.census.entries)
    )


def _draw(reference: ReferenceSet, batch_size: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training documents, and how often each was drawn."""
    documents = np.unique(reference.passages.documents)
    occurrences = reference.census.counts if _knows_counts(reference) else np.ones(len(documents), int)
    most = np.clip(TIMES_THE_BATCH * batch_size, LEAST_NORMAL, MOST_NORMAL)
    drawn = random.multivariate_hypergeometric(occurrences, min(most, occurrences.sum()))
    return documents[drawn > 0], drawn[drawn > 0]


def _is_counted(counts: np.ndarray, reference: ReferenceSet) -> np.ndarray:
    """Which rows count in a test as often as they occur."""
    is_burst, census = counts.sum(1) >= BURST, reference.census
    if _knows_counts(reference):
        return is_burst
    held_out = np.delete(totals(census.groups, census.counts), reference.training_)
    usual_share = max(RECURRING_SHARE, held_out.max(initial=0) / census.counts.sum())
    return is_burst & (counts[:, 1] > FLOOD * usual_share * counts[:, 1].sum())


def _directions(texts: Batch) -> np.ndarray:
    """The vectors and, if the detector keeps its text, the tf-idf, folded into a few columns with either sign."""
    vectors = directions(texts, *means_of(texts))
    if not texts.texts:
        return vectors
    bags = Vocabulary().fit(texts.texts).weigh(texts.texts).tocoo()
    signs, words = (-1) ** (bags.col // WORD_COLUMNS), np.zeros((len(texts), WORD_COLUMNS), np.float32)
    np.add.at(words, (bags.row, bags.col % WORD_COLUMNS), signs * bags.data)
    return unit_length(np.hstack([vectors, WORD_WEIGHT * (words - words.mean(0))]))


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
