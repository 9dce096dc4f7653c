"""The checks on the files that a command is told to write."""

from pathlib import Path

from tadl.messages import TadlError
from tadl.settings.config import Config
from tadl.storage import runs
from tadl.storage.atomic import require_distinct


def named_outputs(options: Config, suffixes: dict[str, tuple[str, ...]]) -> dict[str, Path]:
    """The paths that the options give under these keys, each of which must have one of its suffixes."""
    paths = {
        key: Path(options[key]).expanduser() for key in suffixes if options[key] and (key, options[key]) != ("out", "-")
    }
    for key, path in paths.items():
        if path.suffix.lower() not in suffixes[key]:
            raise TadlError(f"{key}={path} should end in {suffixes[key][0]}.")
    return paths


def require_harmless(outputs: dict[str, Path], inputs: list[Path], run: Path | None) -> None:
    require_distinct(outputs.values(), inputs)
    for key, path in outputs.items():
        if run and path.exists() and any(map(path.samefile, runs.own_files(run))):
            raise TadlError(f"{path} is one of the run's own files. Choose another {key}=.")
