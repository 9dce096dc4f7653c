"""`tadl serve`."""

import os

from tadl.commands.options import options_of
from tadl.messages import TadlError
from tadl.settings.overrides import parse

HELP = """\
Score texts over HTTP, at POST /score. It also has GET /health, /metrics and /docs.

  tadl serve run=bundle port=8000
  curl localhost:8000/score --json '{"texts": ["Where is my parcel?"]}'

  run=               A run folder. When it is replaced, the service moves to the new one.
  port=              The default is 8000, and 0 takes any free port.
  host=              The default is 127.0.0.1, which only this machine reaches. Any other needs TADL_TOKEN.
  false_alarm_rate=  The share of normal texts that may be flagged. The default is the run's.
  nearest=           How many of the nearest training texts an explanation quotes. The default is none.
  module=            The module or Python file of your own classes, if the run has any.

If the environment variable TADL_TOKEN is set, a request needs the header "Authorization: Bearer <that token>"."""


def run(arguments: list[str]) -> None:
    own = {"run": None, "port": 8000, "host": "127.0.0.1", "false_alarm_rate": None, "nearest": 0, "module": None}
    overrides = parse(arguments)
    if "token" in overrides:
        raise TadlError("Other users can read a command line. Put the token in the environment variable TADL_TOKEN.")
    options = options_of(overrides, own, shared=())
    if not options["run"]:
        raise TadlError("Say which run to serve: tadl serve run=bundle")
    # NumPy reads this on import. Its idle threads spin, and would take the cores from the encoder.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from tadl.workflows.serving import serve

    serve(options)
