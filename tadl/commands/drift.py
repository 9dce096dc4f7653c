"""`tadl drift`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from pydantic import Field

from tadl.commands.options import READING_HELP, options_of
from tadl.component import checked
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = f"""\
Test whether a file is like a run's normal texts, and name the topics that are new, growing or shrinking.

  tadl drift run=my-detector data=this-week.csv out=drift.json exit_status=3
  tadl drift run=my-detector data=quarter.csv data.time_column=created every=week report=drift.html

  run=               The folder that training saved.
  data=              A file, a folder, or - for standard input.
  data.time_column=  A column of dates or times. Each period is then tested on its own.
  data.day_first=    Whether 03/04/2027 is in April, if no other date shows it.
  every=             hour, day, week, month or quarter. The default is week.
  level=             The chance of any alarm, over all the periods, if nothing has changed. The default is 0.05.
  out=               A .json file with the result, or - for standard output.
  report=            An .html page with the topics and, for periods, a chart.
  exit_status=       The status to exit with if there is drift, such as 3. The default is 0, and bad input gives 2.
  module=            The module or Python file of your own classes, if the run has any.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    own = {"run": None, "every": None, "level": None, "report": None, "exit_status": 0, "module": None}
    options = options_of(overrides, own, shared=("data", "out"))
    if not options["run"] or "data" not in overrides:
        raise TadlError("Say what to test, and against which run: tadl drift run=my-detector data=new.csv")
    status = checked("exit_status", options["exit_status"], Annotated[int, Field(ge=0, le=125)])
    from tadl.workflows.drift import check_file

    output = sys.stdout
    with redirect_stdout(sys.stderr if options["out"] == "-" else output):  # standard output is then for the JSON alone
        has_drifted = check_file(options, output)
    if has_drifted and status:
        raise SystemExit(status)
