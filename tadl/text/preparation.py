"""The stage that takes what a person or a program said out of what a file holds."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np

from tadl.batch import Documents
from tadl.component import Component
from tadl.storage.hashes import fingerprint, fingerprints
from tadl.text.boilerplate import Boilerplate
from tadl.text.checks import canonical
from tadl.text.logs import templates_of_log
from tadl.text.markup import without_colours, without_html
from tadl.text.records import parsed, said, users_turns
from tadl.text.replies import without_replies
from tadl.text.templates import Templates
from tadl.text.variables import without_stamps

LONGEST_NOTICE = 500  # characters of a text in prose that may follow a template
VARIABLE_PARTS = "times, ids, addresses and counts"
_DIGIT = re.compile(r"[0-9]")

Steps = dict[str, Callable[[str], str]]  # by what each sets aside


class Preparer(Component):
    """This one sets nothing aside. A `tally` counts the texts from which each kind of thing was."""

    is_log = False

    singled_out_: np.ndarray = np.empty(0, np.int64)  # the `keys_of_lines` of a log's lines that have a verdict

    def keys_of_lines(self, texts: Documents) -> np.ndarray:
        """For each line of a log, the fingerprints of its template and of itself. Other texts have none."""
        return np.empty((len(texts), 0), np.int64)

    def unwrap(self, text: str, tally: Counter[str] | None = None) -> str:
        """What a reader would take the text to say."""
        return text

    def prepare(self, texts: list[str], tally: Counter[str] | None = None) -> list[str]:
        """What the model is to judge."""
        return [self.unwrap(text, tally) for text in texts]

    def template(self, prepared: str) -> str:
        """Equal for prepared texts that differ only in their variable parts."""
        return prepared


class Unwrapper(Preparer):
    """Prose loses its markup, quotations and boilerplate. A log's line becomes its template."""

    timestamps: bool = False  # whether they are read, in which case nothing is taken for a log

    is_log_: bool
    boilerplate_: Boilerplate
    templates_: Templates

    @property
    def is_log(self) -> bool:  # type: ignore[override]
        return self.is_log_

    def fit(self, texts: list[str], anomalies: list[str], seed: int, tally: Counter[str]) -> list[str]:
        """Returns the prepared texts."""
        texts = [_apply(_ANY_TEXT, text, tally) for text in texts]
        templates = None if self.timestamps else templates_of_log(texts, seed)
        self.is_log_, self.singled_out_ = templates is not None, np.empty(0, np.int64)
        if templates:
            self.templates_, self.boilerplate_ = templates, Boilerplate().fit([], seed)
            self.singled_out_ = np.unique(self.keys_of_lines(anomalies))
            return self._masked(texts, tally)

        texts = [_apply(self._prose_steps, text, tally) for text in texts]
        self.boilerplate_ = Boilerplate().fit(list(dict.fromkeys(texts)), seed)
        texts = [_apply(self._learnt_steps, text, tally) for text in texts]
        self.templates_ = Templates().fit([*filter(_may_be_notice, texts)], with_names=False)
        return texts

    def keys_of_lines(self, texts: Documents) -> np.ndarray:
        if not self.is_log_:
            return super().keys_of_lines(texts)
        lines = [*map(self.unwrap, texts)]
        masked = [*map(self.templates_.mask, lines)]
        return np.column_stack([fingerprints(masked), fingerprints([*map(_with_values, masked, lines)])])

    def unwrap(self, text: str, tally: Counter[str] | None = None) -> str:
        return _apply(self._steps, text, tally)

    def prepare(self, texts: list[str], tally: Counter[str] | None = None) -> list[str]:
        unwrapped = [_apply(self._steps, text, tally) for text in texts]
        return self._masked(unwrapped, tally) if self.is_log_ else unwrapped

    def template(self, prepared: str) -> str:
        if self.is_log_:
            return prepared.partition("\n")[0]
        return self.templates_.mask(prepared) if _may_be_notice(prepared) and not self.timestamps else prepared

    @cached_property
    def _steps(self) -> Steps:
        # Markup in a log line is no wrapping, and may be an attack.
        return _ANY_TEXT if self.is_log_ else _ANY_TEXT | self._prose_steps | self._learnt_steps

    @property
    def _prose_steps(self) -> Steps:
        return _PROSE if self.timestamps else _STAMPED_PROSE

    @property
    def _learnt_steps(self) -> Steps:
        return {"recurring passages": self.boilerplate_.remove}

    def _masked(self, lines: list[str], tally: Counter[str] | None) -> list[str]:
        if tally is not None:
            tally[VARIABLE_PARTS] += len(lines)
        masked = [*map(self.templates_.mask, lines)]
        if not len(self.singled_out_):
            return masked
        # A known anomaly may share its template with a thousand normal lines, so it keeps its values.
        singled_out = set(self.singled_out_.tolist())
        suspect = {template for template in set(masked) if fingerprint(template) in singled_out}
        for row, template in enumerate(masked):
            if template in suspect and fingerprint(whole := _with_values(template, lines[row])) in singled_out:
                masked[row] = whole
        return masked


def describe(tally: Counter[str]) -> str:
    """One line on what was set aside, or none."""
    parts = [f"{what} in {count:,} {'text' if count == 1 else 'texts'}" for what, count in tally.items() if count]
    return f"Set aside: {'; '.join(parts)}." if parts else ""


def _from_json(text: str) -> str:
    value = parsed(text) if text[0] in "[{" else None
    return text if value is None else canonical(said(value) or text)


_ANY_TEXT: Steps = {"JSON": _from_json, "colour codes": without_colours}
_PROSE: Steps = {"HTML": without_html, "other speakers": users_turns, "quoted mail and signatures": without_replies}
_STAMPED_PROSE: Steps = _PROSE | {"timestamps": without_stamps}


def _apply(steps: Steps, text: str, tally: Counter[str] | None) -> str:
    """A step that would leave nothing is passed over, so that every text is still scored."""
    for what, step in steps.items():
        rest = step(text)
        if rest != text and rest.strip():
            text = rest.strip()
            if tally is not None:
                tally[what] += 1
    return text


def _may_be_notice(text: str) -> bool:
    return len(text) <= LONGEST_NOTICE and _DIGIT.search(text) is not None


def _with_values(template: str, line: str) -> str:
    return f"{template}\n{without_stamps(line)}"
