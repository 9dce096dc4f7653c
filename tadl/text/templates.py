"""A line's template: its words, with a mark for each run of variable parts and a wildcard for each name.

A number that is unusual for its place is not hidden. It follows the template, which holds no digit itself.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, cached_property, lru_cache

import numpy as np

from tadl.component import Component
from tadl.storage.hashes import fingerprint, fingerprints
from tadl.text.codes import usual_at
from tadl.text.names import Tokens, open_places, opened, patterns_with_names
from tadl.text.variables import MARK, Place, form_of, split_numbers

CACHED_SKELETONS, LONGEST_CACHED = 10_000, 2000  # and their characters, which bounds memory in a stream
_UNUSUAL_VALUES = re.compile(r" [0-9].*")

Checks = list[tuple[int, list[str], int]]  # a number's position in the line, with the fields of a `Usual`


class Templates(Component):
    """It keeps hashes and a few codes, and no words."""

    known_: np.ndarray  # fingerprints of the templates that it learnt from
    patterns_: np.ndarray  # and of those that have names
    layouts_: list[list[int]]  # of the patterns: the number of tokens, and then the places of the names
    usual_: dict[int, tuple[list[str], int]]  # a `Usual`, by the fingerprint of its place

    def fit(self, lines: list[str], with_names: bool) -> "Templates":
        read, forms, seen = cache(form_of), Counter[Tokens](), defaultdict(list)
        for skeleton, numbers in map(split_numbers, lines):
            form = read(skeleton)
            forms[form.tokens] += 1
            for position, place in form.places.items():
                seen[place].append(numbers[position])

        patterns = patterns_with_names(forms) if with_names else []
        self.patterns_ = np.unique(fingerprints([*map(" ".join, patterns)]))
        self.layouts_ = [*map(list, sorted({(len(pattern), *open_places(pattern)) for pattern in patterns}))]
        self.known_ = np.unique(fingerprints([*map(self._template, forms)]))
        self.usual_ = {_key(place): usual for place, values in seen.items() if (usual := usual_at(place, values))}
        return self

    def mask(self, line: str) -> str:
        skeleton, numbers = split_numbers(line)
        template, checks = self._recall(skeleton) if len(skeleton) <= LONGEST_CACHED else self._read(skeleton)
        for position, values, room in checks:
            if len(number := numbers[position]) > room and number not in values:
                template += f" {number}"
        return template

    @cached_property
    def _recall(self) -> Callable[[str], tuple[str, Checks]]:
        return lru_cache(CACHED_SKELETONS)(self._read)

    def _read(self, skeleton: str) -> tuple[str, Checks]:
        form = form_of(skeleton)
        template = self._template(form.tokens)
        if not _holds(self.known_, template):
            return template, []
        usual = {position: self.usual_.get(_key(place)) for position, place in form.places.items()}
        return template, [(position, *each) for position, each in usual.items() if each]

    def _template(self, tokens: Tokens) -> str:
        for length, *places in self.layouts_:
            if length == len(tokens) and _holds(self.patterns_, pattern := " ".join(opened(tokens, places))):
                return pattern
        return " ".join(tokens) or MARK


def without_values(masked: str) -> str:
    """The template alone, without the unusual numbers that follow it."""
    return _UNUSUAL_VALUES.sub("", masked)


def _key(place: Place) -> int:
    return fingerprint(repr(tuple(place)))


def _holds(rising: np.ndarray, text: str) -> bool:
    at = rising.searchsorted(key := fingerprint(text))
    return bool(at < len(rising) and rising[at] == key)
