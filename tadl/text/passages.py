"""Cuts a long text into passages."""

import math
from itertools import pairwise

Span = tuple[int, int]  # a start and an end, in characters


def cut(text: str, offsets: list[Span], window: int) -> list[Span]:
    """Spans of about equal size, up to about `window` tokens each, that cover the text.

    `offsets` are the tokens' spans. A cut moves back by up to a quarter of the window, to fall between lines,
    sentences or at least words.
    """
    count = math.ceil(len(offsets) / window)
    starts = [0]
    for part in range(1, count):
        even_cut = part * len(offsets) // count
        candidates = [offsets[token][0] for token in range(even_cut, even_cut - window // 4 - 1, -1)]
        starts.append(max(candidates, key=lambda start: _strength_of_break(text, start)))
    edges = [*sorted(set(starts)), len(text)]
    return [(start, end) for start, end in pairwise(edges) if text[start:end].strip()]


def _strength_of_break(text: str, at: int) -> int:
    at += text[at].isspace()  # some tokenizers count a space with the next word
    before = text[max(0, at - 3) : at]
    ends_word = before[-1:].isspace()
    ends_sentence = before.rstrip().endswith((".", "!", "?", "。"))
    ends_line = "\n" in before
    return ends_word + ends_sentence + 2 * ends_line
