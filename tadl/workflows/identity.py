"""A job's identity: a hash of all that can change its result."""

from pathlib import Path

from tadl.settings import presets
from tadl.settings.config import Config, input_paths
from tadl.settings.local_sets import local_files
from tadl.settings.parts import PARTS
from tadl.storage import code
from tadl.storage.hashes import digest

_USED_BY_EVERY_JOB = ("tadl.detector", "tadl.data.splits", "tadl.workflows.metrics")
WITHOUT_EFFECT = ("out", "launcher", "ray")


def identity(config: Config) -> str:
    """Covers its settings, the files that it reads, and its methods' code."""
    parts = [config[part] for part in PARTS]
    if (inner := config["encoder"].get("preset")) in presets.names("model"):  # an encoder that trains a model
        parts.append(presets.load("model", inner))
    local_models = [Path(part["source"]).expanduser() for part in parts if isinstance(part.get("source"), str)]
    stamps = [
        (file.stat().st_size, file.stat().st_mtime_ns)
        for path in [*input_paths(config), *local_files(config["data"]).values(), *local_models]
        for file in [path, *sorted(path.rglob("*"))]
        if file.is_file()
    ]
    methods = code.of_modules(*(part["_target_"].rpartition(".")[0] for part in parts), *_USED_BY_EVERY_JOB)
    settings = {key: value for key, value in config.items() if key not in WITHOUT_EFFECT}
    return digest(settings | {"normal_class": str(config["normal_class"])}, parts, stamps, methods)[:12]
