"""From each released format to the next. A migration changes one saved component, before it is built."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tadl.component import Component
from tadl.storage import registry

FORMAT = 2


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
        return registry.class_named(name)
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
    return yaml.safe_load(Path(__file__).with_name("formats.yaml").read_text(encoding="utf-8"))


def _new(name: str, settings: dict[str, Any], state: dict[str, Any]) -> Saved:
    return Saved(registry.class_named(name), settings, state)


def _detector_1_to_2(saved: Saved) -> None:
    """Format 1 had no reference set: it knew exact repeats, and counted each group of near-duplicates once."""
    nothing = np.empty(0, np.int64)
    no_slots = {"fixed_": nothing, "slots_": nothing.reshape(0, 4), "usual_": nothing}
    verdicts = {
        "templates_": _new("Templates", {"timestamps": True}, no_slots),
        "normal_": saved.state.pop("recurring_"),
        "anomalous_": nothing,
    }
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
    }
    saved.state["reference_"] = _new("ReferenceSet", {}, reference)


def _fusion_1_to_2(saved: Saved) -> None:
    """Format 1 held the parts of its four fixed views side by side."""
    settings, state = saved.settings, saved.state
    settings["uses"] = default_settings(saved.cls, 2)["uses"]
    neighbours = {"index_": state.pop("index_"), "handicaps_": state.pop("handicaps_")}
    views = {"meaning": _new("Meaning", {}, neighbours), **state.pop("surprises_"), "known": state.pop("likeness_")}
    views_settings = {
        "meaning": {"weight": 1.0, "k": settings["k"]},
        "wording": {"weight": settings["wording"]},
        "form": {"weight": 1.0, "margin": settings["form_margin"]},
        "known": {"weight": settings["known"]},
    }
    state["views_"] = {name: replace(view, settings=views_settings[name]) for name, view in views.items() if view}


def _index_1_to_2(saved: Saved) -> None:
    saved.state["groups_"] = saved.state.pop("families_")


def _screening_1_to_2(saved: Saved) -> None:
    """Format 1 kept no reasons for the texts of its batch."""
    saved.state["reasons_"] = ["unlike the normal texts"]
    saved.state["reason_codes_"] = np.zeros(len(saved.state["keys_"]), np.int64)


def _counts_1_to_2(saved: Saved) -> None:
    """Format 1 held its keys in the order of the training text, which could be read back from them."""
    order = np.argsort(saved.state["keys_"])
    saved.state["keys_"] = saved.state["keys_"][order]
    saved.state["counts_"] = np.append(saved.state["counts_"][order], np.int32(0))


def _tfidf_1_to_2(saved: Saved) -> None:
    saved.state["hashed_"] = False


def _transformer_1_to_2(saved: Saved) -> None:
    """Format 1 put no prompt before a text, even where the model declares one."""
    saved.settings["prompt"] = saved.state["prompt_"] = ""


_STEPS: dict[int, dict[str, Callable[[Saved], None]]] = {
    1: {
        "Detector": _detector_1_to_2,
        "Counts": _counts_1_to_2,
        "Fusion": _fusion_1_to_2,
        "Index": _index_1_to_2,
        "Screening": _screening_1_to_2,
        "TfIdf": _tfidf_1_to_2,
        "Transformer": _transformer_1_to_2,
    },
}
