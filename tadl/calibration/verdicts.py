"""What the user has settled: texts and templates given many times as normal, and those given as anomalies."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tadl.batch import Documents, Scores, positions_in
from tadl.component import Component
from tadl.pipeline import Pipeline
from tadl.storage.hashes import fingerprints

KNOWN_ANOMALY = "matches a known anomaly"


def keys_of_forms(normalised: Documents) -> np.ndarray:
    """Inverted, so that a form is never taken for the text or the template that is spelt like it."""
    return ~fingerprints(normalised)


class Verdicts(Component):
    normal_: np.ndarray  # rising keys of templates
    anomalous_: np.ndarray  # rising keys of templates and forms, and the fingerprints of the known anomalies themselves
    common_: np.ndarray  # rising keys of the templates and forms that are too common for one anomaly to condemn

    @classmethod
    def of(cls, normal: np.ndarray, anomalous: np.ndarray, common: np.ndarray) -> "Verdicts":
        verdicts = cls()
        verdicts.normal_, verdicts.anomalous_, verdicts.common_ = map(np.unique, (normal, anomalous, common))
        return verdicts

    def overrule(
        self, pipeline: Pipeline, documents: Documents, scores: Scores, bounds: Callable[[], tuple[float, float]]
    ) -> Scores:
        """`bounds` gives the most that a familiar text may score, and the least that a known anomaly may."""
        if not len(self.normal_) and not len(self.anomalous_):
            return scores
        ordinary, extreme = bounds()
        keys = fingerprints(pipeline.templates(documents))
        values = np.where(positions_in(self.normal_, keys) >= 0, np.minimum(scores.values, ordinary), scores.values)
        if not len(self.anomalous_):
            return replace(scores, values=values)
        form_keys = keys_of_forms(pipeline.normalise(documents))
        is_known = (positions_in(self.anomalous_, np.stack([fingerprints(documents), keys, form_keys])) >= 0).any(0)
        values[is_known] = np.maximum(scores.values[is_known], extreme)
        return replace(scores, values=values, reasons=np.where(is_known, KNOWN_ANOMALY, scores.reasons))
