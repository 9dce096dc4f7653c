"""One-class-in splits: which texts a job fits on, validates on and is tested on."""

from __future__ import annotations

import json
import math
import os
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tadl.batch import sample_rows
from tadl.calibration.duplicates import near_duplicate_groups
from tadl.component import Count, Share, checked
from tadl.data.corpora import Corpus, load_corpus
from tadl.data.layout import Row, as_text, fold
from tadl.data.reader import open_table
from tadl.lazy import pd
from tadl.messages import TadlError, log, unknown
from tadl.storage.hashes import digest
from tadl.text.cleaning import Cleaning, clean

TESTED_ONE_IN = 5  # of a labelled file's normal texts
WITH_CLASSES = "The fit was given the class of each normal text."
MOST_NAMED = 6  # normal classes, in the note that says which they are


@dataclass
class Labelled:
    texts: list[str] = field(default_factory=list)
    anomalous: np.ndarray = field(default_factory=lambda: np.empty(0, bool))

    def fingerprint(self) -> str:
        return digest(self.texts)[:16]


@dataclass
class Split:
    train: list[str]  # taken to be normal
    records: list[int]  # each training text's number in its file
    validation: Labelled = field(default_factory=Labelled)
    test: Labelled = field(default_factory=Labelled)
    corpus: list[str] = field(default_factory=list)  # the training text of every class
    text_column: str | None = None
    notes: list[str] = field(default_factory=list)
    categories: list[str] | None = None  # of the training texts, if the job asks for them
    known: list[str] = field(default_factory=list)  # anomalies that the fit is given


def is_file(data: dict[str, Any]) -> bool:
    return data["source"] == "file"


def read_rows(data: dict[str, Any], likely: str | None = None) -> tuple[pd.DataFrame, str]:
    """A user's file as `text`, `label` and `category`, indexed by record number, and its text column's name."""
    table = open_table(data, likely)
    label, category = (table.column(data[key]) if data[key] else None for key in ("label_column", "category_column"))
    records = [(table.text_of(row), _cell(row, label, "normal"), _cell(row, category, "")) for row in table.rows()]
    rows = pd.DataFrame(records, range(1, len(records) + 1), ["text", "label", "category"], dtype=object)
    for column in ("text", "label"):
        if empty := (rows[column] == "").sum():
            log.info(f"Left out {empty:,} records of {table.path.name} with an empty {column}.")
            rows = rows[rows[column] != ""]
    if rows.empty:
        raise TadlError(f"{table.path} has no record with a text. Check data.text_column.")
    return rows, table.text_column


def _cell(row: Row, column: int | None, otherwise: str) -> str:
    return otherwise if column is None else as_text(row[column]).strip()


def load_split(config: dict[str, Any], cleaning: Cleaning | None, uses_categories: bool = False) -> Split:
    """`uses_categories` decides whether a category_column of auto stands for the labels."""
    data, seed = config["data"], config["seed"]
    known = checked("known_anomalies", config.get("known_anomalies") or 0, Annotated[int, Field(ge=0)])
    contamination, validation = (checked(key, config[key], Share) for key in ("contamination", "validation"))
    if data["category_column"] == "auto" and (labels := data["label_column"] if is_file(data) else "label"):
        data = data | {"category_column": labels if uses_categories else None}
    if is_file(data):
        rows, column = read_rows(data)
        if not data["label_column"]:
            if config["normal_class"] is not None or contamination or validation or known:
                keys = "normal_class, contamination, known_anomalies and validation"
                raise TadlError(f"{keys} need labels. Set data.label_column.")
            texts, categories = rows.text.tolist(), rows.category.tolist() if data["category_column"] else None
            return Split(texts, rows.index.tolist(), corpus=texts, text_column=column, categories=categories)
        rows = mark_anomalies(rows, config["normal_class"])
        train, test = _split_file(rows, None if contamination or validation else known, seed)
        notes = []
    else:
        corpus, column = _corpus(json.dumps(data), cleaning, os.environ.get("TADL_DATA_DIR")), None
        train, test = _mark_classes(corpus, data, config["normal_class"])
        notes = corpus.notes
        if data["category_column"]:
            train, notes = _with_classes(train, corpus, data), [*notes, WITH_CLASSES]
    limit = checked("data.limit", data["limit"], Count | None)
    everything = train
    held = train.iloc[sample_rows(len(train), round(validation * len(train)), seed=0)]
    train = train.drop(held.index)
    normal, others = train[train.anomalous == 0], train[train.anomalous == 1]
    normal, held, test = (part.iloc[sample_rows(len(part), limit, seed=0)] for part in (normal, held, test))
    if known > len(others):
        raise TadlError(f"known_anomalies={known} is more than the {len(others):,} that can be spared. Lower it.")
    given = others.iloc[sample_rows(len(others), known, seed)]
    others = others.drop(given.index)
    extra = math.floor(len(normal) / (1 - contamination) + 1e-9) - len(normal)
    if extra > len(others):
        raise TadlError(
            f"contamination={contamination} needs {extra:,} anomalies, and {len(others):,} can be spared. Lower it."
        )
    mixed = pd.concat([normal, others.iloc[sample_rows(len(others), extra, seed)]])
    wider = (train if validation else everything).text.tolist()
    split = Split(mixed.text.tolist(), mixed.index.tolist(), labelled(held), labelled(test), wider, column, notes)
    split.known = given.text.tolist()
    if data["category_column"]:  # a hidden anomaly is misfiled, as its own class would give it away
        split.categories = [*normal.category, *normal.category.sample(extra, replace=True, random_state=seed)]
    return split


