"""The groups of a scored file's flags, as the summary and the report list them."""

import re

import numpy as np

from tadl.batch import members
from tadl.calibration.assessment import Assessment
from tadl.grouping import Group, by_size, names
from tadl.lazy import pd
from tadl.messages import excerpt
from tadl.pipeline import Pipeline
from tadl.text.checks import canonical
from tadl.text.variables import opens_with_stamp

MOST_LISTED, NAMING_TEXTS = 1000, 10  # groups, and the first texts of each that name it
EXAMPLE_CHARACTERS = 300
# Texts in the report: at most and at least, of one template, and just below the threshold.
MOST_SHOWN, LEAST_SHOWN, SHOWN_OF_TEMPLATE, UNFLAGGED_SHOWN = 1000, 20, 3, 5
_HEADER = re.compile(r"^(?:(?:\S*[0-9]\S*|\W+|\[?[A-Z][a-z]{2}) )+")  # numbers, dashes, days and months


def numbered(found: Assessment, groups: np.ndarray) -> np.ndarray:
    """Each flag's group by size, and 0 for any other row."""
    numbers = np.zeros(len(groups), np.int64)
    numbers[found.flags] = by_size(groups[found.flags], found.scores[found.flags])
    return numbers


def naming_rows(numbers: np.ndarray) -> dict[int, list[int]]:
    rows = np.flatnonzero((numbers > 0) & (numbers <= MOST_LISTED))
    return {number: rows[own[:NAMING_TEXTS]].tolist() for number, own in members(numbers[rows]).items()}


def findings(pipeline: Pipeline, numbers: np.ndarray, rows: dict[int, list[int]], texts: dict[int, str]) -> list[Group]:
    """`rows` are the `naming_rows`, and `texts` has theirs."""
    sizes = np.bincount(numbers)
    examples = [[texts[row] for row in own] if pipeline.reads_text else [""] for own in rows.values()]
    prepared = [list(pipeline.prepare(each)) if pipeline.reads_text else each for each in examples]
    return [
        Group(number, int(sizes[number]), own[0] + 1, name, excerpt(readable(pipeline, each[0]), EXAMPLE_CHARACTERS))
        for (number, own), each, name in zip(rows.items(), examples, names(prepared), strict=True)
    ]


def shown_rows(found: Assessment, numbers: np.ndarray, is_log: bool) -> list[int]:
    """The report's texts, oddest first. A large group leaves room for the others."""
    rows = found.oddest(len(numbers))
    flagged, others = rows[found.flags[rows]], rows[~found.flags[rows]]
    turns = pd.Series(flagged).groupby(numbers[flagged]).cumcount().to_numpy()
    by_turn = np.argsort(turns, kind="stable")[: np.count_nonzero(turns < SHOWN_OF_TEMPLATE) if is_log else None]
    chosen = flagged[np.sort(by_turn[:MOST_SHOWN])]
    return [*chosen.tolist(), *others[: max(UNFLAGGED_SHOWN, LEAST_SHOWN - len(flagged))].tolist()][:MOST_SHOWN]


def readable(pipeline: Pipeline, text: str) -> str:
    """Without its wrapping or, in a log, the frames of its stack trace."""
    said = pipeline.preparer_.unwrap(canonical(text))
    return " ".join(line for line in said.split("\n") if not line[:1].isspace()) if pipeline.is_log else said


def one_line(said: str, width: int) -> str:
    """A log line loses its time and its middle, and prose its end."""
    line = excerpt(said, EXAMPLE_CHARACTERS)
    if len(line) <= width or not opens_with_stamp(line):
        return excerpt(line, width)
    line, half = _HEADER.sub("", line) or line, (width - 3) // 2
    return line if len(line) <= width else f"{line[:half]}...{line[-half:]}"
