"""The folder beside an unfinished run, which holds its checkpoints and curves."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tadl.storage.atomic import writing

MARK = ".tadl"  # tells tadl's folder from a user's of the same name


@contextmanager
def working_beside(out: Path, readers: int) -> Iterator[Path]:
    """Yields <out>.partial, or a numbered name if the user has that one. The caller holds the lock on `out`.

    It stays for as long as it holds anything, such as a checkpoint to resume from.
    """
    names = (Path(f"{out.resolve()}.partial-{number}".removesuffix("-1")) for number in count(1))
    workdir = next(path for path in names if (path / MARK).is_file() or not path.exists())
    with writing(workdir):  # fails before the training does, if the run cannot be written
        workdir.mkdir(readers, exist_ok=True)
        (workdir / MARK).touch()
    try:
        yield workdir
    finally:
        with suppress(OSError):
            if [*workdir.iterdir()] == [workdir / MARK]:
                shutil.rmtree(workdir)
