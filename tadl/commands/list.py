"""`tadl list`."""

import textwrap

from tadl.messages import printable
from tadl.settings import presets
from tadl.settings.local_sets import local_sets

HELP = """\
Name the models, encoders, transforms, data sets, suites and sweeps.

  tadl list

It also names the data sets under the folder TADL_DATA_DIR. tadl train model=<name> --cfg prints a model's settings."""

TITLES = {
    "model": "models",
    "encoder": "encoders",
    "transform": "transforms",
    "data": "data",
    "suite": "suites",
    "sweep": "sweeps",
}


def run(arguments: list[str]) -> None:
    for group, title in TITLES.items():
        print(f"{title}:")
        for name in presets.names(group):
            print(f"  {name:<26}{presets.description(group, name)}")
        if group == "data" and (local := sorted(set(local_sets()) - set(presets.names(group)))):
            listing = textwrap.fill(printable(f"under TADL_DATA_DIR: {', '.join(local)}"), width=108)
            print(textwrap.indent(listing, "  "))
