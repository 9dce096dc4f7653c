"""What `tadl score` found in a file, as sentences and as JSON."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np

from tadl.calibration.assessment import Assessment
from tadl.drift import Drift
from tadl.grouping import Group
from tadl.messages import excerpt, p_phrase
from tadl.workflows.findings import one_line

Mode = Literal["run", "adapted", "ranked"]
PRINTED_GROUPS, PRINTED_TOPICS = 10, 3


@dataclass
class Summary:
    """A field that does not apply is None."""

    groups: list[Group]  # of the flags, largest first
    mode: Mode
    scored: int
    empty: int  # records with no text
    flagged: int | None = None
    expected_by_chance: float | None = None
    false_alarm_rate: float | None = None
    false_discovery_rate: float | None = None
    threshold: float | None = None
    held_out: int | None = None  # normal texts that set the threshold
    shifted: bool | None = None  # whether the test for drift found any
    drift: Drift | None = None
    set_aside: str | None = None  # a sentence on what was not read
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, found: Assessment, mode: Mode, rate: float, discovery_rate: float | None) -> "Summary":
        empty = int(np.isnan(found.scores).sum())
        summary = cls([], mode, len(found.scores) - empty, empty)
        if found.calibration is None:
            return summary
        summary.flagged, summary.threshold = int(found.flags.sum()), found.threshold
        summary.false_alarm_rate, summary.false_discovery_rate = None if discovery_rate else rate, discovery_rate
        if mode != "ranked":
            summary.held_out = len(found.calibration.scores)
            summary.expected_by_chance = None if discovery_rate else round(rate * summary.scored, 2)
        return summary

    def note(self, drift: Drift) -> None:
        self.drift, self.shifted = drift, drift.drifted

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    def group_lines(self) -> list[str]:
        if not self.groups:
            return []
        lines = [f"  {'group':>5} {'size':>7} {'first':>8}  {'name':<32} example"]
        for each in self.groups[:PRINTED_GROUPS]:
            figures = f"  {each.group:>5} {each.size:>7,} {each.first_record:>8}"
            lines.append(f"{figures}  {excerpt(each.name, 32):<32} {one_line(each.example, 60)}")
        rest = (self.flagged or 0) - sum(each.size for each in self.groups[:PRINTED_GROUPS])
        return lines + [f"  Further groups hold {rest:,} more. The column group has them all."] * (rest > 0)

    def lines(self, for_terminal: bool = True) -> list[str]:
        counts = f"Scored {self.scored:,} {'text' if self.scored == 1 else 'texts'}."
        if self.empty:
            counts += f" Records with an empty text, and no score: {self.empty:,}."
        lines = [counts, *filter(None, [self.set_aside]), *(f"Warning: {warning}" for warning in self.warnings)]
        if self.flagged is None:
            return [*lines, "This run has calibration=0: scores, but no flags."]
        threshold = math.inf if self.threshold is None else self.threshold
        lines.append(self._flags() + (f" Threshold: {threshold!r}" if for_terminal else ""))
        if not self.flagged and (fewest := self._fewest_discoveries()) > 1:
            lines.append(f"With this few training texts, none is flagged unless {fewest:,} stand out. Train on more.")
        if self.drift and self.drift.drifted:
            lines.append(
                f"The text has shifted since training, or holds many anomalies ({p_phrase(self.drift.p_value)})."
            )
            lines += [f"  {topic}" for topic in self.drift.topics[: PRINTED_TOPICS * for_terminal]]
        return lines

    def _flags(self) -> str:
        if self.mode == "ranked":
            return (
                f"With no run, the file was ranked against itself. The oddest {self.false_alarm_rate:.0%} "
                f"({self.flagged:,}) are flagged, whether or not any is an anomaly."
            )
        if self.false_discovery_rate:
            return (
                f"Flagged {self.flagged:,} at a false discovery rate of {self.false_discovery_rate:g}: "
                f"about {self.false_discovery_rate:.0%} of the flags, at most, should be false."
            )
        return (
            f"Flagged {self.flagged:,} ({(self.flagged or 0) / max(1, self.scored):.1%}); about "
            f"{self.expected_by_chance:,.0f} would be by chance, at a false-alarm rate of {self.false_alarm_rate:g}."
        )

    def _fewest_discoveries(self) -> int:
        """How many texts must have the smallest possible p-value before Benjamini-Hochberg flags any."""
        if not (self.false_discovery_rate and self.held_out):
            return 0
        return math.ceil(self.scored / self.false_discovery_rate / (self.held_out + 1))
