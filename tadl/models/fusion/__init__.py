"""tadl's default model: several views of a text, each standardised on leave-one-out scores of normal text.

configs/model/fusion.yaml lists the views, and docs/methods.md says how they are joined.
"""

import re
from dataclasses import replace
from itertools import takewhile
from typing import Any, ClassVar, cast

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, Count, NonNegative, Share
from tadl.compute import pooling
from tadl.compute.neighbours import Index
from tadl.compute.statistics import unit_of
from tadl.messages import TadlError, unknown
from tadl.models.fusion.distrust import breadth, distrust
from tadl.models.fusion.reading import Reading
from tadl.models.fusion.view import View
from tadl.models.fusion.views import VIEWS
from tadl.models.fusion.views.doubt import Doubt
from tadl.models.multiview import MultiView, Views
from tadl.text.plain import plain

_REFERENCE = re.compile(r"\$\{(\w+)\}")  # "${known}", as a view's setting, stands for the model's `known`


class Fusion(MultiView):
    """Judges a text by its meaning, its wording and its form together, and by whether it fits a kind of normal text.

    k: the neighbours that the meaning view averages.
    wording, known: the weights of those two views.
    form_margin: how far form must stand out, in standard deviations, to count as much as the other views.
    distrust: the share of the training texts, the oddest, whose say is reduced.
    timestamps: whether dates and times in a text are read.
    verbatim: whether letter case, sentence marks and a reference number are read.
    uses: the views by name, in the order that they join the score, each with its settings. None drops one.
    """

    uses_anomalies: ClassVar[bool] = True
    uses_categories: ClassVar[bool] = True

    k: Count
    wording: NonNegative
    form_margin: NonNegative
    known: NonNegative
    distrust: Share
    timestamps: bool
    verbatim: bool
    uses: dict[str, dict[str, Any] | None]

    whole_: bool  # whether a long document is judged as one. It is if training had any to compare it with
    index_: Index
    views_: dict[str, View]
    scales_: dict[str, list[float]]  # each view's mean and standard deviation on normal text
    left_out_: Views  # of the training passages

    def fit(self, batch: Batch, context: Context) -> None:
        self.whole_ = not pooling.are_whole(batch.documents)
        rows = self._rows(batch)
        self.index_ = Index().fit(rows.vectors, rows.groups, context.seed)
        normal = _reading(rows, batch, self.index_.search_own(np.arange(len(rows)), self.k))
        normal.breadth, normal.distrust = breadth(normal), np.zeros(len(normal))
        normal.distrust = distrust(normal, self.distrust, context)
        known = self._read(context.anomalies) if context.anomalies else None
        context = replace(context, anomalies=known)

        self.views_ = {name: view for name, view in self._new_views().items() if view.applies(normal, context)}
        self._require_views(batch)
        self.scales_ = {}
        for name, view in self.views_.items():
            left_out = view.fit(normal, context)
            self.scales_[name] = unit_of(left_out)
            self._take_in(normal, name, left_out)
            if known:
                self._take_in(known, name, view.score(known))
        self.left_out_ = self._by_passage(normal)

    def views(self, batch: Batch) -> Views:
        reading = self._read(batch)
        for name, view in self.views_.items():
            if reading.texts or not view.reads_text:
                self._take_in(reading, name, view.score(reading))
        return self._by_passage(reading)

    def views_left_out(self, rows: np.ndarray) -> Views:
        return {name: values[rows] for name, values in self.left_out_.items()}

    def combine(self, views: Views) -> np.ndarray:
        score = np.zeros(len(next(iter(views.values()))))
        for name, own in views.items():
            score = self.views_[name].join(score, own)
        return score

    def categorise(self, batch: Batch) -> np.ndarray:
        doubt = cast(Doubt, self.views_["doubt"])
        return doubt.categorise(pooling.whole_documents(batch))[np.unique(batch.documents, return_inverse=True)[1]]

    def causes(self, views: Views) -> list[str]:
        return [name for name in views if not self.views_[name].corrects] or list(views)

    def reason_for(self, view: str) -> str:
        return self.views_[view].reason or f"unusual {view}"

    @property
    def can_leave_out(self) -> bool:
        return True

    @property
    def wants_middle(self) -> bool:
        return self.uses.get("syntax") is not None

    @property
    def wants_timestamps(self) -> bool:
        return self.timestamps

    def normalise(self, passage: str) -> str:
        return passage if self.verbatim else plain(passage)

    def _rows(self, passages: Batch) -> Batch:
        normalised = replace(passages, texts=[*map(self.normalise, passages.texts)])
        return pooling.whole_documents(normalised) if self.whole_ else normalised

    def _read(self, passages: Batch) -> Reading:
        rows = self._rows(passages)
        return _reading(rows, passages, self.index_.search(rows.vectors, self.k))

    def _by_passage(self, reading: Reading) -> Views:
        if len(reading) == len(reading.passages):
            return reading.views
        rows = np.unique(reading.passages.documents, return_inverse=True)[1]
        return {name: values[rows] for name, values in reading.views.items()}

    def _take_in(self, reading: Reading, name: str, scores: np.ndarray) -> None:
        mean, scale = self.scales_[name]
        reading.views[name] = (scores - mean) / scale
        reading.score = self.views_[name].join(reading.score, reading.views[name])

    def _require_views(self, batch: Batch) -> None:
        if not self.views_:
            raise TadlError("None of the views in model.uses can read this input. Add one that can, such as meaning.")
        if len(batch.categories) and "doubt" not in takewhile(lambda name: name != "keywords", self.views_):
            raise TadlError("Categories need the doubt view. Keep it in model.uses, and before keywords.")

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


def _reading(rows: Batch, passages: Batch, nearest: tuple[np.ndarray, np.ndarray]) -> Reading:
    distances, neighbours = nearest
    return Reading(
        **vars(rows), passages=passages, distances=distances, neighbours=neighbours, score=np.zeros(len(rows))
    )
