"""The HTML report of `tadl score`: one file, in which the user's text is only ever text."""

from typing import Any

import numpy as np

from tadl.batch import chunks
from tadl.calibration.assessment import Assessment
from tadl.calibration.scorer import Scorer
from tadl.drift import Drift
from tadl.explanation import Explanation, explain
from tadl.grouping import Group
from tadl.messages import progress
from tadl.web.cards import NEAREST_SHOWN, card
from tadl.web.charts import histogram
from tadl.web.pages import fill

EXPLAINED, EXPLAINED_AT_ONCE = 100, 20  # each costs a scoring for every word


def render(
    scorer: Scorer,
    name: str,
    found: Assessment,
    extras: dict[str, np.ndarray],
    summary: list[str],
    groups: list[Group],
    drift: Drift | None,
    texts: dict[int, str],
) -> str:
    """`texts` has the rows to show, oddest first. `extras` has each row's group and, in a ranking, its copies."""
    explained = list(texts)[:EXPLAINED] if scorer.pipeline.reads_text else []
    explanations: dict[int, Explanation] = {}
    for part in progress(chunks(len(explained), EXPLAINED_AT_ONCE), "Explaining"):
        rows = explained[part]
        explanations.update(zip(rows, explain(scorer, [texts[row] for row in rows], NEAREST_SHOWN), strict=True))

    def card_of(row: int) -> dict[str, Any]:
        facts = {"record": row + 1, **{name: values[row] for name, values in extras.items()}}
        return card(scorer.pipeline, texts[row], found, row, explanations.get(row)) | facts

    return fill(
        "report.html",
        name=name,
        summary=summary,
        topics=drift.topics if drift else [],
        groups=groups,
        group_count=int(extras["group"].max(initial=0)),
        chart=histogram(found),
        cards=[*map(card_of, texts)],
        unlisted=int(found.flags.sum() - found.flags[list(texts)].sum()),
    )
