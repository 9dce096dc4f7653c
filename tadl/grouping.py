"""Flags that are alike form a group, so that a flood of them reads as one finding."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import count

import numpy as np
from cachetools import LRUCache

from tadl.batch import Documents, distinct, select
from tadl.compute import pooling
from tadl.compute.statistics import unit_length
from tadl.pipeline import Pipeline, blocks
from tadl.text.language import STOP_LISTS, frequencies, stop_words
from tadl.text.templates import without_values
from tadl.text.words import word_hashes, words

SAME_TOPIC = 0.35  # the least mean cosine of a text to the members of its group
MOST_TOPICS = 2000  # after which a text joins the nearest
BAG_WIDTH = 2048  # of a text's hashed words, where the model has no vectors to compare
REMEMBERED = 200_000  # keys of templates, which bounds memory in a stream
LEAST_VARIANTS, LEAST_TOKENS, MOST_TOKENS = 3, 5, 60  # of templates that differ in one word, to be taken for one
NAME_WORDS, SHORTEST_WORD, NAMING_CHARACTERS = 3, 3, 1000
EVERYDAY, RARE = 5e-4, 1e-5  # frequencies: of a word that names nothing, and of one that can be no more telling


@dataclass
class Group:
    group: int  # its number in the output
    size: int
    first_record: int
    name: str
    example: str


class Grouper:
    """Gives each prepared text the number of its group, in the order that they come. Earlier numbers never change."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._templates, self._topics = _Templates(), _Topics()

    def add(self, documents: Documents) -> np.ndarray:
        documents, rows = distinct(documents)
        if self.pipeline.is_log:
            numbers = [self._templates.add(without_values(each)) for each in self.pipeline.templates(documents)]
        else:
            vectors = (self._vectors(select(documents, block)) for block in blocks(documents))
            numbers = [self._topics.add(direction) for block in vectors for direction in unit_length(block)]
        return np.array(numbers, np.int64)[rows]

    def _vectors(self, documents: Documents) -> np.ndarray:
        if isinstance(documents, np.ndarray):
            return documents
        if self.pipeline.has_fixed_vectors:
            return pooling.whole_documents(self.pipeline.read(documents)).vectors
        return bags_of_words(documents)


def bags_of_words(texts: list[str]) -> np.ndarray:
    found, bags = word_hashes(texts), np.zeros((len(texts), BAG_WIDTH), np.float32)
    is_telling = ~np.isin(found.vocabulary, list(stop_words("en")))[found.codes]
    bags[found.owners[is_telling], found.hashes[is_telling] % BAG_WIDTH] = 1
    return bags


class _Topics:
    """Average linkage in one pass: a text joins the group whose members are nearest on average, or starts one."""

    def __init__(self) -> None:
        self.means, self.sizes = np.empty((0, 0), np.float32), list[int]()

    def add(self, direction: np.ndarray) -> int:
        if not self.sizes:
            self.means = np.zeros((MOST_TOPICS, len(direction)), np.float32)
        cosines = self.means[: len(self.sizes)] @ direction
        if cosines.max(initial=-1) >= SAME_TOPIC or len(self.sizes) == MOST_TOPICS:
            number = int(cosines.argmax())
        else:
            number = len(self.sizes)
            self.sizes.append(0)
        self.sizes[number] += 1
        self.means[number] += (direction - self.means[number]) / self.sizes[number]
        return number


class _Templates:
    """A group for each template. Training never saw these, so a name in them shows only as they keep coming."""

    def __init__(self) -> None:
        self.numbers: LRUCache[int, int] = LRUCache(REMEMBERED)
        self.variants: LRUCache[int, tuple[int, int]] = LRUCache(REMEMBERED)  # how many, and the last one's group
        self.unused = count()

    def add(self, template: str) -> int:
        if (number := self.numbers.get(hash(template))) is not None:
            return number
        tokens = tuple(template.split())
        places = range(len(tokens)) if LEAST_TOKENS <= len(tokens) <= MOST_TOKENS else []
        frames = [hash((tokens[:at], tokens[at + 1 :])) for at in places]
        seen = [self.variants.get(frame, (0, -1)) for frame in frames]
        most, group = max(seen, default=(0, -1))
        number = self.numbers[hash(template)] = group if most >= LEAST_VARIANTS else next(self.unused)
        self.variants.update((frame, (variants + 1, number)) for frame, (variants, _) in zip(frames, seen, strict=True))
        return number


def by_size(numbers: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The same groups, numbered from 1. The largest is first, and of equal ones the oddest."""
    _, members, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    return 1 + np.argsort(np.lexsort((-np.bincount(members, scores), -sizes)))[members]


def names(groups: list[list[str]], length: int = NAME_WORDS) -> list[str]:
    """For each group's texts, the few words that most of them hold and that the other groups and everyday text lack."""
    holders = [
        Counter(word for text in texts for word in dict.fromkeys(words(text[:NAMING_CHARACTERS]))) for texts in groups
    ]
    spread = Counter(word for counts in holders for word in counts)

    def name(counts: Counter[str], example: str) -> str:
        in_example = set(words(example[:NAMING_CHARACTERS]))
        counts = Counter({word: count for word, count in counts.items() if count > 1 or word in in_example})
        spoken = {"en", max(STOP_LISTS, key=lambda language: len(stop_words(language).intersection(counts)))}

        def weight(word: str) -> tuple[bool, float]:
            frequency = max(RARE, *(frequencies(language).get(word, 0) for language in spoken))
            return frequency < EVERYDAY, -counts[word] * math.log(frequency) * math.log(1 + len(groups) / spread[word])

        telling = [word for word in counts if _is_word(word) and not any(word in stop_words(each) for each in spoken)]
        best = sorted(telling, key=weight, reverse=True)[:length]
        return ", ".join(word for word in telling if word in best and (weight(word)[0] or word == best[0]))

    return [name(counts, texts[0]) for counts, texts in zip(holders, groups, strict=True)]


def _is_word(word: str) -> bool:
    return not any(map(str.isdigit, word)) and (len(word) >= SHORTEST_WORD or not word.isascii())
