"""From each released format to the next. A migration changes one saved component, before it is built."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from tadl.component import Component
from tadl.settings import presets
from tadl.storage import registry

FORMAT = 2
FORMAT_1_BATCH = "format_1_batch_"  # in a migrated detector's state: what `load` needs to adapt it again


@dataclass
class Saved:
    """A component as a file holds it. The components in its state are `Saved` too, and already migrated."""

    cls: type[Component]
    settings: dict[str, Any]
    state: dict[str, Any]


def migrate(saved: Saved, version: int) -> None:
    for start in range(version, FORMAT):
        for name in _lineage(saved.cls):
            if step := _STEPS[start].get(name):
                step(saved)


def default_settings(cls: type, version: int) -> dict[str, Any]:
    """What a format meant by a setting that a file lacks, whatever the default is today."""
    entries = (_formats()[each].get(name, {}) for each in range(1, version + 1) for name in _lineage(cls))
    return {key: value for entry in entries for key, value in entry.get("settings", {}).items()}


def saved_class(name: str, state: dict[str, Any], version: int) -> type[Component]:
    """Format 1 saved a user's class under its bare name too, so only its state tells it from one of ours."""
    if version > 1:
        return registry.class_named(name)
    if name not in _formats()[1]:
        return registry.users_class(name)
    entry, keys = _formats()[1][name], set(_keys(state))
    if not (stray := (keys ^ set(entry["state"])) - set(entry.get("optional", []))):
        return registry.class_named(name) if name in registry.CLASSES else Component  # its owner's step reads it
    try:
        return registry.users_class(name)
    except registry.UnknownClass:
        raise ValueError(f"{name} has the wrong keys: {', '.join(sorted(stray))}") from None


def _keys(state: dict[str, Any]) -> Iterator[str]:
    for key, value in state.items():
        yield key
        if isinstance(value, dict) and key != "weights" and not value.keys() & {"$class", "$array"}:
            yield from _keys(value)


def _lineage(cls: type) -> list[str]:
    """The saved names of a class and its bases, so that a user's subclass is migrated as its base is."""
    return [registry.name_of(base) for base in reversed(cls.__mro__)]


@cache
def _formats() -> dict[int, dict[str, Any]]:
    return presets.read_own(Path(__file__).with_name("formats.yaml"))


def _new(name: str, settings: dict[str, Any], state: dict[str, Any]) -> Saved:
    return Saved(registry.class_named(name), settings, state)


def _detector_1_to_2(saved: Saved) -> None:
    """Format 1 had no reference set: it knew exact repeats, and counted each group of near-duplicates once."""
    nothing = np.empty(0, np.int64)
    recurring = np.unique(saved.state.pop("recurring_"))
    verdicts = {"normal_": recurring, "anomalous_": nothing, "common_": recurring}
    passages = saved.state["pipeline_"].state.pop("normal_")
    passages["groups"] = passages.pop("families")
    groups = passages["groups"][np.unique(passages["documents"], return_index=True)[1]]
    _, group_numbers, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)

    # Which of the given texts each training text was, and how often it occurred, is lost.
    rows, ones = np.arange(len(groups)), np.ones(len(groups), np.int64)
    census = {"rows": rows, "entries": nothing, "counts": ones, "support": ones, "recurring": ones == 0}
    reference = {
        "census_": census | {"groups": groups, "verdicts": _new("Verdicts", {}, verdicts)},
        "passages_": passages,
        "training_": rows,
        "weights_": 1 / group_sizes[group_numbers],
        "unseen_scores_": np.full(len(groups), np.nan),
        "scores_": saved.state["reference_"],
        "novelty_": None,
    }
    saved.state["reference_"] = _new("ReferenceSet", {}, reference)
    if screening := saved.state["screening_"]:
        saved.state |= {"screening_": None, FORMAT_1_BATCH: _batch_of_format_1(screening.state)}


