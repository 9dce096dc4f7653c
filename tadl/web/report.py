"""The HTML report of `tadl score`: one file, in which the user's text is only ever text."""

from typing import Any

import numpy as np

from tadl.batch import chunks
from tadl.calibration.assessment import Assessment
from tadl.calibration.scorer import Scorer
from tadl.explanation import Explanation, explain
from tadl.grouping import Group
from tadl.messages import printable, progress
from tadl.text.checks import canonical
from tadl.text.words import WORD
from tadl.web.pages import fill

EXPLAINED, EXPLAINED_AT_ONCE = 100, 20  # each costs a scoring for every word
NEAREST_SHOWN = 3
MOST_MARKS, WEAKEST_MARK = 6, 0.25  # words in a text, and the least weight beside the strongest word's
# Characters shown: of a whole text, of its start, of its odd passage, on each side of that, and of a normal text.
WHOLE, START, PASSAGE, CONTEXT, NEAREST = 20_000, 600, 5000, 300, 400
LEAST_BARS, MOST_BARS = 15, 60
LEAST_HEIGHT = 0.03  # of a bar, so that a few flags show beside a log's many known lines
MOST_TICKS = 8
CHART_END = 0.998  # the quantile of the scores at which the chart ends, as a few extremes would flatten the rest


def render(
    scorer: Scorer,
    name: str,
    found: Assessment,
    extras: dict[str, np.ndarray],
    summary: list[str],
    groups: list[Group],
    texts: dict[int, str],
) -> str:
    """`texts` has the rows to show, oddest first. `extras` has each row's group and, in a ranking, its copies."""
    explained = list(texts)[:EXPLAINED] if scorer.pipeline.reads_text else []
    explanations: dict[int, Explanation] = {}
    for part in progress(chunks(len(explained), EXPLAINED_AT_ONCE), "Explaining"):
        rows = explained[part]
        explanations.update(zip(rows, explain(scorer, [texts[row] for row in rows], NEAREST_SHOWN), strict=True))

    def card(row: int, text: str) -> dict[str, Any]:
        said = scorer.pipeline.preparer_.unwrap(canonical(text))
        return {
            "record": row + 1,
            "score": found.scores[row],
            "p_value": found.p_values[row] if found.calibration else None,
            "flagged": found.flags[row],
            "reason": found.reasons[row],
            "category": None if found.categories is None else found.categories[row],
            **{name: values[row] for name, values in extras.items()},
            "whole": printable(text[:WHOLE]),
            "is_cut": len(text) > START or said != canonical(text),
            "pieces": [(printable(said[:START]), 0)],
            **(_explained(explanations[row], said) if row in explanations else {}),
        }

    cards = [card(row, text) for row, text in texts.items()]
    unlisted = int(found.flags.sum() - found.flags[list(texts)].sum())
    shown = {"groups": groups, "group_count": int(extras["group"].max(initial=0)), "cards": cards, "unlisted": unlisted}
    return fill("report.html", name=name, summary=summary, chart=_histogram(found), **shown)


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


def _histogram(found: Assessment) -> dict[str, Any]:
    """Bar heights, ticks and the threshold, as shares of the chart's size."""
    scores, threshold = found.scores[~np.isnan(found.scores)], found.threshold
    normal = found.calibration.normal_scores if found.calibration else np.empty(0)
    reach = np.quantile(scores, [0, CHART_END]) if len(scores) else [0, 1]
    bar_count = int(np.clip(2.5 * np.sqrt(len(scores)), LEAST_BARS, MOST_BARS))
    edges = np.histogram_bin_edges(np.r_[reach, normal[:1], [] if threshold is None else threshold], bar_count)

    def counts(values: np.ndarray) -> np.ndarray:
        return np.histogram(values.clip(edges[0], edges[-1]), edges)[0]

    both = np.array([counts(values) / max(1, len(values)) for values in (scores, normal)])
    heights, normal_heights = both / (both.max() or 1)
    heights = np.where(heights > 0, heights.clip(LEAST_HEIGHT), 0)
    is_flagged = 2 * counts(found.scores[found.flags]) > counts(scores)
    return {
        "bars": list(zip(heights, is_flagged, strict=True)),
        "reference": normal_heights.tolist() if len(normal) else [],
        "ticks": [((tick - edges[0]) / np.ptp(edges), f"{tick:g}") for tick in _ticks(edges[0], edges[-1])],
        "threshold": None if threshold is None else ((threshold - edges[0]) / np.ptp(edges), f"{threshold:.3g}"),
    }


def _ticks(low: float, high: float) -> list[float]:
    from matplotlib.ticker import MaxNLocator  # slow to import

    return [tick for tick in MaxNLocator(MOST_TICKS, steps=[1, 2, 5]).tick_values(low, high) if low <= tick <= high]
