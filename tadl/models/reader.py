"""The base for models that read the texts themselves, with a pretrained network."""

from functools import cached_property
from typing import Any, ClassVar, Literal

from tadl.component import Count
from tadl.models import Model
from tadl.storage.bundle import NeedsPretrained
from tadl.storage.hub import Pretrained
from tadl.text.passages import Span, cut


class Reader(Model, NeedsPretrained):
    reads: ClassVar[Literal["texts"]] = "texts"

    source: str
    revision: str | None
    window: Count

    def record_revision(self) -> None:
        self.source_, self.revision_ = self.pretrained.source, self.pretrained.revision

    def passages(self, texts: list[str]) -> list[list[Span]]:
        encodings = self._tokenizer.backend_tokenizer.encode_batch(texts, add_special_tokens=False)
        return [cut(text, each.offsets, self.window) for text, each in zip(texts, encodings, strict=True)]

    @cached_property
    def pretrained(self) -> Pretrained:
        """Texts are cut into passages before the fit, which then records the revision."""
        return super().pretrained if "source_" in vars(self) else Pretrained.pin(self.source, self.revision)

    @cached_property
    def _tokenizer(self) -> Any:
        return self.pretrained.load("AutoTokenizer")