def _fusion_1_to_2(saved: Saved) -> None:
    """Format 1 had four fixed views of each passage as it stood, and its formula is one setting of today's views."""
    settings, state = saved.settings, saved.state
    settings["verbatim"] = True
    settings["uses"] = {
        "meaning": {"weight": 1.0},
        "wording": {"weight": "${wording}"},
        "form": {"weight": 0.0, "margin": "${form_margin}"},
        "known": {"weight": "${known}"},
    }
    ranks = np.arange(1, settings["k"] + 1) ** -1.25
    views = {"meaning": _new("Meaning", {}, {"ranks_": ranks / ranks.sum(), "handicaps_": state.pop("handicaps_")})}
    if surprises := state.pop("surprises_"):
        views["wording"] = replace(surprises["wording"], settings={"weight": settings["wording"]})
        views["form"] = replace(surprises["form"], settings={"weight": 0.0, "margin": settings["form_margin"]})
        views["form"].state |= {"unit_": 1.0, "margin_": settings["form_margin"]}
    if likeness := state.pop("likeness_"):
        learner = _linear_learner(likeness.state["mean_"], likeness.state["directions_"])
        views["known"] = _new("Likeness", {"weight": settings["known"]}, {"learner_": learner, "onset_": 1.5})
    state |= {"views_": views, "whole_": False}


def _linear_learner(mean: np.ndarray, slopes: np.ndarray) -> Saved:
    """One that predicts (vector - mean) @ slopes: it has a trend, and nothing else."""
    nothing = np.empty((0, slopes.shape[1]), np.float32)
    no_words = {"keys_": np.empty(0, np.int64), "holders_": np.zeros(1, np.int64), "total_": 0}
    state = {
        "mean_": mean,
        "middle_mean_": np.empty(0, np.float32),
        "vocabulary_": _new("Vocabulary", {}, no_words),
        "directions_": np.empty((0, len(mean)), np.float32),
        "weights_": nothing,
        "trend_slopes_": slopes,
        "word_slopes_": nothing,
        "view_slopes_": nothing,
    }
    return _new("Learner", {"unit_length": False, "trend": 1.0}, state)


def _pipeline_1_to_2(saved: Saved) -> None:
    """Of the models, only the default set anything aside."""
    model = saved.state["model_"]
    skips_timestamps = "Fusion" in _lineage(model.cls) and not model.settings["timestamps"]
    saved.state["preparer_"] = _new("WithoutTimestamps" if skips_timestamps else "Preparer", {}, {})
    saved.state["categories_"] = []


def _index_1_to_2(saved: Saved) -> None:
    saved.state["groups_"] = saved.state.pop("families_")


def _batch_of_format_1(screening: dict[str, Any]) -> dict[str, np.ndarray]:
    """Its second stage learnt from the other normal texts, then those mixed into the batch, and then the batch."""
    learnt = screening["adaptation_"].state
    pool = learnt["index_"].state["vectors_"][learnt["targets_"][:, 1] > 0]
    return {
        "vectors": pool[len(screening["batch_reference_"]) :],
        "keys": screening["keys_"],
        "scores": screening["scores_"],
        "reference": screening["batch_reference_"],
    }


def _counts_1_to_2(saved: Saved) -> None:
    """Format 1 held its keys in the order of the training text, which could be read back from them."""
    order = np.argsort(saved.state["keys_"])
    saved.state["keys_"] = saved.state["keys_"][order]
    saved.state["counts_"] = np.append(saved.state["counts_"][order], np.int32(0))


def _tfidf_1_to_2(saved: Saved) -> None:
    saved.state["hashed_"] = False


def _transformer_1_to_2(saved: Saved) -> None:
    """Format 1 put no prompt before a text, even where the model declares one. Its int8 was of another kind."""
    if saved.state["precision_"] == "int8":
        saved.state["precision_"] = "float32"
    saved.settings["prompt"] = saved.state["prompt_"] = ""


_STEPS: dict[int, dict[str, Callable[[Saved], None]]] = {
    1: {
        "Detector": _detector_1_to_2,
        "Counts": _counts_1_to_2,
        "Fusion": _fusion_1_to_2,
        "Index": _index_1_to_2,
        "Pipeline": _pipeline_1_to_2,
        "TfIdf": _tfidf_1_to_2,
        "Transformer": _transformer_1_to_2,
    },
}
