"""The folder beside an unfinished run, which holds its checkpoints and curves."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tadl.storage.atomic import writing

MARK = ".tadl"  # tells tadl's folder from a user's of the same name, and names the job


@contextmanager
def working_beside(out: Path, job: str, readers: int) -> Iterator[Path]:
    """Yields <out>.partial, or a numbered name if the user has that one. The caller holds the lock on `out`.

    It stays for as long as it holds anything, such as a checkpoint to resume from.
    """
    names = (Path(f"{out.resolve()}.partial-{number}".removesuffix("-1")) for number in count(1))
    workdir = next(path for path in names if (path / MARK).is_file() or not path.exists())
    with writing(workdir):  # fails before the training does, if the run cannot be written
        workdir.mkdir(readers, exist_ok=True)
        if not (workdir / MARK).exists() or (workdir / MARK).read_text() != job:
            shutil.rmtree(workdir / "logs", ignore_errors=True)  # the curves of another job that was cut short
        (workdir / MARK).write_text(job)
    try:
        yield workdir
    finally:
        with suppress(OSError):
            if [*workdir.iterdir()] == [workdir / MARK]:
                shutil.rmtree(workdir)
