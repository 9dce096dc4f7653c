"""Negative sampling (Mikolov et al. 2013) over words that are sums of rows (Bojanowski et al. 2017), with Numba.

gensim and fastText add up and correct each row of each context word at every step. Here a word's rows are added up once
for a sentence, the steps correct that sum, and the rows take the change at the end. So a step costs a vector for each
context word, and not twenty.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

NEGATIVES = 5  # words that each target is told from
_compiled = njit(nogil=True, fastmath=True, error_model="numpy")


class Weights(NamedTuple):
    inputs: np.ndarray  # a row for each word and n-gram
    outputs: np.ndarray  # a row for each word, as a target
    rows: np.ndarray  # of the inputs, word after word
    row_starts: np.ndarray  # each word's first place in `rows`, and then the end


class Sentences(NamedTuple):
    words: np.ndarray
    starts: np.ndarray  # each sentence's first place in `words`, and then the end
    reaches: np.ndarray  # for each place, the words on each side that are its context
    noise: np.ndarray  # random words, which are taken in turn as negatives


@_compiled
def learn(weights: Weights, sentences: Sentences, is_cbow: bool, first_rate: float, last_rate: float) -> None:
    """One pass of stochastic gradient descent, in place."""
    rates = np.linspace(first_rate, last_rate, len(sentences.starts)).astype(np.float32)
    gradient, drawn = np.empty(weights.inputs.shape[1], np.float32), 0
    for sentence in range(len(sentences.starts) - 1):
        start, end = sentences.starts[sentence], sentences.starts[sentence + 1]
        words = sentences.words[start:end]
        distinct = np.unique(words)
        slots = np.searchsorted(distinct, words)
        sums, sizes = _sums(weights, distinct)
        before = sums.copy()
        for place in range(len(words)):
            reach = sentences.reaches[start + place]
            context = np.concatenate((slots[max(0, place - reach) : place], slots[place + 1 : place + reach + 1]))
            # In CBOW the context predicts the word at once, and in skip-gram each of its words does so alone.
            step = max(1, len(context)) if is_cbow else 1
            for first in range(0, len(context), step):
                drawn = (drawn + NEGATIVES) % (len(sentences.noise) - NEGATIVES)
                given, negatives = context[first : first + step], sentences.noise[drawn : drawn + NEGATIVES]
                _tell_apart(
                    weights.outputs, _mean(sums, sizes, given), words[place], negatives, rates[sentence], gradient
                )
                for slot in given:
                    _add(sums[slot], sizes[slot], gradient)
        for slot, word in enumerate(distinct):
            _add(sums[slot], np.float32(-1), before[slot])
            for row in weights.rows[weights.row_starts[word] : weights.row_starts[word + 1]]:
                _add(weights.inputs[row], np.float32(1) / sizes[slot], sums[slot])


@_compiled
def _sums(weights: Weights, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's rows added up, and their number."""
    sums, sizes = np.zeros((len(words), weights.inputs.shape[1]), np.float32), np.zeros(len(words), np.float32)
    for slot, word in enumerate(words):
        for row in weights.rows[weights.row_starts[word] : weights.row_starts[word + 1]]:
            _add(sums[slot], np.float32(1), weights.inputs[row])
            sizes[slot] += 1
    return sums, sizes


@_compiled
def _mean(sums: np.ndarray, sizes: np.ndarray, slots: np.ndarray) -> np.ndarray:
    mean, share = np.zeros(sums.shape[1], np.float32), np.float32(1) / sizes[slots].sum()
    for slot in slots:
        _add(mean, share, sums[slot])
    return mean


@_compiled
def _tell_apart(
    outputs: np.ndarray, hidden: np.ndarray, target: int, negatives: np.ndarray, rate: float, gradient: np.ndarray
) -> None:
    """A logistic step for the target and for each negative. `gradient` receives the step for `hidden`."""
    gradient[:] = 0
    for turn in range(len(negatives) + 1):
        word = negatives[turn - 1] if turn else target
        if turn and word == target:
            continue
        output, logit = outputs[word], np.float32(0)
        for dimension in range(len(hidden)):
            logit += hidden[dimension] * output[dimension]
        error = np.float32(rate * ((turn == 0) - (1 + np.tanh(logit / 2)) / 2))  # the sigmoid, without overflow
        _add(gradient, error, output)
        _add(output, error, hidden)


@_compiled
def _add(total: np.ndarray, factor: np.float32, vector: np.ndarray) -> None:
    for dimension in range(len(total)):
        total[dimension] += factor * vector[dimension]
