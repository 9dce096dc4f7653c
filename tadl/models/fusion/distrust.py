"""Training text may hold anomalies, which would vouch for their like. So its oddest texts get less of a say.

That works where normal text is a few broad topics. Where it is many narrow ones, such as intents, a rare one looks just
like a handful of anomalies, and must keep its say. `breadth` tells the two apart.
"""

import numpy as np

from tadl.component import Context
from tadl.compute.statistics import standardised
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.views.centre import Centre
from tadl.models.fusion.views.form import Form
from tadl.models.fusion.views.wording import Wording

NARROW, BROAD = 0.72, 0.82  # the mean distance to the nearest neighbour, over that to the farther half of them
WITH_CATEGORY = 0.25  # of the distrust is left for a text that someone has filed, as a rare category is no anomaly
WITNESSES = {Wording: 1.0, Form: 0.7, Centre: 0.5}  # views that a few like anomalies cannot sway, with their weights


def breadth(batch: Reading) -> float:
    """From 0 for narrow topics, where a text's nearest neighbour is far nearer than the rest, to 1 for broad ones."""
    ratio = batch.distances[:, 0].mean() / (_isolation(batch).mean() or 1)
    return float(np.interp(ratio, [NARROW, BROAD], [0, 1]))


def distrust(batch: Reading, share: float, context: Context) -> np.ndarray:
    """For the oddest `share` of the texts, how far each stands out from the rest, in standard deviations."""
    if not share or not batch.breadth:
        return np.zeros(len(batch))
    suspicion = standardised(_isolation(batch))
    for view, weight in ((cls(), weight) for cls, weight in WITNESSES.items()):
        if view.applies(batch, context):
            suspicion += weight * standardised(view.fit(batch, context))
    suspicion = standardised(suspicion)
    has_category = (batch.categories_or_blanks >= 0) & (batch.categories.max(initial=0) > 0)
    return (
        np.where(has_category, WITH_CATEGORY, 1)
        * batch.breadth
        * (suspicion - np.quantile(suspicion, 1 - share)).clip(0)
    )


def _isolation(batch: Reading) -> np.ndarray:
    """Anomalies are each other's nearest neighbours, so this looks past the nearer half."""
    return batch.distances[:, batch.distances.shape[1] // 2 :].mean(1)
