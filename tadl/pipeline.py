"""Documents to scores: clean, cut into passages, encode, transform, score and pool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tadl import windows
from tadl.batch import Batch, Documents, sample_rows, select
from tadl.cache import digest
from tadl.calibration.census import Census
from tadl.calibration.families import fingerprints
from tadl.component import Component, Context
from tadl.encoders import Encoder
from tadl.encoders.given import NoEncoder
from tadl.messages import TadlError, log
from tadl.models import Model
from tadl.statistics import anisotropy
from tadl.storage import code
from tadl.text import Cleaning, as_texts, clean
from tadl.transforms import Identity, Transform


class Pipeline(Component):
    clean: Cleaning | None = None

    encoder_: Encoder
    transform_: Transform
    model_: Model
    normal_: dict[str, Any]  # the training passages, as the fields of a Batch

    @classmethod
    def of(cls, encoder: Encoder, transform: Transform, model: Model, clean: Cleaning | None) -> "Pipeline":
        name = type(model).__name__
        if model.reads == "texts" and not isinstance(encoder, NoEncoder):
            raise TadlError(f"{name} reads the texts itself. Leave the encoder out.")
        if model.reads == "tokens" and type(encoder).encode_tokens is Encoder.encode_tokens:
            raise TadlError(f"{name} needs token vectors. Choose a transformer or word vectors as the encoder.")
        if model.reads != "vectors" and not isinstance(transform, Identity):
            raise TadlError(f"{name} does not read a text's vector, so no transform applies. Leave it out.")
        pipeline = cls(clean=clean)
        pipeline.encoder_, pipeline.transform_, pipeline.model_ = encoder, transform, model
        return pipeline

    @property
    def is_frozen(self) -> bool:
        """Whether nothing before the model learns from the training texts."""
        return self.encoder_.frozen and isinstance(self.transform_, Identity)

    @property
    def most_left_out(self) -> int:
        """How many training texts can be scored by leave-one-out, as if unseen."""
        return self.model_.leaves_out if self.is_frozen else 0

    @property
    def normal(self) -> Batch:
        return Batch(**self.normal_)

    @property
    def reads_text(self) -> bool:
        return self.model_.reads == "texts" or not isinstance(self.encoder_, NoEncoder)

    @property
    def embeddings(self) -> str:
        """What the model's input is made by, for results to name."""
        encoder = self.encoder_
        return getattr(encoder, "source_", None) or getattr(encoder, "source", None) or type(encoder).__name__

    def inspect(self, documents: Documents) -> None:
        if isinstance(documents, list):
            self.encoder_.inspect(documents)

    def accept(self, values: Any) -> Documents:
        documents = as_texts(values) if self.model_.reads == "texts" else self.encoder_.accept(values)
        return [*map(self.model_.prepare, documents)] if isinstance(documents, list) else documents

    def census(self, documents: Documents, anomalies: Documents | None = None) -> Census:
        """Templates pass over timestamps, unless the model has a setting that asks for them."""
        return Census.of(documents, anomalies, timestamps=self.model_.settings().get("timestamps") is True)

    def fit(self, documents: Documents, families: np.ndarray, anomalies: Documents | None, context: Context) -> None:
        transforms = not isinstance(self.transform_, Identity)
        context = replace(context, full_precision=transforms, corpus=context.corpus and self._cleaned(context.corpus))
        if isinstance(documents, list):
            self.encoder_ = _fit_once(self.encoder_, self._cleaned(documents), context)
        if len(documents) > (self.model_.most_documents or len(documents)):
            rows = sample_rows(len(documents), self.model_.most_documents, context.seed)
            documents, families = select(documents, rows), families[rows]
        batch = self._encode(documents)
        batch.families = families[batch.documents]
        if (unknown := self._unknown(batch)).any():
            batch = batch.take(np.flatnonzero(~unknown))
        if len(batch) < 2:
            raise TadlError("Fewer than two normal texts are left to fit on. Give more texts.")
        self.anisotropy_: dict[str, float] = {}
        if transforms:
            sample = sample_rows(len(batch), 5000, context.seed)
            before = anisotropy(batch.vectors[sample])
            self.transform_ = _fit_once(self.transform_, batch.vectors, context)
            batch.vectors = self.transform_.transform(batch.vectors)
            self.anisotropy_ = {"before": before, "after": anisotropy(batch.vectors[sample])}
            log.info("Anisotropy: {before:.3f} before the transform, {after:.3f} after.".format(**self.anisotropy_))
        known = None if anomalies is None else self.read(anomalies)
        self.model_.fit(batch, replace(context, encoder=self.encoder_, anomalies=known))
        self.normal_ = vars(replace(batch, tokens=[]))

    def settle(self, held_out: Documents | None, numbers: np.ndarray) -> np.ndarray:
        """Learns how to pool passages from normal documents, and returns those documents' scores.

        They are `held_out`, or else the training documents with these rising `numbers`, each left out in turn.
        """
        if held_out is None:
            rows = np.flatnonzero(np.isin(self.normal.documents, numbers))
            scores, owners = self.model_.score_left_out(self.normal, rows), self.normal.documents[rows]
            scores = scores.astype(np.float64)
        else:
            self.ceiling_ = np.nan
            scores, owners = self.score_passages(held_out)
        known = scores[~np.isnan(scores)] if not np.isnan(scores).all() else np.zeros(1)
        self.ceiling_ = float(known.max() + 3 * known.std() + 1e-6)
        scores = np.nan_to_num(scores, nan=self.ceiling_)
        self.allowance_ = windows.fit_allowance(scores, owners)
        return self.pool(scores, owners)

    def forget_text(self) -> None:
        """Drops the training text, and what it could be read back from."""
        self.normal_["texts"] = []
        if not self.is_frozen:  # adapting needs a frozen encoder's vectors. Others may be bags of words
            self.normal_["vectors"] = np.empty((0, 0), np.float32)
        self.encoder_ = self.encoder_.without_text()

    def score(self, documents: Documents) -> np.ndarray:
        scores = self.pool(*self.score_passages(documents)) if len(documents) else np.empty(0)
        if not np.isfinite(scores).all():
            raise TadlError(f"{type(self.model_).__name__} gave a score that is not a number. Try another model.")
        return scores

    def pool(self, scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return windows.pool(scores, owners, self.allowance_)

    def score_passages(self, documents: Documents) -> tuple[np.ndarray, np.ndarray]:
        """Each passage's score and document. A passage with no known word gets a score above the normal ones."""
        scores, owners = [], []
        for rows in portions(documents):
            batch = self._encode(select(documents, rows))
            modelled = self.model_.score(self._transformed(batch)).astype(np.float64)
            scores.append(np.where(self._unknown(batch), self.ceiling_, modelled))
            owners.append(rows[batch.documents])
        return np.concatenate(scores), np.concatenate(owners)

    def read(self, documents: Documents) -> Batch:
        return self._transformed(self._encode(documents))

    def _transformed(self, batch: Batch) -> Batch:
        return replace(batch, vectors=self.transform_.transform(batch.vectors)) if len(batch.vectors) else batch

    def spans(self, texts: list[str]) -> list[list[windows.Span]]:
        reader = self.model_ if self.model_.reads == "texts" else self.encoder_
        return [spans or [(0, len(text))] for text, spans in zip(texts, reader.passages(texts), strict=True)]

    def _encode(self, documents: Documents) -> Batch:
        if isinstance(documents, np.ndarray):
            return Batch(np.arange(len(documents)), np.arange(len(documents)), vectors=documents)
        texts = self._cleaned(documents)
        spans = self.spans(texts)
        owners = np.repeat(np.arange(len(texts)), [*map(len, spans)])
        passages = [text[start:end] for text, parts in zip(texts, spans, strict=True) for start, end in parts]
        batch = Batch(owners, owners, passages)
        if self.model_.reads == "vectors":
            batch.vectors = self.encoder_.encode(passages)
        elif self.model_.reads == "tokens":
            batch.tokens = self.encoder_.encode_tokens(passages)
        return batch

    def _cleaned(self, texts: list[str]) -> list[str]:
        return [clean(text, self.clean) or text for text in texts] if self.clean else texts

    def _unknown(self, batch: Batch) -> np.ndarray:
        if self.encoder_.frozen:
            return np.zeros(len(batch), bool)
        if batch.tokens:
            return np.array([not matrix.any() for matrix in batch.tokens])
        return np.logical_not(batch.vectors.any(1))


def portions(documents: Documents, rows: int = 8192, characters: int = 4_000_000) -> Iterator[np.ndarray]:
    """Row numbers in runs that bound both their count and their total length."""
    lengths = np.array([*map(len, documents)]) if isinstance(documents, list) else np.zeros(len(documents), int)
    numbers = np.arange(len(documents))
    yield from np.split(numbers, np.flatnonzero(np.diff(numbers // rows + lengths.cumsum() // characters)) + 1)


def _fit_once(part: Any, data: Documents, context: Context) -> Any:
    """Fits an encoder or transform, or takes the one that an earlier job fitted in the same way."""
    if context.fitted is None or getattr(part, "frozen", False):
        part.fit(data, context)
        return part
    recipe = code.of(part), repr(part), context.seed, context.trainer, context.corpus
    key = digest(recipe, fingerprints(data).tolist())
    if key not in context.fitted:
        part.fit(data, context)
        context.fitted[key] = part
    while len(context.fitted) > 8:
        del context.fitted[next(iter(context.fitted))]
    return context.fitted[key]
