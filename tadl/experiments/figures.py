"""The kinds of figure that sweeps and suites draw, with seaborn. Each plots the column `value` of its rows."""

import math
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import seaborn
from matplotlib.patches import Patch

from tadl.workflows.plotting import COLOURS, picture

Spec = dict[str, Any]  # x, and optionally hue and panel, name columns; label names the value, and names any key
Palette = dict[str, str]  # a colour for each hue, the same in every panel
MARKERS = "osD^v"  # tell the lines apart in black and white
MOST_TICKS = 15  # swept values that each get a tick
LEVEL_LABELS = 45  # characters of all the labels along an axis, beyond which they slant


def png_and_pdf(png: Path) -> list[Path]:
    """An experiment's figure is saved for a page and for a paper."""
    return [png, png.with_suffix(".pdf")]


def draw(paths: list[Path], kind: str, rows: pd.DataFrame, spec: Spec) -> None:
    names = spec.get("names", {})
    if isinstance(spec.get("panel"), list):  # a row of panels for each value of its first key
        rows = rows.sort_values(spec["panel"][0], key=lambda column: column.factorize()[0], kind="stable")
    rows = rows.assign(**{role: _labels(rows, spec.get(role), names) for role in ("x", "hue", "panel")})
    rows = rows.assign(hue=rows.hue.map(str)).reset_index(drop=True)
    spec = spec | {"x": names.get(spec["x"], spec["x"])}
    panels, palette = list(rows.groupby("panel", sort=False)), dict(zip(rows.hue.unique(), cycle(COLOURS)))
    across = min(len(panels), 4 if kind == "radar" else 2 + len(panels) % 2)
    down = math.ceil(len(panels) / across)
    width, height = _panel_size(kind, rows.x.nunique(), len(palette))
    with picture(paths, across * width + 0.4, down * height + 0.2 * math.ceil(len(palette) / 3)) as figure:
        for number, (title, part) in enumerate(panels, 1):
            shared = figure.axes[0] if figure.axes and kind == "box" else None
            axes = figure.add_subplot(down, across, number, polar=kind == "radar", sharey=shared)
            _KINDS[kind](axes, part, palette, spec)
            axes.set_title(str(title), pad=16 if kind == "radar" else 6)
        if kind != "heat" and list(palette) != [""]:
            handles = [Patch(color=colour, label=hue) for hue, colour in palette.items()]
            figure.legend(handles=handles, loc="outside lower center", ncols=min(len(handles), 3 * across))
        if notes := _notes(kind, rows):
            figure.suptitle("\n".join(notes), fontsize=8)


def _notes(kind: str, rows: pd.DataFrame) -> list[str]:
    has_seeds = kind == "line" and rows.duplicated(["x", "hue", "panel"]).any()
    notes = {
        "Points are means over seeds, and bars reach one standard deviation each way.": has_seeds,
        "Only the tasks that have run for every point are counted.": "is_partial" in rows and rows.is_partial.any(),
    }
    return [note for note, applies in notes.items() if applies]


def _labels(rows: pd.DataFrame, keys: str | list[str] | None, names: dict[Any, str]) -> Any:
    if isinstance(keys, list):
        return rows[keys].map(lambda value: str(names.get(value, value))).agg(", ".join, axis=1)
    return rows[keys].map(lambda value: names.get(value, value)) if keys else ""


def _panel_size(kind: str, columns: int, hues: int) -> tuple[float, float]:
    """In inches."""
    if kind == "heat":
        return 2.2 + 0.6 * columns, 1.3 + 0.36 * hues
    return 3.0 if kind == "radar" else max(4.6, 0.42 * columns), 3.1


def _by_hue(axes: Any, rows: pd.DataFrame, palette: Palette) -> dict[str, Any]:
    """The arguments that all of seaborn's plots here share."""
    columns = {"x": "x", "y": "value", "hue": "hue"}
    return {"data": rows, **columns, "hue_order": list(palette), "palette": palette, "legend": False, "ax": axes}


def _label_categories(axes: Any, spec: Spec) -> None:
    axes.set(xlabel=spec["x"], ylabel=spec["label"])
    axes.grid(axis="x", visible=False)
    labels = axes.get_xticklabels()
    if sum(len(label.get_text()) + 2 for label in labels) > LEVEL_LABELS:
        for label in labels:
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _line(axes: Any, rows: pd.DataFrame, palette: Palette, spec: Spec) -> None:
    """The mean, with one standard deviation over the rows (the seeds) each way."""
    is_numeric = pd.api.types.is_numeric_dtype(rows.x) and not pd.api.types.is_bool_dtype(rows.x)
    seaborn.pointplot(
        **_by_hue(axes, rows, palette),
        errorbar="sd",
        native_scale=is_numeric,
        markers=[marker for marker, _ in zip(cycle(MARKERS), palette)],
        linestyles="-" if is_numeric else "none",
        dodge=0.3 if len(palette) > 1 and not is_numeric else False,
        linewidth=1.3,
        markersize=4,
    )
    if not is_numeric:
        _label_categories(axes, spec)
        return
    axes.set(xlabel=spec["x"], ylabel=spec["label"])
    if len(values := sorted(rows.x.unique())) <= MOST_TICKS:
        axes.set_xticks(values, [f"{value:.3g}" for value in values])


def _box(axes: Any, rows: pd.DataFrame, palette: Palette, spec: Spec) -> None:
    seaborn.boxplot(**_by_hue(axes, rows, palette), gap=0.15, fliersize=3, saturation=1)
    _label_categories(axes, spec)


def _bar(axes: Any, rows: pd.DataFrame, palette: Palette, spec: Spec) -> None:
    rising = rows.groupby("x").value.mean().sort_values().index
    seaborn.barplot(**_by_hue(axes, rows, palette), order=rising, errorbar=None, gap=0.1, saturation=1)
    _label_categories(axes, spec)


def _heat(axes: Any, rows: pd.DataFrame, palette: Palette, spec: Spec) -> None:
    means = rows.pivot_table("value", "hue", "x", sort=False)
    reach = means.abs().max(axis=None)
    colours = {"cmap": "RdBu", "vmin": -reach, "vmax": reach} if spec.get("gain") else {"cmap": "Blues"}
    labels = {"xticklabels": True, "yticklabels": True, "cbar_kws": {"label": spec["label"]}}
    seaborn.heatmap(means, annot=True, fmt=".1f", ax=axes, **colours, **labels)
    axes.tick_params(labelrotation=0)
    _label_categories(axes, spec)
    axes.set(xlabel="", ylabel="")
    axes.grid(False)


def _radar(axes: Any, rows: pd.DataFrame, palette: Palette, spec: Spec) -> None:
    """Of AUROC in percent. seaborn has no such plot."""
    means = rows.pivot_table("value", "x", "hue", sort=False)
    angles = np.linspace(0, 2 * np.pi, len(means) + 1)
    for hue, values in means.items():
        axes.plot(angles, [*values, values.iloc[0]], color=palette[hue], marker="o", markersize=3)
    axes.set_xticks(angles[:-1], means.index)
    axes.set(ylim=(min(40, rows.value.min()), 100), yticks=[50, 70, 90], rlabel_position=180 / len(means))
    axes.tick_params(axis="y", labelsize=7)


_KINDS = {"line": _line, "box": _box, "bar": _bar, "radar": _radar, "heat": _heat}
