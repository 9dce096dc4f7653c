"""What has changed, in words: the regions that the scan finds, one after another, each without those before it."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tadl.batch import sample_rows
from tadl.compute.statistics import anisotropy, unit_length
from tadl.drift.pool import Pool
from tadl.drift.shares import Region, most_changed
from tadl.grouping import names
from tadl.messages import excerpt
from tadl.text.words import words

MOST_TOPICS, MOST_REGIONS = 10, 20
# The p-value of the first region, which needs less as drift is known, and that of a further one among all its rivals.
FIRST_LEVEL, FURTHER_LEVEL = 3e-4, 0.05
FINE_GROWTH = 1.05  # of the sizes among which a topic's edge is chosen
SAME_TOPIC = 0.5  # the mean cosine between two sets of texts, over that within them, from which they are one topic
LEAST_PART = 6  # texts: on each side, for a topic to be named, and in each part of a region that is split
MOST_SPLIT = 200  # texts that show where to split it
NEW_BELOW, NEW_RATIO = 0.006, 5  # a new topic's share of the normal texts, at most, and its least growth
WORDS, EXAMPLES, EXAMPLE_CHARACTERS = 5, 3, 300
LEAST_HELD = 0.12  # the share of a topic's texts that must hold one of its words
NAMING_TEXTS, BACKGROUND_GROUPS = 20, 10  # of a topic, and as many groups of other texts that its words must be rare in


@dataclass
class Topic:
    """Texts that are alike, and whose share has changed.

    change: "new", "growing" or "shrinking".
    share_then, share_now: of the normal texts and of the batch, from 0 to 1.
    words: those that tell it from other texts.
    examples: typical texts, from the batch or, for a shrinking topic, from the normal texts if those are kept.
    """

    change: Literal["new", "growing", "shrinking"]
    share_then: float
    share_now: float
    words: list[str]
    examples: list[str]

    def __str__(self) -> str:
        name = ", ".join(self.words) or "no common words"
        return f"{self.change} ({self.share_then:.1%} to {self.share_now:.1%}): {name}"


def topics_of(pool: Pool, centres: np.ndarray, seed: int) -> list[Topic]:
    found: list[np.ndarray] = []  # the rows of each topic, the most typical first
    rest = np.arange(len(pool))
    for _ in range(MOST_REGIONS):
        if pool.votes[rest].sum(0).min() < LEAST_PART:
            break
        region = _sharpened(others := pool.take(rest), most_changed(others, centres))
        if region.p_value > (FURTHER_LEVEL / region.rivals if found else FIRST_LEVEL):
            break
        rows, rest = rest[region.rows], np.delete(rest, region.rows)
        for part in _split(pool, rows):
            if same := [at for at, earlier in enumerate(found) if _are_one_topic(pool, earlier, part)]:
                found[same[0]] = np.append(found[same[0]], part)
            else:
                found.append(part)
    return [_described(pool, rows, rest, seed) for rows in found[:MOST_TOPICS]]


def _sharpened(pool: Pool, region: Region) -> Region:
    """Centred on the side that has the surplus, it holds more of the topic. Its p-value stays that of the scan."""
    side = pool.votes[region.rows, int(_has_grown(pool, region.rows))]
    centre = unit_length(side @ pool.directions[region.rows]).astype(np.float32)
    return region._replace(rows=most_changed(pool, np.stack([region.centre, centre]), FINE_GROWTH).rows)


def _shares(pool: Pool, rows: np.ndarray) -> np.ndarray:
    return pool.counts[rows].sum(0) / pool.counts.sum(0)


def _has_grown(pool: Pool, rows: np.ndarray) -> bool:
    then, now = _shares(pool, rows)
    return bool(now > then)


def _split(pool: Pool, rows: np.ndarray) -> list[np.ndarray]:
    """Two new topics can be nearer to each other than to any normal text, and so make one region."""
    if len(rows) < 2 * LEAST_PART:
        return [rows]
    centred = pool.directions[rows] - pool.directions[rows].mean(0)
    is_first = centred @ np.linalg.svd(centred[:MOST_SPLIT], full_matrices=False)[2][0] > 0
    parts = [rows[is_first], rows[~is_first]]
    is_own = [len(part) >= LEAST_PART and _has_grown(pool, part) == _has_grown(pool, rows) for part in parts]
    return parts if all(is_own) and not _are_one_topic(pool, *parts) else [rows]


def _are_one_topic(pool: Pool, rows: np.ndarray, others: np.ndarray) -> bool:
    first, second = pool.directions[rows], pool.directions[others]
    is_alike = first.mean(0) @ second.mean(0) >= SAME_TOPIC * np.sqrt(_cohesion(first) * _cohesion(second))
    return bool(is_alike) and _has_grown(pool, rows) == _has_grown(pool, others)


def _cohesion(directions: np.ndarray) -> float:
    return max(0, anisotropy(directions)) if len(directions) > 1 else 1


def _described(pool: Pool, rows: np.ndarray, rest: np.ndarray, seed: int) -> Topic:
    then, now = _shares(pool, rows).tolist()
    # Any region takes in a few normal texts at its edge. Only a known topic has them at its core too.
    core_then, core_now = _shares(pool, rows[: (len(rows) + 1) // 2])
    is_new = core_then * now <= min(NEW_BELOW, now / NEW_RATIO) * core_now
    side = int(now > then)
    texts = [text for each in (side, 1 - side) for row in rows if (text := pool.texts[row][each])][:NAMING_TEXTS]
    others = [max(pool.texts[row]) for row in rest[sample_rows(len(rest), NAMING_TEXTS * BACKGROUND_GROUPS, seed)]]
    background = [group for start in range(BACKGROUND_GROUPS) if (group := others[start::BACKGROUND_GROUPS])]
    telling = names([texts, *background], WORDS)[0].split(", ") if texts else []
    holders = Counter(word for text in texts for word in set(words(text)))
    shared = [word for word in telling if holders[word] >= max(1, LEAST_HELD * len(texts))]  # assorted texts have none
    examples = [excerpt(text, EXAMPLE_CHARACTERS) for text in texts[:EXAMPLES]]
    return Topic("shrinking" if not side else "new" if is_new else "growing", then, now, shared, examples)