def _with_classes(train: pd.DataFrame, corpus: Corpus, data: dict[str, Any]) -> pd.DataFrame:
    if fold(data["category_column"]) not in ("label", fold(str(data["label_column"]))):
        raise TadlError(f"{data['name']}'s only categories are its classes. For those, set data.category_column=label.")
    return train.assign(category=np.array(corpus.classes, object)[train.label])


def class_names(data: dict[str, Any]) -> list[str]:
    """From the preset, or else from the data."""
    if not is_file(data):
        return data["classes"] or _corpus(json.dumps(data), None, os.environ.get("TADL_DATA_DIR")).classes
    if not data["label_column"]:
        raise TadlError("Taking each class as normal in turn needs labels. Set data.label_column.")
    return _distinct_labels(read_rows(data)[0].label)


def labelled(rows: pd.DataFrame) -> Labelled:
    rows = rows[rows.anomalous >= 0]
    return Labelled(rows.text.tolist(), (rows.anomalous == 1).to_numpy())


def mark_anomalies(rows: pd.DataFrame, normal_class: Any) -> pd.DataFrame:
    """In a user's file, `normal_class` is always a label's value."""
    labels = rows.label.map(_fold_label)
    choices = _distinct_labels(rows.label)
    if normal_class is None:
        raise TadlError(f"Say which label is normal: normal_class= one or more of {', '.join(choices[:30])}.")
    wanted = _listed(normal_class, choices)
    for name in wanted:
        if not (labels == _fold_label(name)).any():
            raise unknown("normal_class", name, choices)
    return rows.assign(anomalous=(~labels.isin([*map(_fold_label, wanted)])).astype(int))


def _distinct_labels(labels: pd.Series) -> list[str]:
    return labels[~labels.map(_fold_label).duplicated()].sort_values().tolist()


def _fold_label(label: str) -> str:
    return fold(label.removesuffix(".0") if label.removesuffix(".0").lstrip("-").isdigit() else label)


def _listed(normal_class: Any, choices: list[str]) -> list[str]:
    if isinstance(normal_class, list):
        return [str(name) for name in normal_class]
    whole = str(normal_class)
    return [whole] if fold(whole) in map(fold, choices) else [name.strip() for name in whole.split(",")]


def _split_file(rows: pd.DataFrame, spared: int | None, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A fifth of the texts are for testing, drawn without a look at the labels and with near copies together.

    Anomalies are of no use to a one-class fit, so all are tested but the number to be `spared`. None spares 4 in 5.
    """
    if not rows.anomalous.any():
        log.info("Every row has the normal label, so there is nothing to test on.")
        return rows, rows[:0]
    copies, distinct = pd.factorize(rows.text)
    groups = np.unique(near_duplicate_groups(distinct.tolist(), np.ones(len(distinct))), return_inverse=True)[1][copies]
    tested = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % TESTED_ONE_IN == 0
    if spared is not None:
        is_anomaly = (rows.anomalous == 1).to_numpy()
        candidates = groups[is_anomaly & ~tested]
        tested |= is_anomaly & ~np.isin(groups, candidates[sample_rows(len(candidates), spared, seed)])
    return rows[~tested], rows[tested]


def _mark_classes(corpus: Corpus, data: dict[str, Any], normal_class: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Adds `anomalous`: 0, 1, or -1 for a class that the protocol does not use."""
    classes, marks = corpus.classes, np.ones(len(corpus.classes), int)
    if normal_class is None and data["normal"]:
        marks[:] = -1
        for mark, (first, last) in enumerate([data["normal"], data["anomalous"]]):
            marks[first : last + 1] = mark
    elif normal_class is None and data["anomalous_class"]:
        marks = np.array([fold(name) == fold(data["anomalous_class"]) for name in classes], int)
    else:
        for name in _listed(0 if normal_class is None else normal_class, classes):
            named = [position for position, each in enumerate(classes) if fold(each) == fold(name)]
            if not named and not (name.isdigit() and int(name) < len(classes)):
                raise unknown("normal_class", name, [f"{each} ({position})" for position, each in enumerate(classes)])
            marks[named[0] if named else int(name)] = 0
    normal = np.flatnonzero(marks == 0)
    if not len(normal) or not (marks == 1).any():
        raise TadlError(f"AUROC needs both classes: leave some of {data['name']}'s classes out of normal_class.")
    if len(normal) > MOST_NAMED:
        log.info(f"{data['name']}: {len(normal)} of {len(classes)} classes are normal.")
    else:
        log.info(f"{data['name']}: " + ", ".join(f"normal class {each} = {classes[each]}" for each in normal))
    train, test = (part.assign(anomalous=marks[part.label]) for part in (corpus.train, corpus.test))
    return train, test[test.anomalous >= 0]


@lru_cache(maxsize=2)
def _corpus(data: str, cleaning: Cleaning | None, _root: str | None) -> Corpus:
    """Kept for the next job. The protocol drops the texts that cleaning empties."""
    corpus = load_corpus(json.loads(data))
    if cleaning:
        corpus.train, corpus.test = (
            part[[bool(clean(text, cleaning)) for text in part.text]] for part in (corpus.train, corpus.test)
        )
    return corpus
