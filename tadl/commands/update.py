"""`tadl update`."""

from tadl.commands.options import READING_HELP, options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = f"""\
Teach a run the verdicts of a reviewed file. It keeps its earlier verdicts and its false-alarm rate.

  tadl update run=my-detector data=scored.csv
  tadl update run=my-detector undo=true

  run=                The folder that training saved.
  data=               A table of texts with a column named verdict, which holds normal, anomaly or nothing.
  data.label_column=  That column's name, if it has another.
  undo=               true takes the last update back. It can be repeated.
  out=                A new run folder, which leaves the first as it is. The default is the run itself.
  module=             The module or Python file of your own classes, if the run has any.

{READING_HELP}"""


def run(arguments: list[str]) -> None:
    overrides = parse(arguments)
    options = options_of(overrides, {"run": None, "undo": False, "module": None}, shared=("data", "out"))
    if not options["run"] or ("data" in overrides) == bool(options["undo"]):
        raise TadlError("Give a run, and either verdicts or undo=true: tadl update run=my-detector data=scored.csv")
    from tadl.workflows.update import update_run

    update_run(options)
