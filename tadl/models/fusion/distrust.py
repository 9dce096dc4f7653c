"""For training text that may hold anomalies: its oddest texts count as farther away, and their words not at all."""

import numpy as np

from tadl.batch import Batch
from tadl.messages import TadlError
from tadl.models.fusion.surprisal import Surprisal
from tadl.models.fusion.view import View, joined
from tadl.models.fusion.views.meaning import Meaning
from tadl.models.multiview import Views

FAR_WEIGHT = 0.5  # of the farther neighbours' distance, which is high for rare normal topics too


def distrust_oddest(
    share: float, batch: Batch, views: dict[str, View], left_out: Views, scales: dict[str, list[float]]
) -> dict[str, np.ndarray]:
    """Changes the fitted views, and returns their new leave-one-out scores."""
    meaning = views.get("meaning")
    if not isinstance(meaning, Meaning):
        raise TadlError("model.distrust needs the meaning view. Use that view, or set model.distrust=0.")
    counting = {name: view for name, view in views.items() if isinstance(view, Surprisal)}

    # Anomalies vouch for each other, so suspicion looks past the nearer half of a text's neighbours.
    distances, rows = meaning.index_.search_own(np.arange(len(batch)), meaning.k)
    far_distance = distances[:, meaning.k // 2 :].mean(1)
    isolation = (far_distance - far_distance.mean()) / (far_distance.std() / FAR_WEIGHT or 1)
    suspicion = joined(views, {"meaning": isolation} | {name: left_out[name] for name in counting})
    excess = (suspicion - np.quantile(suspicion, 1 - share)).clip(0)

    _, distance_scale = scales["meaning"]
    meaning.handicaps_ = (excess * distance_scale).astype(np.float32)
    recounted = {name: view.count(batch, np.flatnonzero(excess == 0)) for name, view in counting.items()}
    return {"meaning": meaning.mean_distance(distances, rows), **recounted}
