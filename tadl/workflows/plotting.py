"""The look of every picture. Figures are made without pyplot, so they need no screen and share no state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure

from tadl.storage.atomic import atomic_file

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999", "#6A3D9A"]
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e6e6e6",
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "text.parse_math": False,  # a "$" in a user's name is text
}


@contextmanager
def picture(paths: list[Path], width: float, height: float) -> Iterator[Figure]:
    """Saves the figure to each path, in the format of its suffix."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        for path in paths:
            with atomic_file(path) as draft:
                figure.savefig(draft, dpi=200)
