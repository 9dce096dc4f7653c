"""`tadl export`."""

from tadl.commands.options import options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = """\
Copy a run together with its encoder, so that it scores anywhere with no hub and no cache.

  tadl export run=my-detector out=bundle

  run=        The folder that training saved.
  out=        The new run folder. It may replace an earlier run, also one that is being served.
  keep_text=  false leaves the training text out of the copy.
  module=     The module or Python file of your own classes, if the run has any."""


def run(arguments: list[str]) -> None:
    options = options_of(parse(arguments), {"run": None, "module": None, "keep_text": True}, shared=("out",))
    if not (options["run"] and options["out"]):
        raise TadlError("Say which run to export, and where to: tadl export run=my-detector out=bundle")
    from tadl.workflows.export import export_run

    export_run(options)
