"""Form: the surprisal of a text's characters under a trigram model of normal text, with Lidstone smoothing."""

from typing import ClassVar

import numpy as np

from tadl.component import NonNegative
from tadl.models.fusion.surprisal import Events, Surprisal

PSEUDO_COUNT, ALPHABET_SIZE = 0.1, 100  # so that after an unseen pair, each character has one chance in a hundred
BITS_PER_CHARACTER = 21  # holds any Unicode character, so that three fit in one integer


class Form(Surprisal):
    least_groups: ClassVar[int] = 2  # the trigrams that only one text holds could be chained to spell it

    margin: NonNegative

    def join(self, score: np.ndarray, own: np.ndarray) -> np.ndarray:
        """A soft maximum. Form is blind to most anomalies, and in a sum it would only add noise to them."""
        return np.logaddexp(score, self.weight * own - self.margin) if self.weight else score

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
