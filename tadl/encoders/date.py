"""The representations of DATE, or of ELECTRA trained the same way without RMD (Breidenstein & Labeau 2024)."""

from typing import Any, ClassVar, Literal

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, build
from tadl.encoders import Encoder, training_corpus
from tadl.models.date import DATE


class DATEEncoder(Encoder):
    """Trains DATE on the spot, and gives its vector at [CLS].

    preset, options: the DATE model, and its settings to change.
    corpus: "normal" trains it on the normal texts, and "all" on the fit's `corpus`.
    """

    reads_cleaned: ClassVar[bool] = True

    preset: Literal["date", "date_paper"]
    options: dict[str, Any]
    corpus: Literal["normal", "all"]

    model_: DATE

    def fit(self, texts: list[str], context: Context) -> None:
        texts = training_corpus(self.corpus, texts, context)
        self.model_ = build("model", self.preset, **self.options)
        self.model_.fit(Batch(np.arange(len(texts)), np.arange(len(texts)), texts), context)

    def encode(self, texts: list[str]) -> np.ndarray:
        return self.model_.represent(texts)
