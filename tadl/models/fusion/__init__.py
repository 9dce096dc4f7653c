"""tadl's default model: several views of a text, each standardised on leave-one-out scores of normal text.

With the views of configs/model/fusion.yaml, and softplus(x) = log(1 + exp(x)), the score is

    logaddexp(meaning + 0.2·wording, form - 1.75) + 0.7·softplus(2·(known - 1.5)) / 2.
"""

import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count, NonNegative, Share
from tadl.compute.statistics import mean_and_scale
from tadl.messages import TadlError, unknown
from tadl.models.fusion.distrust import distrust_oddest
from tadl.models.fusion.view import View, joined
from tadl.models.fusion.views import VIEWS
from tadl.models.multiview import MultiView, Views
from tadl.text.timestamps import without_timestamps

_REFERENCE = re.compile(r"\$\{(\w+)\}")  # "${k}", as a view's setting, stands for the model's k


class Fusion(MultiView):
    """Judges a text by its meaning, its wording and its form together.

    k: the neighbours that the meaning view averages.
    wording, known: the weights of those two views.
    form_margin: how far form must stand out, in standard deviations, to count as much as meaning.
    distrust: the share of the training texts, the oddest, whose say is reduced.
    timestamps: whether dates and times in a text are read.
    uses: the views by name, in the order that they join the score, each with its settings. None drops one.
    """

    uses_anomalies: ClassVar[bool] = True

    k: Count
    wording: NonNegative
    form_margin: NonNegative
    known: NonNegative
    distrust: Share
    timestamps: bool
    uses: dict[str, dict[str, Any] | None]

    views_: dict[str, View]
    scales_: dict[str, list[float]]  # each view's mean and standard deviation on normal text
    left_out_: Views  # of the training passages

    def fit(self, batch: Batch, context: Context) -> None:
        self.views_ = {name: view for name, view in self._new_views().items() if view.applies(batch, context)}
        if not self.views_:
            raise TadlError("None of the views in model.uses can read this input. Add one that can, such as meaning.")
        self.scales_, self.left_out_ = {}, {}
        self._standardise_on({name: view.fit(batch, context) for name, view in self.views_.items()})
        if self.distrust:
            self._standardise_on(distrust_oddest(self.distrust, batch, self.views_, self.left_out_, self.scales_))

    def views(self, batch: Batch) -> Views:
        return {name: self._standardised(name, view.score(batch)) for name, view in self.views_.items()}

    def views_left_out(self, rows: np.ndarray) -> Views:
        return {name: values[rows] for name, values in self.left_out_.items()}

    def views_among(self, rows: np.ndarray, seed: int) -> Callable[[Batch, bool], Views]:
        scorers = {name: view.among(rows, seed) for name, view in self.views_.items()}
        return lambda batch, is_training: {name: score(batch, is_training) for name, score in scorers.items() if score}

    def combine(self, views: Views) -> np.ndarray:
        return joined(self.views_, views)

    def reason_for(self, view: str) -> str:
        return self.views_[view].reason or f"unusual {view}"

    @property
    def can_leave_out(self) -> bool:
        """A text has a say in which others are distrusted, and that cannot be left out."""
        return not self.distrust

    @property
    def wants_timestamps(self) -> bool:
        return self.timestamps

    def prepare(self, text: str) -> str:
        return text if self.timestamps else without_timestamps(text)

    def _validate(self) -> None:
        self._new_views()

    def _new_views(self) -> dict[str, View]:
        for name in self.uses.keys() - VIEWS.keys():
            raise unknown("view", name, VIEWS)
        used = {name: settings for name, settings in self.uses.items() if settings is not None}
        return {name: VIEWS[name](**self._resolved(settings)) for name, settings in used.items()}

    def _resolved(self, settings: dict[str, Any]) -> dict[str, Any]:
        own = self.settings()
        references = {key: match[1] for key, value in settings.items() if (match := _REFERENCE.fullmatch(str(value)))}
        return settings | {key: own[name] for key, name in references.items() if name in own}

    def _standardise_on(self, left_out: dict[str, np.ndarray]) -> None:
        for name, scores in left_out.items():
            self.scales_[name] = [statistic.item() for statistic in mean_and_scale(scores[:, None])]
            self.left_out_[name] = self._standardised(name, scores)

    def _standardised(self, name: str, scores: np.ndarray) -> np.ndarray:
        mean, scale = self.scales_[name]
        return (scores - mean) / scale
