"""From what the user gives to scores: prepare, clean, cut into passages, encode, transform, score and pool."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from tadl.batch import BLOCK_ROWS, Batch, Documents, Scores, sample_rows, select
from tadl.component import Component, Context, checked
from tadl.compute import pooling
from tadl.compute.statistics import anisotropy
from tadl.encoders import Encoder
from tadl.encoders.given import NoEncoder
from tadl.messages import TadlError, log
from tadl.models import Model
from tadl.storage.reuse import fit_or_reuse
from tadl.text.categories import Categories
from tadl.text.checks import as_texts
from tadl.text.cleaning import Cleaning, clean
from tadl.text.preparation import Preparer, Unwrapper, describe
from tadl.transforms import Identity, Transform

BLOCK_CHARACTERS = 4_000_000  # that are encoded together, which bounds memory where texts are long
ANISOTROPY_SAMPLE = 5000  # vectors, which settle its first three digits
CEILING_SIGMAS = 3  # how far above every normal passage one with no known word scores
LEAST_MARGIN = 1e-6  # keeps a score above the normal ones even where those are all equal
NO_KNOWN_WORD = "no known word"
Texts = TypeVar("Texts", list[str], np.ndarray, Documents)


class PassageScores(NamedTuple):
    scores: Scores  # NaN for a passage with no known word
    documents: np.ndarray  # the document of each, in rising order


class Pipeline(Component):
    """An encoder, a transform and a model. Its methods take documents that `prepare` has returned."""

    clean: Cleaning | None = None

    preparer_: Preparer
    encoder_: Encoder
    transform_: Transform
    model_: Model
    anisotropy_: dict[str, float]  # before and after the transform, if there is one
    categories_: list[Any]  # the names of those that the fit was given
    ceiling_: float  # the score of a passage with no known word
    allowance_: float  # for a document's length; see `pooling`

    @classmethod
    def of(cls, encoder: Encoder, transform: Transform, model: Model, clean: Cleaning | None) -> "Pipeline":
        name = type(model).__name__
        checked(f"{name}.reads", model.reads, Literal["vectors", "tokens", "texts"])
        if model.reads == "texts" and not isinstance(encoder, NoEncoder):
            raise TadlError(f"{name} reads the texts itself. Leave the encoder out.")
        if model.reads == "tokens" and type(encoder).encode_tokens is Encoder.encode_tokens:
            raise TadlError(f"{name} needs token vectors. Choose a transformer or word vectors as the encoder.")
        if model.reads != "vectors" and not isinstance(transform, Identity):
            raise TadlError(f"{name} does not read a text's vector, so no transform applies. Leave it out.")
        pipeline = cls(clean=clean)
        pipeline.encoder_, pipeline.transform_, pipeline.model_ = encoder, transform, model
        pipeline.preparer_ = Preparer()
        return pipeline

    @property
    def parts(self) -> dict[str, Any]:
        return {"model": self.model_, "encoder": self.encoder_, "transform": self.transform_}

    def unfitted(self) -> "Pipeline":
        """A new pipeline with the same settings."""
        return Pipeline.of(
            **{role: type(part)(**part.settings()) for role, part in self.parts.items()}, clean=self.clean
        )

    @property
    def has_transform(self) -> bool:
        return not isinstance(self.transform_, Identity)

    @property
    def is_frozen(self) -> bool:
        """Whether nothing before the model learns from the training texts."""
        return self.encoder_.frozen and not self.has_transform

    @property
    def has_fixed_vectors(self) -> bool:
        """Whether the training texts' vectors are kept, and are just what they would be for a new text."""
        return self.is_frozen and self.model_.reads == "vectors"

    @property
    def can_leave_out(self) -> bool:
        """Whether a training text can be scored by leave-one-out, as if it were unseen."""
        return self.is_frozen and self.model_.can_leave_out

    @property
    def holds_out_of_encoder(self) -> bool:
        """Whether the texts that set the threshold need only be kept from the encoder, as the model leaves them out."""
        return self.encoder_.uses_categories and not self.has_transform and self.model_.can_leave_out

    @property
    def reads_text(self) -> bool:
        return self.model_.reads == "texts" or not isinstance(self.encoder_, NoEncoder)

    @property
    def is_log(self) -> bool:
        """Whether its prepared texts are the templates of a log's lines."""
        return self.preparer_.is_log

    def fit_preparer(self, values: Any, anomalies: Any, unwrap: bool, seed: int) -> Documents:
        """Learns from the normal texts what to set aside, and returns them prepared."""
        documents, tally = self.accept(values), Counter[str]()
        if not (unwrap and isinstance(documents, list)):
            return documents
        self.preparer_ = unwrapper = Unwrapper(timestamps=self.model_.wants_timestamps)
        documents = unwrapper.fit(documents, [] if anomalies is None else as_texts(anomalies), seed, tally)
        if tally:
            log.info(f"{describe(tally)} prepare=false reads texts as they are.")
        return documents

    def prepare(self, values: Any, tally: Counter[str] | None = None) -> Documents:
        """Checks what the user gave, and keeps the part of each text that is judged."""
        documents = self.accept(values)
        return self.preparer_.prepare(documents, tally) if isinstance(documents, list) else documents

    def templates(self, documents: Documents) -> Documents:
        return [*map(self.preparer_.template, documents)] if isinstance(documents, list) else documents

    def normalise(self, documents: Documents) -> Documents:
        """Equal for documents that the model cannot tell apart, such as one text in two letter cases."""
        return [*map(self.model_.normalise, documents)] if isinstance(documents, list) else documents

    def inspect(self, documents: Documents) -> None:
        """Warns of texts that the encoder will not read properly."""
        if isinstance(documents, list):
            self.encoder_.inspect(documents)

    def fit(
        self,
        documents: Documents,
        groups: np.ndarray,
        context: Context,
        anomalies: Documents | None = None,
        categories: Categories | None = None,
        sift: Callable[[Batch], Batch] | None = None,
        is_unseen: np.ndarray | None = None,
    ) -> Batch:
        """Fits the three parts, and returns the passages that the model learnt from. `fit_pooling` comes next.

        `sift` chooses among the encoded passages. The encoder does not learn from a document that `is_unseen`.
        """
        corpus = None if context.corpus is None else self.cleaned(context.corpus)
        context = replace(context, full_precision=self.has_transform, corpus=corpus)
        documents = self.cleaned(documents)
        if isinstance(documents, list):
            seen = np.arange(len(documents)) if is_unseen is None else np.flatnonzero(~is_unseen)
            self._fit_encoder([documents[row] for row in seen], categories and categories.take(seen), context)
        categories = categories if self.model_.uses_categories else None

        passages = self._training_passages(documents, groups, categories, context.seed)
        passages = sift(passages) if sift else passages
        self.categories_ = categories.names if categories else []
        self.anisotropy_ = {}
        if self.has_transform:
            passages.vectors = self._fit_transform(passages.vectors, context)

        known = None if anomalies is None else self.read(anomalies)
        frozen_width = 0 if self.has_transform else self.encoder_.frozen_width
        self.model_.fit(passages, replace(context, encoder=self.encoder_, frozen_width=frozen_width, anomalies=known))
        return replace(passages, tokens=[])  # which are large, and not needed again

    def fit_pooling(self, normal: PassageScores) -> Scores:
        """Learns how to pool from the passages of some normal documents, and returns those documents' scores."""
        values = normal.scores.values
        known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
        self.ceiling_ = float(known.max() + CEILING_SIGMAS * known.std() + LEAST_MARGIN)
        self.allowance_ = pooling.fit_allowance(np.nan_to_num(values, nan=self.ceiling_), normal.documents)
        return self.pool(normal)

    def score(self, documents: Documents) -> Scores:
        return self.pool(self.score_passages(documents)) if len(documents) else Scores.missing(0)

    def score_passages(self, documents: Documents) -> PassageScores:
        scores, owners = [], []
        for rows in blocks(documents):
            batch = self._encode(self.cleaned(select(documents, rows)))
            is_unknown = self._has_no_known_word(batch)
            judged = self.judge(self._transformed(batch))
            self._require_numbers(judged.values, is_unknown)
            judged.values[is_unknown], judged.reasons[is_unknown] = np.nan, NO_KNOWN_WORD
            scores.append(judged)
            owners.append(rows[batch.documents])
        return PassageScores(Scores.join(scores), np.concatenate(owners))

    def score_left_out(self, passages: Batch, documents: np.ndarray) -> PassageScores:
        """By leave-one-out, for some of the documents whose `passages` the fit returned."""
        rows = passages.rows_of(documents)
        return PassageScores(self.model_.judge_left_out(passages, rows), passages.documents[rows])

    def pool(self, passages: PassageScores) -> Scores:
        """A score for each document, with the reason and the category of its worst passage."""
        values = np.where(np.isnan(passages.scores.values), self.ceiling_, passages.scores.values)
        if pooling.are_whole(passages.documents):
            return replace(passages.scores, values=values)
        worst = passages.scores.take(pooling.worst_rows(values, passages.documents))
        return replace(worst, values=pooling.pool(values, passages.documents, self.allowance_))

    def judge(self, batch: Batch) -> Scores:
        scores = self.model_.judge(batch)
        return replace(scores, categories=self.model_.categorise(batch)) if self.categories_ else scores

    def read(self, documents: Documents) -> Batch:
        """The documents' passages, as the model gets them."""
        return self._transformed(self._encode(self.cleaned(documents)))

    def accept(self, values: Any) -> Documents:
        """Checks what the user gave."""
        return as_texts(values) if self.model_.reads == "texts" else self.encoder_.accept(values)

    def cleaned(self, documents: Texts) -> Texts:
        if self.clean is None or not isinstance(documents, list):
            return documents
        return [clean(text, self.clean) or text for text in documents]

    def _encode(self, documents: Documents) -> Batch:
        if isinstance(documents, np.ndarray):
            return Batch(np.arange(len(documents)), np.arange(len(documents)), vectors=documents)
        cutter = self.model_ if self.model_.reads == "texts" else self.encoder_
        passages, owners = [], []
        for owner, (text, spans) in enumerate(zip(documents, cutter.passages(documents), strict=True)):
            for start, end in spans or [(0, len(text))]:
                passages.append(text[start:end])
                owners.append(owner)
        batch = Batch(np.array(owners), np.array(owners), passages)
        normalised = [*map(self.model_.normalise, passages)]
        if self.model_.reads == "tokens":
            batch.tokens = self.encoder_.encode_tokens(normalised)
        elif self.model_.wants_middle:
            vectors, batch.middle = self.encoder_.encode_with_middle(normalised)
            batch.vectors = _checked_rows(vectors, len(passages), self.encoder_)
        elif self.model_.reads == "vectors":
            batch.vectors = _checked_rows(self.encoder_.encode(normalised), len(passages), self.encoder_)
        return batch

    def _transformed(self, batch: Batch) -> Batch:
        return replace(batch, vectors=self._transform(batch.vectors)) if len(batch.vectors) else batch

    def _transform(self, vectors: np.ndarray) -> np.ndarray:
        return _checked_rows(self.transform_.transform(vectors), len(vectors), self.transform_)

    def _fit_encoder(self, texts: list[str], categories: Categories | None, context: Context) -> None:
        if self.encoder_.uses_categories:  # it learns from the texts in the form that it will be given
            texts = [*map(self.model_.normalise, texts)]
            context = replace(context, categories=categories.numbers.tolist() if categories else None)
        self.encoder_ = fit_or_reuse(self.encoder_, texts, context)

    def _training_passages(
        self, documents: Documents, groups: np.ndarray, categories: Categories | None, seed: int
    ) -> Batch:
        rows = sample_rows(len(documents), self.model_.most_documents, seed)
        passages = self._encode(select(documents, rows) if len(rows) < len(documents) else documents)
        passages.groups = groups[rows][passages.documents]
        if categories:
            passages.categories = categories.numbers[rows][passages.documents]
        if (is_unknown := self._has_no_known_word(passages)).any():
            passages = passages.take(np.flatnonzero(~is_unknown))
        if len(passages) < 2:
            raise TadlError("Fewer than two normal texts are left to fit on. Give more texts.")
        return passages

    def _fit_transform(self, vectors: np.ndarray, context: Context) -> np.ndarray:
        self.transform_ = fit_or_reuse(self.transform_, vectors, context)
        transformed = self._transform(vectors)
        sample = sample_rows(len(vectors), ANISOTROPY_SAMPLE, context.seed)
        self.anisotropy_ = {"before": anisotropy(vectors[sample]), "after": anisotropy(transformed[sample])}
        log.info("Anisotropy: {before:.3f} before the transform, {after:.3f} after.".format(**self.anisotropy_))
        return transformed

    def _has_no_known_word(self, batch: Batch) -> np.ndarray:
        if self.encoder_.frozen:
            return np.zeros(len(batch), bool)
        if batch.tokens:
            return np.array([not matrix.any() for matrix in batch.tokens])
        return np.logical_not(batch.vectors.any(1))

    def _require_numbers(self, scores: np.ndarray, is_unknown: np.ndarray) -> None:
        name = type(self.model_).__name__
        if scores.shape != is_unknown.shape:
            raise TadlError(f"{name}.score gave shape {scores.shape} for {len(is_unknown)} passages. Return one each.")
        if not np.isfinite(scores[~is_unknown]).all():
            raise TadlError(f"{name} gave a score that is not a number. Try another model.")


def _checked_rows(output: Any, count: int, part: Component) -> np.ndarray:
    if not (isinstance(output, np.ndarray) and output.ndim == 2 and len(output) == count):
        found = f"{type(output).__name__} of shape {getattr(output, 'shape', 'unknown')}"
        raise TadlError(f"{type(part).__name__} gave a {found} for {count} passages. Return a NumPy row for each.")
    return output


def blocks(documents: Documents) -> list[np.ndarray]:
    """Row numbers, in runs that bound both their count and their total length."""
    rows = np.arange(len(documents))
    if len(rows) == 1:
        return [rows]
    lengths = np.array([len(text) for text in documents]) if isinstance(documents, list) else np.zeros_like(rows)
    block_of_row = rows // BLOCK_ROWS + lengths.cumsum() // BLOCK_CHARACTERS
    return np.split(rows, np.flatnonzero(np.diff(block_of_row)) + 1) if len(rows) else []
