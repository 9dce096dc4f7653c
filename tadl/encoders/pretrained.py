"""What the encoders that start from a pretrained model share: its choice by language, and its revision."""

import warnings
from functools import cached_property
from typing import ClassVar

from tadl import presets
from tadl.component import Context
from tadl.encoders import Encoder
from tadl.hub import Pretrained
from tadl.language import in_other_script, languages
from tadl.messages import TextsWarning, log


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
        self.pretrained = Pretrained.pin(source, self.revision)
        self.source_, self.revision_ = self.pretrained.source, self.pretrained.revision

    @cached_property
    def pretrained(self) -> Pretrained:
        return Pretrained.pin(self.source_, self.revision_)

    @cached_property
    def _reads_only_latin(self) -> bool:
        """Vocabularies that cover other scripts are several times the size of an English one."""
        return self.pretrained.json("config.json").get("vocab_size", 0) < 60_000

    def inspect(self, texts: list[str]) -> None:
        if (count := sum(map(in_other_script, texts))) and self._reads_only_latin:
            problem = (
                f"are in a script that the English encoder {self.source_} cannot read, so their scores say "
                "nothing of their meaning. If such text is normal, fit on some with encoder=multilingual."
            )
            warnings.warn(TextsWarning(count, problem), stacklevel=2)
