"""`tadl score`."""

from tadl.commands.options import READING_HELP, options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse
from tadl.settings.parts import PARTS

HELP = f"""\
Score and flag the texts of a file, with a run or against each other.

  tadl score run=my-detector data=new.csv out=scored.csv report=report.html summary=summary.json
  tadl score data=new.csv

  run=                   The folder that training saved. Without it, the file is ranked against itself.
  data=                  A file, a folder, or - for standard input.
  out=                   The input's rows with score, p_value, anomaly and reason added, as .csv, .tsv, .xlsx,
                         .jsonl or .parquet. The default is <input>-scored.csv. A run with categories adds category.
  report=                An .html page that explains the oddest texts.
  summary=               A .json file with the counts and the threshold.
  false_alarm_rate=      The share of normal texts that may be flagged. The default is the run's.
  false_discovery_rate=  Flag instead so that on average at most this share of the flags is false.
  adapt=                 true learns from this file too, which helps where its anomalies resemble each other.
  module=                The module or Python file of your own classes, if the run has any.

Without a run, it also takes model=, encoder=, transform=, seed= and trainer.<name>=, as tadl train does.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    own = {"run": None, "report": None, "summary": None, "false_discovery_rate": None, "adapt": False}
    if "run" in overrides:
        options = options_of(overrides, own | {"module": None, "false_alarm_rate": None}, shared=("data", "out"))
    else:
        options = options_of(overrides, own, shared=("data", "out", "false_alarm_rate", "seed", "trainer", *PARTS))
    if "data" not in overrides or ("run" in overrides and not options["run"]):
        raise TadlError("Say what to score, and with which run: tadl score run=my-detector data=new.csv")
    from tadl.workflows.scoring import score_file

    score_file(options)
