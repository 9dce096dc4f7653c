"""The representations of DATE, or of ELECTRA trained the same way without RMD (Breidenstein & Labeau 2024)."""

from typing import Any, ClassVar, Literal

import numpy as np

from tadl.batch import Batch
from tadl.component import Context, build
from tadl.encoders import Encoder, training_corpus
from tadl.models.date import DATE
from tadl.storage import code
from tadl.storage.cache import cached_rows
from tadl.storage.hashes import fingerprint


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
        return np.stack(cached_rows(self._recipe, texts, np.float32, lambda new: [*self.model_.represent(new)]))

    def _recipe(self) -> tuple[Any, ...]:
        """All that a text's vector depends on."""
        weights = [fingerprint(tensor.cpu().numpy()) for tensor in self.model_.net.state_dict().values()]
        return code.of(self), self.model_.settings(), self.model_.tokenizer_, self.model_.device.type, weights
