"""`tadl evaluate`."""

from tadl.commands.options import READING_HELP, options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = f"""\
Measure a run on labelled texts: its own test split, or other data.

  tadl evaluate run=my-detector
  tadl evaluate run=my-detector data=labelled.csv data.label_column=kind normal_class=ham

  run=                The folder that training saved.
  data=               A labelled file or a named set. The default is the run's own test split.
  data.label_column=  The column of a file that holds its labels.
  normal_class=       The normal labels. The default is the run's.
  false_alarm_rate=   Moves the threshold for this evaluation.
  out=                The folder for metrics.json, test_scores.csv and scores.png. The default is inside the run.
  module=             The module or Python file of your own classes, if the run has any.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    own = {"run": None, "module": None, "false_alarm_rate": None}
    options = options_of(overrides, own, shared=("data", "normal_class", "out"))
    if not options["run"]:
        raise TadlError("Say which run to evaluate: run=<the folder that training printed>.")
    from tadl.workflows.evaluation import evaluate_run

    evaluate_run(options, other_data="data" in overrides)
