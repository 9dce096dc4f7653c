"""`tadl sweep`."""

from pathlib import Path

from tadl.messages import TadlError
from tadl.settings import presets
from tadl.settings.overrides import parse

HELP = """\
Run a wandb sweep file on this machine, with no server.

  tadl sweep configs/sweep/cvdd_heads.yaml out=sweep
  tadl sweep cvdd_heads seed=0 count=3

  <file>  A sweep file whose method is grid or random, or a sweep from tadl list. It comes first.
  out=    The folder for results.csv, sweep.png and a run folder for each job. The default is under runs/.
  count=  The most jobs to run.

Any key of tadl train replaces the file's value for every job. A rerun repeats only what did not finish."""


def run(arguments: list[str]) -> None:
    if not arguments or ("=" in arguments[0] and not Path(arguments[0]).is_file()):
        raise TadlError(f"Give a sweep file first, or one of: {', '.join(presets.names('sweep'))}.")
    path = Path(arguments[0]).expanduser()
    if not path.exists() and path.stem in presets.names("sweep"):  # outside a checkout
        path = presets.ROOT / "sweep" / f"{path.stem}.yaml"
    from tadl.experiments.sweep import run_sweep

    run_sweep(path, parse(arguments[1:]))
