"""The `tadl` command: it finds the subcommand in commands/, and turns what goes wrong into a message."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from types import ModuleType

from tadl import __version__
from tadl.messages import TadlError, printable, unknown

COMMANDS = ("train", "evaluate", "score", "review", "update", "drift", "export", "serve", "sweep", "benchmark", "list")
BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 128 + signal.SIGINT, 141  # exit statuses, as a shell gives them
# Torch and transformers make millions of lasting objects. Collecting among them is a fifth of a short run.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

USAGE = """\
tadl finds anomalous text. Fit it on normal documents, and it scores, flags and explains new ones.

Usage: tadl <command> key=value ...

{commands}

To start:
  tadl train data=tickets.csv out=my-detector
  tadl score run=my-detector data=new.csv out=scored.csv report=report.html

tadl <command> --help lists a command's keys, and tadl --version prints the version."""


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack some of the texts' characters
    try:
        _dispatch(arguments)
        return 0
    except BrokenPipeError:  # as in `tadl list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except TadlError as error:
        _tell(f"Error: {error}")
        return BAD_INPUT
    except ModuleNotFoundError as error:  # in an environment that was installed only to score
        _tell(f"Error: this needs the module {error.name}, which is not installed. Install tadl with its dependencies.")
        return BAD_INPUT
    except OSError as error:
        _tell(f"Error: {error}. Check the path and the free space.")
        return BAD_INPUT
    except KeyboardInterrupt:
        _tell("Stopped. The same command resumes from the last checkpoint or finished job, if there is one.")
        return INTERRUPTED


def _dispatch(arguments: list[str]) -> None:
    wants_help = arguments[:1] in ([], ["help"]) or "-h" in arguments or "--help" in arguments
    if "--version" in arguments:
        print(f"tadl {__version__}")
    elif wants_help:
        named = [argument for argument in arguments if argument in COMMANDS]
        print(_command(named[0]).HELP if named else _usage())
    else:
        _run(_command(arguments[0]), arguments[1:])


def _command(name: str) -> ModuleType:
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS)
    return import_module(f"tadl.commands.{name}")


def _usage() -> str:
    first_lines = {name: _command(name).HELP.partition("\n")[0] for name in COMMANDS}
    return USAGE.format(commands="\n".join(f"  {name:<11}{line}" for name, line in first_lines.items()))


def _run(command: ModuleType, arguments: list[str]) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that drafts are removed, as on Ctrl-C
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: _tell(f"Warning: {message}")
        command.run(arguments)


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
