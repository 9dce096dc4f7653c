"""`tadl review`."""

from tadl.commands.options import READING_HELP, options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = f"""\
Mark a file's flags as normal or anomalous on a local page, and save the detector that learns from them.

  tadl review run=my-detector data=today.csv port=8000

  run=               The folder that training saved. Each verdict is written there at once.
  data=              A file or a folder. The same command resumes its review.
  port=              The default is 8000, and 0 takes any free port. Only this machine reaches the page.
  false_alarm_rate=  The share of normal texts that the page may flag. The default is the run's.
  module=            The module or Python file of your own classes, if the run has any.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    own = {"run": None, "port": 8000, "false_alarm_rate": None, "module": None}
    options = options_of(overrides, own, shared=("data",))
    if not options["run"] or "data" not in overrides:
        raise TadlError("Say what to review, and with which run: tadl review run=my-detector data=today.csv")
    from tadl.workflows.review import serve_review

    serve_review(options)
