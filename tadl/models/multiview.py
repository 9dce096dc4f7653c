"""Models whose score joins several views, which is what explanations, reasons and adapting build on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tadl.batch import Batch, Scores
from tadl.models import Model

Views = dict[str, np.ndarray]  # each view's value for each passage, in standard deviations of normal text


class MultiView(Model):
    """A subclass gives `views` and `combine` in place of `score`."""

    def views(self, batch: Batch) -> Views:
        raise NotImplementedError

    def views_left_out(self, rows: np.ndarray) -> Views:
        """Leave-one-out views of some rows of the training batch."""
        raise NotImplementedError

    def combine(self, views: Views) -> np.ndarray:
        raise NotImplementedError

    def causes(self, views: Views) -> list[str]:
        """Those of the views that can be named as what raised a score."""
        return list(views)

    def reason_for(self, view: str) -> str:
        raise NotImplementedError

    def fired(self, views: Views) -> np.ndarray:
        """For each passage, the position among the `causes` of the view without which its score would fall most."""
        return self._without_each(views, self.causes(views)).argmin(0)

    def judge_views(self, views: Views) -> Scores:
        causes = self.causes(views)
        scores = self._without_each(views, [None, *causes])
        reasons = np.array([*map(self.reason_for, causes)], object)[scores[1:].argmin(0)]
        return replace(Scores.of(scores[0]), reasons=reasons, views=np.array([*views.values()], np.float32).T)

    def _without_each(self, views: Views, dropped: Sequence[str | None]) -> np.ndarray:
        """A row of scores for each of the `dropped` views, all from one call of `combine`."""
        is_kept = np.array([[name != each for each in dropped] for name in views])
        variants = is_kept[:, :, None] * np.array([*views.values()])[:, None]
        return self.combine(dict(zip(views, variants.reshape(len(views), -1), strict=True))).reshape(len(dropped), -1)

    def score(self, batch: Batch) -> np.ndarray:
        return self.combine(self.views(batch))

    def score_left_out(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self.combine(self.views_left_out(rows))

    def judge(self, batch: Batch) -> Scores:
        """In one pass over the views, unless a subclass has a score of its own."""
        is_own = type(self).score is not MultiView.score
        return super().judge(batch) if is_own else self.judge_views(self.views(batch))

    def judge_left_out(self, batch: Batch, rows: np.ndarray) -> Scores:
        is_own = type(self).score_left_out is not MultiView.score_left_out
        return super().judge_left_out(batch, rows) if is_own else self.judge_views(self.views_left_out(rows))
