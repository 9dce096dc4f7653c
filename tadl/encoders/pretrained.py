"""What the encoders that start from a pretrained model share: its choice by language, and its revision."""

import warnings
from typing import Any, ClassVar

from tadl.component import Context
from tadl.encoders import Encoder
from tadl.messages import TextsWarning, log
from tadl.settings import presets
from tadl.storage.hub import Pretrained
from tadl.text.language import in_other_script, languages

MULTILINGUAL_VOCABULARY = 60_000  # tokens: an English model has about 30,000, and one for many scripts far more


class PretrainedEncoder(Encoder):
    frozen: ClassVar[bool] = True

    source: str | None
    revision: str | None

    source_: str
    revision_: str

    def fit(self, texts: list[str], context: Context) -> None:
        source = self.source
        if source is None:
            found = languages(texts)
            name = "minilm" if found == ["en"] else "multilingual"
            source = presets.load("encoder", name)["source"]
            log.info(f"Language of the training text: {', '.join(found)}, so the encoder is {name}.")
        pretrained = Pretrained.pin(source, self.revision)
        self.source_, self.revision_ = pretrained.source, pretrained.revision
        self.start_from(pretrained, texts, context)

    def start_from(self, pretrained: Pretrained, texts: list[str], context: Context) -> None:
        """The rest of the fit."""
        raise NotImplementedError

    def changed_settings(self) -> dict[str, Any]:
        """Once fitted, it names the model that it chose."""
        chosen = {"source": self.source_} if "source_" in vars(self) else {}
        return chosen | super().changed_settings()

    @property
    def vocabulary_size(self) -> int:
        raise NotImplementedError

    def inspect(self, texts: list[str]) -> None:
        if (count := sum(map(in_other_script, texts))) and self.vocabulary_size < MULTILINGUAL_VOCABULARY:
            problem = (
                f"are in a script that the English encoder {self.source_} cannot read, so their scores say "
                "nothing of their meaning. If such text is normal, fit on some with encoder=multilingual."
            )
            warnings.warn(TextsWarning(count, problem), stacklevel=2)
