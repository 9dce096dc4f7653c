"""Numbers that masking must not hide: a new code where training had only a few, or a count far beyond any seen."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from tadl.text.names import FEW_VALUES
from tadl.text.variables import Place

LINES_PER_VALUE = 20  # that show a place to have few values. A new one then has about one chance in twenty
LINES_PER_OUTCOME = 2  # where its label or its value says as much
LONGEST_CODE, LONGEST_OUTCOME = 3, 12  # characters
SPARE_DIGITS = 2  # that a count may gain
HTTP_OK = "200"

_OUTCOME = re.compile(r"(?i)status|code$|error$|errno|result$|return|exit|^(?:rc|ret|err)$")
_HTTP_STATUS = re.compile(r"[1-5][0-9][0-9]")
_COUNT = re.compile(r"[0-9]+(?:[mnu]?s|[KMG]?B)?")
_IDENTITY = re.compile(r"(?i)id$|port$|thread|process|session|version|line$")


class Usual(NamedTuple):
    """What a place takes: any of the values, or any number that is no longer than `room`."""

    values: list[str]
    room: int


def usual_at(place: Place, seen: list[str]) -> Usual | None:
    """From a place's values in the order of the lines. None if it takes anything."""
    counts = Counter(seen)
    longest, repeated = max(map(len, counts)), sorted(value for value, count in counts.items() if count > 1)
    lines_per_value = len(seen) / len(counts) if len(counts) <= FEW_VALUES else 0

    is_http = counts[HTTP_OK] > 1 and all(map(_HTTP_STATUS.fullmatch, counts))
    is_outcome = is_http or (not place.offset and _OUTCOME.search(place.before))
    if is_outcome and longest <= LONGEST_OUTCOME and lines_per_value >= LINES_PER_OUTCOME:
        return Usual(repeated, 0)
    is_count = all(map(_COUNT.fullmatch, counts)) and not place.is_label and not _IDENTITY.search(place.before)
    if not is_count or len(seen) < LINES_PER_VALUE:
        return None
    is_code = longest <= LONGEST_CODE and all(map(str.isdigit, counts))
    if is_code and lines_per_value >= LINES_PER_VALUE and not _moves_on(seen, len(counts)):
        return Usual(_with_neighbours(repeated), 0)
    return Usual([], longest + SPARE_DIGITS)


def _moves_on(seen: list[str], distinct: int) -> bool:
    """Whether no value came back once it had changed, as with an epoch or a stage."""
    return 0 < sum(earlier != later for earlier, later in pairwise(seen)) < distinct


def _with_neighbours(values: list[str]) -> list[str]:
    """Workers 1 to 4 are counted, and a fifth is no news."""
    numbers = [*map(int, values)]
    low, high, reach = min(numbers), max(numbers), len(numbers) - 1
    nearby = range(max(0, low - reach), high + reach + 1) if high - low <= 2 * reach else []
    return sorted({*values, *map(str, nearby)})
