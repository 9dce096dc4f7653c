"""The critical-difference diagram (Demšar 2006): mean ranks on an axis, and a bar under those that do not differ."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from tadl.workflows.plotting import COLOURS, picture

WIDTH, ROW_HEIGHT = 7, 0.19  # inches
BAR_GAP = 0.45  # rows between two bars


def draw(paths: list[Path], ranks: pd.Series, critical: float) -> None:
    """`ranks` rise."""
    bars, count, half = alike(ranks.to_numpy(), critical), len(ranks), math.ceil(len(ranks) / 2)
    first_row = 1 + BAR_GAP * len(bars)
    with picture(paths, WIDTH, 1 + ROW_HEIGHT * (first_row + half)) as figure:
        axes = figure.add_subplot()
        for place, (name, rank) in enumerate(ranks.items()):
            is_left = place < half
            row, edge = first_row + min(place, count - 1 - place), 1 if is_left else count
            axes.plot([rank, rank, edge], [0, row, row], color="black", linewidth=0.7, clip_on=False)
            side: dict[str, Any] = {
                "xytext": (-4 if is_left else 4, 0),
                "ha": "right" if is_left else "left",
                "va": "center",
            }
            axes.annotate(f"{name} ({rank:.1f})", (edge, row), textcoords="offset points", **side)
        for number, bar in enumerate(bars, 1):
            axes.plot(bar, [BAR_GAP * number] * 2, color=COLOURS[1], linewidth=2.5, clip_on=False)
        label = f"Mean rank (1 is best). Methods that share a bar do not differ at 5%: they are within {critical:.1f}."
        axes.set(xlim=(1, count), ylim=(first_row + half - 0.5, 0), yticks=[])
        figure.suptitle(label, fontsize=8)
        axes.xaxis.set(ticks_position="top", major_locator=MaxNLocator(integer=True))
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.grid(False)


def alike(ranks: np.ndarray, critical: float) -> list[tuple[float, float]]:
    """The first and last rank of each longest run of methods that lie within the critical difference."""
    ends, starts = np.unique(ranks.searchsorted(ranks + critical, "right") - 1, return_index=True)
    return [(ranks[start], ranks[end]) for start, end in zip(starts, ends, strict=True) if end > start]
