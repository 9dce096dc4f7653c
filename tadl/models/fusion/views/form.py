"""Form: the surprisal of a text's characters under a trigram model of normal text, with Lidstone smoothing."""

from typing import ClassVar

import numpy as np

from tadl.component import Context, NonNegative
from tadl.compute.statistics import standardised
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.surprisal import Events, Surprisal

PSEUDO_COUNT, ALPHABET_SIZE = 0.1, 100  # so that after an unseen pair, each character has one chance in a hundred
BITS_PER_CHARACTER = 21  # holds any Unicode character, so that three fit in one integer
NARROW_MARGIN = 4  # more, where topics are narrow: there odd characters are mostly names, and meaning is sharp
HALVING_LENGTH = 600  # characters. In long normal texts, tables and code give form a heavy tail


class Form(Surprisal):
    least_groups: ClassVar[int] = 2  # the trigrams that only one text holds could be chained to spell it

    margin: NonNegative = 0.0

    unit_: float  # the standard deviation of the sum of the views so far
    margin_: float

    def fit(self, batch: Reading, context: Context) -> np.ndarray:
        left_out = super().fit(batch, context)
        self.unit_ = float((batch.score + self.weight * standardised(left_out)).std()) or 1.0
        self.margin_ = self.margin + NARROW_MARGIN * (1 - batch.breadth)
        self.gain_ = 1 / (1 + np.median([len(text) for text in batch.texts]).item() / HALVING_LENGTH)
        return left_out

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Form is blind to most anomalies, so it has a small weight in the sum, and takes over where it is high."""
        return np.logaddexp((score + self.weight * own) / self.unit_, self.gain_ * own - self.margin_)

    def events(self, texts: list[str]) -> Events:
        padded = [f"  {' '.join(text.split())} " for text in texts]
        characters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.int64)
        owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
        in_one_text = owners[:-2] == owners[2:]
        bigrams = (characters[:-2] << BITS_PER_CHARACTER | characters[1:-1])[in_one_text]
        trigrams = bigrams << BITS_PER_CHARACTER | characters[2:][in_one_text]
        return Events(owners[2:][in_one_text], [trigrams, bigrams])

    def surprisal(self, events: Events, counts: list[np.ndarray], total: np.ndarray | int) -> np.ndarray:
        trigram_counts, bigram_counts = counts
        return -np.log((trigram_counts + PSEUDO_COUNT) / (bigram_counts + PSEUDO_COUNT * ALPHABET_SIZE))
