"""The kinds of figure that sweeps and suites draw. Each plots the column `value` of its rows."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from tadl.experiments.plotting import COLOURS, picture

Spec = dict[str, Any]  # x, and optionally hue and panel, name columns; label names the value


def draw(path: Path, kind: str, rows: pd.DataFrame, spec: Spec) -> None:
    rows = rows.assign(**{role: rows[spec[role]] if spec.get(role) else "" for role in ("x", "hue", "panel")})
    panels, hues = list(rows.groupby("panel", sort=False)), list(rows.hue.unique())
    across = min(len(panels), 4 if kind == "radar" else 2)
    down = math.ceil(len(panels) / across)
    width = {"radar": 3.0, "heat": 2.2 + 0.6 * rows.x.nunique()}.get(kind, max(4.6, 0.42 * rows.x.nunique()))
    height = 1.3 + 0.36 * len(hues) if kind == "heat" else 3.1
    with picture(path, across * width + 1.4, down * height, also=".pdf") as figure:
        for number, (title, part) in enumerate(panels, 1):
            first = figure.axes[0] if figure.axes and kind == "box" else None
            axes = figure.add_subplot(down, across, number, polar=kind == "radar", sharey=first)
            _KINDS[kind](axes, part, hues, spec)
            axes.set_title(str(title), pad=16 if kind == "radar" else 6)
        if kind != "heat" and hues != [""]:
            handles = [Patch(color=_colour(hues, hue), label=str(hue)) for hue in hues]
            figure.legend(handles=handles, loc="outside right upper")


def _colour(hues: list[Any], hue: Any) -> str:
    return COLOURS[hues.index(hue) % len(COLOURS)]


def _categories(axes: Any, names: list[Any], spec: Spec) -> None:
    slant = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
        if sum(len(str(name)) + 2 for name in names) > 45
        else {}
    )
    axes.set_xticks(range(len(names)), [str(name) for name in names], **slant)
    axes.set(xlabel=spec["x"], ylabel=spec["label"], xlim=(-0.6, len(names) - 0.4))
    axes.grid(axis="x", visible=False)


def _line(axes: Any, rows: pd.DataFrame, hues: list[Any], spec: Spec) -> None:
    """The mean, with one standard deviation over the rows (the seeds) each way."""
    numeric, names = pd.api.types.is_numeric_dtype(rows.x), list(rows.x.unique())
    for hue, part in rows.groupby("hue", sort=False):
        stats = part.groupby("x", sort=numeric).value.agg(["mean", "std"])
        shift = 0.3 * ((hues.index(hue) + 0.5) / len(hues) - 0.5)
        places = stats.index if numeric else [names.index(name) + shift for name in stats.index]
        style = {
            "color": _colour(hues, hue),
            "linestyle": "-" if numeric else "",
            "marker": "osD^v"[hues.index(hue) % 5],
        }
        axes.errorbar(places, stats["mean"], stats["std"].fillna(0), capsize=2, **style)
    if not numeric:
        return _categories(axes, names, spec)
    if len(names) <= 15:
        axes.set_xticks(sorted(names), [f"{name:.3g}" for name in sorted(names)])
    return axes.set(xlabel=spec["x"], ylabel=spec["label"])


def _box(axes: Any, rows: pd.DataFrame, hues: list[Any], spec: Spec) -> None:
    names, width = list(rows.x.unique()), 0.8 / len(hues)
    for (name, hue), part in rows.groupby(["x", "hue"], sort=False):
        place = names.index(name) - 0.4 + width * (hues.index(hue) + 0.5)
        looks = {"boxprops": {"facecolor": _colour(hues, hue), "alpha": 0.8}, "medianprops": {"color": "black"}}
        axes.boxplot(
            part.value,
            positions=[place],
            widths=min(0.85 * width, 0.5),
            patch_artist=True,
            manage_ticks=False,
            flierprops={"markersize": 3},
            **looks,
        )
    _categories(axes, names, spec)


def _bar(axes: Any, rows: pd.DataFrame, hues: list[Any], spec: Spec) -> None:
    names, width = list(rows.groupby("x").value.mean().sort_values().index), 0.8 / len(hues)
    for (name, hue), part in rows.groupby(["x", "hue"], sort=False):
        place = names.index(name) - 0.4 + width * (hues.index(hue) + 0.5)
        axes.bar(place, part.value.mean(), 0.9 * width, color=_colour(hues, hue))
    _categories(axes, names, spec)


def _radar(axes: Any, rows: pd.DataFrame, hues: list[Any], spec: Spec) -> None:
    means = rows.pivot_table("value", "x", "hue", sort=False)
    angles = np.linspace(0, 2 * np.pi, len(means) + 1)
    for hue, values in means.items():
        axes.plot(angles, [*values, values.iloc[0]], color=_colour(hues, hue), marker="o", markersize=3)
    axes.set_xticks(angles[:-1], means.index)
    axes.set(ylim=(min(40, rows.value.min()), 100), yticks=[50, 70, 90], rlabel_position=180 / len(means))
    axes.tick_params(axis="y", labelsize=7)


def _heat(axes: Any, rows: pd.DataFrame, hues: list[Any], spec: Spec) -> None:
    means = rows.pivot_table("value", "hue", "x", sort=False)
    reach = np.nanmax(np.abs(means.to_numpy()))
    scale = {"cmap": "RdBu", "vmin": -reach, "vmax": reach} if spec.get("gain") else {"cmap": "Blues"}
    image = axes.imshow(means, aspect="auto", **scale)
    for (row, column), value in np.ndenumerate(means.to_numpy()):
        if not np.isnan(value):
            is_dark = sum(image.cmap(image.norm(value))[:3]) < 1.5
            axes.text(column, row, f"{value:.1f}", ha="center", va="center", color="white" if is_dark else "black")
    _categories(axes, list(means.columns), spec)
    axes.set(yticks=range(len(means)), yticklabels=means.index, xlabel="", ylabel="", xlim=(-0.5, means.shape[1] - 0.5))
    axes.grid(False)
    axes.figure.colorbar(image, label=spec["label"])


_KINDS = {"line": _line, "box": _box, "bar": _bar, "radar": _radar, "heat": _heat}
