"""The HTML report of `tadl score`: one file, in which the user's text is only ever text."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

from tadl.detector import Detector
from tadl.experiments.pages import fill
from tadl.explanation import Explanation
from tadl.messages import printable, progress
from tadl.text import WORD, words

if TYPE_CHECKING:
    from tadl.experiments.scoring import Verdict

EXPLAINED = 100  # each costs a scoring for every word
CONTEXT = 300  # characters shown on each side of the odd passage of a long text


def render(detector: Detector, name: str, verdict: "Verdict", texts: dict[int, str]) -> str:
    flags = verdict.flags
    shown = verdict.oddest(len(texts))[: max(int(flags.sum()) + 5, 20)].tolist()
    explanations: list[Explanation] = []
    for start in progress(
        range(0, min(len(shown), EXPLAINED) if detector.pipeline.reads_text else 0, 20), "Explaining"
    ):
        explanations += detector.explain([texts[row] for row in shown[start : start + 20]])
    groups = _groups(detector, [each for row, each in zip(shown, explanations, strict=False) if flags[row]])
    group_of = {member: number for number, group in enumerate(groups, 1) for member in group["members"]}
    cards = [
        {
            "record": row + 1,
            "score": verdict.scores[row],
            "p_value": None if verdict.p_values is None else verdict.p_values[row],
            "flagged": flags[row],
            "group": group_of.get(rank),
            "whole": printable(texts[row][:20_000]),
            **(_explained(explanations[rank]) if rank < len(explanations) else {"pieces": [(texts[row][:600], 0)]}),
        }
        for rank, row in enumerate(shown)
    ]
    unlisted = max(0, int(flags.sum()) - len(shown))
    chart = _histogram(verdict)
    return fill(
        "report.html", name=name, summary=verdict.summary, cards=cards, groups=groups, chart=chart, unlisted=unlisted
    )


def _explained(explanation: Explanation) -> dict[str, Any]:
    """The text in pieces, each with how strongly to mark it."""
    text, (start, end) = explanation.text, explanation.passage
    strongest = max([weight for _, weight in explanation.words] + [1e-12])
    marks = {word: weight / strongest for word, weight in explanation.words[:6] if weight > 0.25 * strongest}
    pieces, at = [], start
    for match in WORD.finditer(text, start, end):
        if match[0].lower() in marks:
            pieces += [(text[at : match.start()], 0.0), (match[0], marks[match[0].lower()])]
            at = match.end()
    return {
        "before": "… " * (start > CONTEXT) + printable(text[max(0, start - CONTEXT) : start]),
        "pieces": [(printable(piece), mark) for piece, mark in [*pieces, (text[at:end][:5000], 0.0)]],
        "after": printable(text[end : end + CONTEXT]) + " …" * (end + CONTEXT < len(text)),
        "passage": (start, end) if end - start < len(text) else None,
        "nearest": [printable(each[:400]) + " …" * (len(each) > 400) for each in explanation.nearest],
        "view": explanation.view,
    }


def _groups(detector: Detector, flagged: list[Explanation]) -> list[dict[str, Any]]:
    """Flagged texts that resemble each other, named by the words that they share."""
    passages = [detector.pipeline.model_.prepare(each.text[slice(*each.passage)]) for each in flagged]
    if len(passages) < 2 or not any(map(words, passages)):
        return []
    bags = TfidfVectorizer(analyzer=words)
    weights = bags.fit_transform(passages).toarray()
    batch = detector.pipeline.read(passages)
    vectors = batch.vectors if len(batch.vectors) == len(passages) else weights
    # The extra column gives a direction to a row of zeros, for which a cosine is not defined.
    vectors = np.column_stack([vectors, np.full(len(vectors), 1e-9)])
    clustering = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=0.65)
    labels, groups = clustering.fit_predict(vectors), []
    for label in np.argsort(-np.bincount(labels), kind="stable")[:10]:
        if len(members := np.flatnonzero(labels == label)) > 1:
            blame = dict.fromkeys(bags.get_feature_names_out(), 0.0)
            for member in members:
                for word, weight in flagged[member].words:
                    blame[word] = blame.get(word, 0) + max(weight, 0)
            shared = weights[members].sum(0) * np.array([*blame.values()])[: weights.shape[1]]
            groups.append({"members": members.tolist(), "words": bags.get_feature_names_out()[np.argsort(-shared)[:3]]})
    return groups


def _histogram(verdict: "Verdict") -> dict[str, Any]:
    """Bar heights, ticks and the threshold, as shares of the chart's size."""
    scores = verdict.scores[np.isfinite(verdict.scores)]
    threshold = verdict.threshold if verdict.threshold is not None and np.isfinite(verdict.threshold) else None
    span = np.r_[
        np.quantile(scores, [0, 0.998]) if len(scores) else [0, 1],
        verdict.reference[:1],
        [] if threshold is None else threshold,
    ]
    edges = np.histogram_bin_edges(span, int(np.clip(2.5 * np.sqrt(len(scores)), 15, 60)))
    shares = [
        np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / max(1, len(values))
        for values in (scores, verdict.reference)
    ]
    bars, reference = np.array(shares) / (np.max(shares) or 1)
    return {
        "bars": list(zip(bars, edges[1:] + edges[:-1] > 2 * (np.inf if threshold is None else threshold), strict=True)),
        "reference": reference.tolist() if len(verdict.reference) else [],
        "ticks": [(share, f"{edges[0] + share * np.ptp(edges):.3g}") for share in (0, 0.25, 0.5, 0.75, 1)],
        "threshold": None if threshold is None else ((threshold - edges[0]) / np.ptp(edges), f"{threshold:.3g}"),
    }
