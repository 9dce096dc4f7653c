"""Long documents: cutting them into passages, and joining the passages' scores."""

import math

import numpy as np
from scipy.special import ndtri

Span = tuple[int, int]


def cut(text: str, offsets: list[Span], window: int) -> list[Span]:
    """Character spans of about equal size, up to about `window` tokens each, that cover the text.

    `offsets` are the tokens' spans. A cut moves back a little to fall between sentences, or else words.
    """
    count = math.ceil(len(offsets) / window)
    starts = [0]
    for part in range(1, count):
        even = part * len(offsets) // count
        nearby = [offsets[token][0] for token in range(even, even - window // 4 - 1, -1)]
        starts.append(max(nearby, key=lambda start: _strength_of_break(text, start)))
    edges = [*sorted(set(starts)), len(text)]
    return [(start, end) for start, end in zip(edges, edges[1:], strict=False) if text[start:end].strip()]


def _strength_of_break(text: str, at: int) -> int:
    at += text[at].isspace()  # some tokenizers count a space with the next word
    before = text[max(0, at - 3) : at]
    return before[-1:].isspace() + before.rstrip().endswith((".", "!", "?", "。")) + 2 * ("\n" in before)


def _blend(scores: np.ndarray, documents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each document's uncorrected score, and the expected maximum of as many standard normal draws."""
    _, starts, counts = np.unique(documents, return_index=True, return_counts=True)
    worst, mean = np.maximum.reduceat(scores, starts), np.add.reduceat(scores, starts) / counts
    return (worst + mean) / 2, ndtri((counts - 0.375) / (counts + 0.25))


def pool(scores: np.ndarray, documents: np.ndarray, allowance: float) -> np.ndarray:
    """Halfway between a document's worst and mean passage, less what length alone would add."""
    blend, luck = _blend(scores, documents)
    return blend - allowance * luck


def fit_allowance(scores: np.ndarray, documents: np.ndarray) -> float:
    """How fast normal documents' scores rise with length.

    With few long documents it falls back on the rise that independent passages would show.
    """
    blend, luck = _blend(scores, documents)
    centred, prior_weight = luck - luck.mean(), 2.0
    return float((centred @ blend + prior_weight * scores.std() / 2) / (centred @ centred + prior_weight))
