"""The keys that `evaluate` and `score` take, which are some of training's and some of their own."""

from collections.abc import Iterable

from tadl.messages import TadlError, unknown
from tadl.settings.config import Config, configure
from tadl.settings.overrides import Overrides

READING_HELP = """\
How a file is read is found from the file. Where that is ambiguous, a message names one of these:
  data.text_column, data.header, data.sheet, data.separator, data.quoted, data.encoding, data.format"""


def options_of(overrides: Overrides, own: Config, shared: Iterable[str]) -> Config:
    """`own` has the command's own keys with their defaults, and `shared` names those of training that it takes."""
    given = {key.lstrip("+").partition(".")[0] for key in overrides}
    allowed = [*own, *shared]
    for key in given.difference(allowed):
        raise unknown("key", key, allowed)
    if "data" in given and "data" not in overrides:
        raise TadlError("Name the data too: data=<a file, a folder or a named set>.")
    return configure(overrides, own)
