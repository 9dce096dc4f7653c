"""The one loader of named data sets: from TADL_DATA_DIR if it has them, else from their publisher."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from tadl.data import newsgroups
from tadl.data.layout import as_text, fold
from tadl.data.reader import open_table
from tadl.lazy import pd
from tadl.messages import TadlError, Unavailable, excerpt, log, unknown
from tadl.settings import presets
from tadl.settings.local_sets import local_files

Frames = dict[str, "pd.DataFrame"]
LEAST_WORDS = 3  # of a text that MTEB's deduplication keeps


@dataclass
class Corpus:
    """Rows of `text` and `label`, which is a position in `classes`."""

    train: pd.DataFrame
    test: pd.DataFrame
    classes: list[str]
    notes: list[str] = field(default_factory=list)  # how these rows differ from the paper's


def load_corpus(data: dict[str, Any]) -> Corpus:
    if data["language"] not in data["languages"]:
        raise unknown(f"language of {data['name']}", data["language"], data["languages"])
    local = _local_frames(data)
    frames = local or _SOURCES[data["source"]](data)
    notes = [data["local_note"]] if local and data["local_note"] else []
    frames = {split: _standard_columns(frame, data) for split, frame in frames.items()}
    _unify_spellings(frames)
    classes = _number_classes(frames, data)
    if data["resplit"] or not {"train", "test"} <= frames.keys():
        frames = _resplit(frames[next(name for name in ("train", "all", "test") if name in frames)], data, len(classes))
    for note in notes:
        log.info(f"{data['name']}: {note}")
    train, test = (frames[split][frames[split].text.str.strip() != ""] for split in ("train", "test"))
    return Corpus(train, test, classes, notes)


def _local_frames(data: dict[str, Any]) -> Frames:
    frames = {
        split: pd.read_parquet(path) if path.suffix == ".parquet" else _read_labelled(path, data)
        for split, path in local_files(data).items()
    }
    return _without_metadata(frames) if data["source"] == "newsgroups" else frames


def _hub(data: dict[str, Any]) -> Frames:
    from tadl.storage.hub import fetching

    if not data["hub"]:
        raise Unavailable(f"There is no {data['name']} under TADL_DATA_DIR. Set it to the folder that holds it.")
    import datasets

    # The pin belongs to the preset's repository, and not to another that data.hub names.
    preset = presets.load("data", data["name"]) if data["name"] in presets.names("data") else {}
    is_others_pin = data["hub"] != preset.get("hub") and data["revision"] == preset.get("revision")
    revision = None if is_others_pin else data["revision"]
    subset = (data["subsets"] or {}).get(data["language"], data["language"] if len(data["languages"]) > 1 else None)
    with fetching(data["hub"], "put the set under TADL_DATA_DIR"):
        if data["files"]:
            files = {split: data["files"].format(split=split) for split in ("train", "test")}
            loaded = datasets.load_dataset(_folder_with(data["hub"], revision, files), subset, data_files=files)
        else:
            loaded = datasets.load_dataset(data["hub"], subset, revision=revision)
        frames = {split: loaded[split].to_pandas() for split in ("train", "test") if split in loaded}
        if data["anomalous_class"]:  # it goes by its name, and the hub numbers its classes
            label = data["label_column"]
            names = dict(enumerate(loaded["train"].features[label].names))
            frames = {split: frame.assign(**{label: frame[label].map(names)}) for split, frame in frames.items()}
        return frames


def _folder_with(hub: str, revision: str | None, files: dict[str, str]) -> str:
    """Offline, `datasets` cannot find its own download of some of a repository's files. The hub's cache can."""
    from huggingface_hub import snapshot_download

    if Path(hub).is_dir():
        return hub
    return str(snapshot_download(hub, repo_type="dataset", revision=revision, allow_patterns=[*files.values()]))


def _newsgroups(data: dict[str, Any]) -> Frames:
    """From a copy that scikit-learn has, else by its download, whose host often refuses, else from the hub."""
    from filelock import FileLock
    from sklearn.datasets import fetch_20newsgroups

    from tadl.storage import cache

    def fetch(**options: Any) -> Frames:
        parts = {split: fetch_20newsgroups(subset=split, **options) for split in ("train", "test")}
        return {split: pd.DataFrame({"text": part.data, "label": part.target}) for split, part in parts.items()}

    if (home := Path(os.environ.get("SCIKIT_LEARN_DATA", "~/scikit_learn_data")).expanduser()).is_dir():
        with suppress(OSError):
            return _without_metadata(fetch(data_home=home, download_if_missing=False))
    try:
        cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(cache.folder() / "20newsgroups.lock"):  # parallel jobs would unpack into one folder
            return _without_metadata(fetch(data_home=cache.folder()))
    except (OSError, HTTPException) as error:
        refusal = excerpt(error, 60)
    try:
        return _hub(data)  # this copy has no headers, footers or quotes
    except Unavailable as error:
        raise Unavailable(
            f"Cannot download 20 Newsgroups through scikit-learn ({refusal}) or as '{data['hub']}'. "
            "Check your connection, or put the set under TADL_DATA_DIR."
        ) from error


def _without_metadata(frames: Frames) -> Frames:
    return {split: frame.assign(text=newsgroups.bodies(frame.text.fillna(""))) for split, frame in frames.items()}


def _supplied(data: dict[str, Any]) -> Frames:
    if not data["path"]:
        raise Unavailable(f"{data['name']} is not distributed with tadl. Give its file as data.path=...")
    rows = _read_labelled(Path(data["path"]), data)
    return {"all": rows.assign(label=rows.label - 1) if rows.label.dtype == int else rows}  # numbered from 1


def _read_labelled(path: Path, data: dict[str, Any]) -> pd.DataFrame:
    """Any file that the reader takes, as `text` and `label`. A row with no label is left out."""
    file = presets.load("data", "file") | {"path": str(path), "label_column": data["label_column"]}
    table = open_table(file, likely=data["text_column"])
    label = table.column(data["label_column"])
    pairs = [(table.text_of(row), as_text(row[label]).strip()) for row in table.rows()]
    rows = pd.DataFrame([(text, label) for text, label in pairs if label], columns=["text", "label"])
    return rows.astype({"label": int}) if rows.label.str.isdecimal().all() else rows


def _bundled(data: dict[str, Any]) -> Frames:
    return {split: pd.read_csv(Path(__file__).with_name("sample") / f"{split}.csv") for split in ("train", "test")}


_SOURCES = {"hub": _hub, "newsgroups": _newsgroups, "supplied": _supplied, "bundled": _bundled}


def _standard_columns(frame: pd.DataFrame, data: dict[str, Any]) -> pd.DataFrame:
    text, label = (data[f"{kind}_column"] if data[f"{kind}_column"] in frame else kind for kind in ("text", "label"))
    if missing := {text, label} - set(frame.columns):
        raise TadlError(
            f"{data['name']} has no column {min(missing)}. "
            f"Set data.{min(missing)}_column to one of: {', '.join(frame.columns)}."
        )
    return pd.DataFrame({"text": frame[text].fillna(""), "label": frame[label]}).reset_index(drop=True)


def _unify_spellings(frames: Frames) -> None:
    """Labels that differ only as people type them, such as Spam and spam, get the spelling that comes first."""
    spelling: dict[str, Any] = {}
    for frame in frames.values():
        own = {label: spelling.setdefault(fold(label), label) for label in frame.label.unique().tolist()}
        frame["label"] = frame.label.map(own)


def _number_classes(frames: Frames, data: dict[str, Any]) -> list[str]:
    """Turns each frame's labels into positions, and returns the class names in the set's own order."""
    found = sorted(
        pd.concat([frame.label for frame in frames.values()]).unique().tolist(),
        key=lambda label: label.lower() if isinstance(label, str) else label,
    )
    numbered, groups = not isinstance(found[0], str), data["groups"]
    names = sorted(name for group in groups.values() for name in group) if groups else data["classes"]
    if names is None or not (numbered or set(found) <= set(names)):
        names = [str(label) for label in (range(int(found[-1]) + 1) if numbered else found)]
    if numbered and not 0 <= found[0] <= found[-1] < len(names):
        raise TadlError(
            f"{data['name']} should have {len(names)} classes, but its labels run from {found[0]} to {found[-1]}."
        )
    classes = list(groups or names)
    parent = {name: group for group, members in (groups or {}).items() for name in members}
    name_of = {label: names[int(label)] if numbered else label for label in found}
    positions = {label: classes.index(parent.get(name, name)) for label, name in name_of.items()}
    for frame in frames.values():
        frame["label"] = frame.label.map(positions).astype(int)
    return classes


def _resplit(rows: pd.DataFrame, data: dict[str, Any], class_count: int) -> Frames:
    from sklearn.model_selection import train_test_split

    if data["deduplicate"]:
        rows = rows[rows.text.str.split().str.len() >= LEAST_WORDS]
        rows = rows[~rows.text.str.strip().str.lower().duplicated()]
    strata = rows.label if data["stratify"] else None
    parts = train_test_split(rows, test_size=data["test_size"], random_state=data["split_seed"], stratify=strata)
    if data["cap"]:
        shuffled = [part.sample(frac=1, random_state=np.random.RandomState(data["split_seed"])) for part in parts]
        parts = [part.groupby("label").head(data["cap"] // class_count) for part in shuffled]
    return dict(zip(("train", "test"), parts, strict=True))
