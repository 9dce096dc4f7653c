"""Whether some texts are a log: lines that a program wrote from templates, with their variable parts filled in."""

import re
from collections import Counter

from tadl.batch import sample_rows, select
from tadl.text.templates import Templates, without_values
from tadl.text.variables import opens_with_stamp

GLANCED_LINES, GLANCED_CHARACTERS, GLANCED_SHARE = 200, 300, 0.25  # a first look, which settles it for prose
SAMPLED_LINES = 2000
LEARNT_LINES = 50_000
# Of the distinct lines, those that share their template. Lines that carry times are likelier to be a log.
SHARED, SHARED_IF_STAMPED = 0.8, 0.5
# A file that holds each of its tickets a few times, under other numbers, is no log: it has no common template.
COMMONEST, THEIR_SHARE, LINES_PER_TEMPLATE = 20, 0.25, 10
_DIGIT = re.compile(r"[0-9]")


def templates_of_log(texts: list[str], seed: int) -> Templates | None:
    """None if the texts are no log."""
    distinct = list(dict.fromkeys(texts))
    glanced = [line[:GLANCED_CHARACTERS] for line in _sample(distinct, GLANCED_LINES, seed)]
    if _shared(_template_counts(glanced), len(glanced)) < GLANCED_SHARE:
        return None
    lines = _sample(distinct, SAMPLED_LINES, seed)
    counts = _template_counts(lines)
    has_common = sum(counts[:COMMONEST]) >= THEIR_SHARE * len(lines) or LINES_PER_TEMPLATE * len(counts) <= len(lines)
    if not has_common or _shared(counts, len(lines)) < (SHARED_IF_STAMPED if are_stamped(lines) else SHARED):
        return None
    return Templates().fit(_sample(texts, LEARNT_LINES, seed), with_names=True)


def are_stamped(lines: list[str]) -> bool:
    """Whether most of them open with a time."""
    return 2 * sum(map(opens_with_stamp, lines)) > len(lines)


def _template_counts(lines: list[str]) -> list[int]:
    """Falling, and of the lines with a number."""
    numbered = [*filter(_DIGIT.search, lines)]
    if len(numbered) < GLANCED_SHARE * len(lines):
        return []
    templates = Templates().fit(numbered, with_names=True)
    return sorted(Counter(map(without_values, map(templates.mask, numbered))).values(), reverse=True)


def _shared(counts: list[int], total: int) -> float:
    return sum(count for count in counts if count > 1) / max(1, total)


def _sample(lines: list[str], most: int, seed: int) -> list[str]:
    return list(select(lines, sample_rows(len(lines), most, seed)))
