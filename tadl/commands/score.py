"""`tadl score`."""

import sys
from contextlib import redirect_stdout
from typing import BinaryIO

from tadl.commands.options import READING_HELP, options_of
from tadl.messages import TadlError
from tadl.settings.config import Config
from tadl.settings.overrides import parse
from tadl.settings.parts import PARTS

HELP = f"""\
Score and flag the texts of a file, with a run or against each other.

  tadl score run=my-detector data=new.csv out=scored.csv report=report.html summary=summary.json
  tadl score data=new.csv
  tail -f app.log | tadl score run=my-detector data=- out=-

  run=                   The folder that training saved. Without it, the file is ranked against itself.
  data=                  A file, a folder, or - for standard input.
  out=                   The input's rows with score, p_value, anomaly, reason and group added, as .csv, .tsv,
                         .xlsx, .jsonl or .parquet. The default is <input>-scored.csv. A run with categories adds
                         category, and a ranking adds copies. - writes JSON Lines to standard output, and with
                         data=- and a run, each line as its record arrives.
  report=                An .html page that explains the oddest texts.
  summary=               A .json file with the counts, the threshold and the groups of flags.
  false_alarm_rate=      The share of normal texts that may be flagged. The default is the run's.
  false_discovery_rate=  Flag instead so that on average at most this share of the flags is false.
  adapt=                 true learns from this file too, which helps where its anomalies resemble each other.
  module=                The module or Python file of your own classes, if the run has any.

Without a run, it also takes model=, encoder=, transform=, seed=, prepare= and trainer.<name>=, as tadl train does.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    own = {"run": None, "report": None, "summary": None, "false_discovery_rate": None, "adapt": False}
    if "run" in overrides:
        options = options_of(overrides, own | {"module": None, "false_alarm_rate": None}, shared=("data", "out"))
    else:
        shared = ("data", "out", "false_alarm_rate", "seed", "prepare", "trainer", *PARTS)
        options = options_of(overrides, own, shared)
    if "data" not in overrides or ("run" in overrides and not options["run"]):
        raise TadlError("Say what to score, and with which run: tadl score run=my-detector data=new.csv")
    if options["out"] != "-":
        return _score(options, None)
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # standard output is for the rows alone
        return _score(options, output)


def _score(options: Config, output: BinaryIO | None) -> None:
    if output and options["data"].get("path") == "-" and options["run"]:
        from tadl.workflows.streaming import score_stream

        score_stream(options, output)
    else:
        from tadl.workflows.scoring import score_file

        score_file(options, output)
