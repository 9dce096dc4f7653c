"""What the user has settled: texts and templates given many times as normal, and those given as anomalies."""

import numpy as np

from tadl.batch import Documents
from tadl.calibration.families import fingerprints
from tadl.calibration.templates import Templates
from tadl.component import Component


class Verdicts(Component):
    templates_: Templates
    normal_: np.ndarray  # template keys
    anomalous_: np.ndarray  # template keys, and the fingerprints of the known anomalies themselves

    @classmethod
    def of(cls, templates: Templates, normal: np.ndarray, anomalous: np.ndarray) -> "Verdicts":
        verdicts = cls()
        verdicts.templates_, verdicts.normal_, verdicts.anomalous_ = templates, np.unique(normal), np.unique(anomalous)
        return verdicts

    def overrule(self, documents: Documents, scores: np.ndarray, ordinary: float, extreme: float) -> np.ndarray:
        """The scores, with the normal texts' at most `ordinary` and the anomalies' at least `extreme`."""
        if not len(self.normal_) and not len(self.anomalous_):
            return scores
        keys = self.templates_.keys(documents)
        settled = np.where(np.isin(keys, self.normal_), np.minimum(scores, ordinary), scores)
        if len(self.anomalous_):
            known = np.isin(keys, self.anomalous_) | np.isin(fingerprints(documents), self.anomalous_)
            settled[known] = np.maximum(scores[known], extreme)
        return settled
