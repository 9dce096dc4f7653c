"""The data sets under TADL_DATA_DIR: a folder each, with a file for each split."""

import os
from pathlib import Path
from typing import Any

SPLITS = ("train", "test", "all")


def local_sets() -> list[str]:
    root = os.environ.get("TADL_DATA_DIR")
    return sorted(folder.name for folder in Path(root).glob("*/") if _split_files(folder)) if root else []


def local_files(data: dict[str, Any]) -> dict[str, Path]:
    """A named data set's file for each split; none if it is not under TADL_DATA_DIR."""
    root = os.environ.get("TADL_DATA_DIR")
    if not root or "name" not in data:
        return {}
    other_name = (data["local"] or data["name"]).format(language=data["language"])
    return _split_files(Path(root, data["name"])) or _split_files(Path(root, other_name))


def _split_files(folder: Path) -> dict[str, Path]:
    """Where a split is there in several formats, Parquet is taken."""
    files = sorted(folder.glob("*.*"), key=lambda path: (path.suffix == ".parquet", path.name))
    by_split = {path.stem.lower(): path for path in files}
    return {split: by_split[split] for split in SPLITS if split in by_split}
