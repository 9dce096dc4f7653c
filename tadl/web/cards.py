"""One text as the report and the review page show it, for the macro `card` of components.html."""

from typing import Any

from tadl.calibration.assessment import Assessment
from tadl.explanation import Explanation
from tadl.messages import printable
from tadl.pipeline import Pipeline
from tadl.text.checks import canonical
from tadl.text.words import WORD

NEAREST_SHOWN = 3
MOST_MARKS, WEAKEST_MARK = 6, 0.25  # words in a text, and the least weight beside the strongest word's
# Characters shown: of a whole text, of its start, of its odd passage, on each side of that, and of a normal text.
WHOLE, START, PASSAGE, CONTEXT, NEAREST = 20_000, 600, 5000, 300, 400


def card(pipeline: Pipeline, text: str, found: Assessment, row: int, explanation: Explanation | None) -> dict[str, Any]:
    said = pipeline.preparer_.unwrap(canonical(text))
    return {
        "score": found.scores[row],
        "p_value": found.p_values[row] if found.calibration else None,
        "flagged": found.flags[row],
        "reason": found.reasons[row],
        "category": None if found.categories is None else found.categories[row],
        "whole": printable(text[:WHOLE]),
        "is_cut": len(text) > START or said != canonical(text),
        "pieces": [(printable(said[:START]), 0)],
        **(_explained(explanation, said) if explanation else {}),
    }


def _explained(explanation: Explanation, said: str) -> dict[str, Any]:
    """What the text says in pieces, each with how strongly to mark it."""
    start = said.find(explanation.excerpt)
    end = start + len(explanation.excerpt)
    strongest = max([weight for _, weight in explanation.words] + [1e-12])
    strengths = {word: weight / strongest for word, weight in explanation.words[:MOST_MARKS]}
    pieces, at = [], start
    for match in WORD.finditer(said, start, min(end, start + PASSAGE)):
        if (strength := strengths.get(match[0].lower(), 0)) > WEAKEST_MARK:
            pieces += [(said[at : match.start()], 0.0), (match[0], strength)]
            at = match.end()
    pieces.append((said[at:end][:PASSAGE], 0.0))
    return {
        "before": "… " * (start > CONTEXT) + printable(said[max(0, start - CONTEXT) : start]),
        "pieces": [(printable(piece), strength) for piece, strength in pieces],
        "after": printable(said[end : end + CONTEXT]) + " …" * (end + CONTEXT < len(said)),
        "passage": explanation.passage if end - start < len(said) else None,
        "nearest": [printable(each[:NEAREST]) + " …" * (len(each) > NEAREST) for each in explanation.nearest],
    }
