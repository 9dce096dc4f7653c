"""The `tadl` command. Each subcommand checks its keys before it imports anything heavy."""

import atexit
import gc
import io
import os
import signal
import sys
import textwrap
import warnings
from pathlib import Path
from typing import Any

from tadl import presets
from tadl.messages import TadlError, printable, unknown

USAGE = """\
tadl finds anomalous text. Arguments are Hydra overrides: key=value.

  tadl train data=tickets.csv out=my-detector            fit on your own file; every row is normal
  tadl train model=date data=agnews normal_class=2       fit and test on a named data set
  tadl train -m model=cvdd model.heads=1,3,5 seed=0,1    run a grid
  tadl evaluate run=my-detector                          on the run's own test split
  tadl evaluate run=my-detector data=labelled.csv data.label_column=kind normal_class=ham
  tadl score run=my-detector data=new.csv out=scored.csv report=report.html
  tadl score data=new.csv                                no run: rank the file's rows against each other
  tadl sweep configs/sweep/cvdd_heads.yaml out=sweep     run a wandb sweep file locally
  tadl benchmark suite=quick out=results                 tables and figures
  tadl list                                              models, encoders, transforms, data, suites

train:  model, encoder, transform, data, normal_class, false_alarm_rate, calibration, contamination, anomalies,
        unlabelled, keep_text, seed, out, logger, launcher, and model.*, encoder.*, data.*, trainer.*
        With --cfg, it prints every setting and stops.
score:  run, data, data.*, out, report, false_alarm_rate, false_discovery_rate, adapt"""


def train(arguments: list[str]) -> None:
    from tadl.experiments import config

    settings = [argument for argument in arguments if argument not in ("-m", "--multirun", "--cfg", "job")]
    if {"-m", "--multirun"} & set(arguments):
        from tadl.experiments.sweep import run_grid

        return run_grid(config.parse_choices(settings))
    configured = config.configure(config.parse(settings))
    if "--cfg" in arguments:
        import yaml

        return print(printable(yaml.safe_dump(configured, sort_keys=False, allow_unicode=True)))
    from tadl.experiments import training

    training.train(configured)
    return None


def _options(arguments: list[str], own: dict[str, Any], shared: set[str]) -> tuple[dict[str, Any], set[str]]:
    """A command's configuration, and the top-level keys that were given."""
    from tadl.experiments import config

    overrides = config.parse(arguments)
    given = {key.lstrip("+").partition(".")[0] for key in overrides}
    for key in given - own.keys() - shared:
        raise unknown("key", key, [*own, *sorted(shared)])
    if "data" in given and "data" not in overrides:
        raise TadlError("Name the data too: data=<a file, a folder or a named set>.")
    return config.configure(overrides, own), given


def evaluate(arguments: list[str]) -> None:
    options, given = _options(arguments, {"run": None, "false_alarm_rate": None}, {"data", "normal_class", "out"})
    if not options["run"]:
        raise TadlError("Say which run to evaluate: run=<the folder that training printed>.")
    from tadl.experiments import evaluation

    evaluation.evaluate(options, other_data="data" in given)


def score(arguments: list[str]) -> None:
    own = {"run": None, "report": None, "false_discovery_rate": None, "adapt": False}
    has_run = any(argument.startswith("run=") for argument in arguments)
    if has_run:
        options, given = _options(arguments, own | {"false_alarm_rate": None}, {"data", "out"})
    else:
        options, given = _options(
            arguments, own, {"data", "out", "false_alarm_rate", "seed", "trainer", *presets.PARTS}
        )
    if "data" not in given or (has_run and not options["run"]):
        raise TadlError("Say what to score, and with which run: tadl score run=my-detector data=new.csv")
    from tadl.experiments import runs, scoring

    if has_run:
        scoring.score(options, None, runs.read_config(Path(options["run"]).expanduser()))
    else:
        scoring.score(options, runs.new_detector(options), {})


def sweep(arguments: list[str]) -> None:
    from tadl.experiments.config import parse

    if not arguments or ("=" in arguments[0] and not Path(arguments[0]).is_file()):
        raise TadlError(f"Give a sweep file first, or one of: {', '.join(presets.names('sweep'))}.")
    path = Path(arguments[0]).expanduser()
    if not path.exists() and path.stem in presets.names("sweep"):  # outside a checkout
        path = presets.ROOT / "sweep" / f"{path.stem}.yaml"
    from tadl.experiments.sweep import run_sweep

    run_sweep(path, parse(arguments[1:]))


def benchmark(arguments: list[str]) -> None:
    from tadl.experiments import config, suite

    suite.benchmark(config.parse_choices(arguments))


def list_choices(arguments: list[str]) -> None:
    titles = {
        "model": "models",
        "encoder": "encoders",
        "transform": "transforms",
        "data": "data",
        "suite": "suites",
        "sweep": "sweeps",
    }
    for group, title in titles.items():
        print(f"{title}:")
        for name in presets.names(group):
            print(f"  {name:<26}{presets.description(group, name)}")
        if group == "data" and (local := sorted(set(presets.local_sets()) - set(presets.names(group)))):
            print(
                textwrap.fill(
                    printable(f"under TADL_DATA_DIR: {', '.join(local)}"),
                    110,
                    initial_indent="  ",
                    subsequent_indent="  ",
                )
            )


COMMANDS = {
    "train": train,
    "evaluate": evaluate,
    "score": score,
    "sweep": sweep,
    "benchmark": benchmark,
    "list": list_choices,
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0] == "help" or {"-h", "--help"} & set(arguments):
        print(USAGE)
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack some of the texts' characters
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed, as on Ctrl-C
    # Torch and transformers make millions of lasting objects. Collecting among them is a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        if arguments[0] not in COMMANDS:
            raise unknown("command", arguments[0], COMMANDS)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _tell(f"Warning: {message}")
            COMMANDS[arguments[0]](arguments[1:])
        return 0
    except BrokenPipeError:  # as in `tadl list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except TadlError as error:
        _tell(f"Error: {error}")
        return 2
    except OSError as error:
        _tell(f"Error: {error}. Check the path and the free space.")
        return 2
    except KeyboardInterrupt:
        _tell("Stopped. The same command resumes from the last checkpoint or finished job, if there is one.")
        return 130


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
