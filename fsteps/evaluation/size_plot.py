"""Score and stability against the number of columns."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fsteps.report.plots.style import BLUE, ORANGE, axes, short_name

_SIZES = ("__top_p", "__threshold", "__cutoff", "__max_fdr")
_STABILITY: dict[str, Any] = {"marker": "s", "ms": 4, "ls": ":"}


def plot_size(summary: pd.DataFrame, parameters: list[str], scoring: str, ax: Axes | None) -> Axes:
    """The first metric, with a line for each recipe and setting of the other parameters."""
    ax = axes(ax, 4.5)
    summary = summary[summary["metric"] == scoring] if "metric" in summary else summary
    others = [name for name in parameters if not name.endswith(_SIZES)]
    labels = [_label(row) for row in summary[others].to_dict("index").values()] if others else ""
    steady = ax.twinx() if summary["stability"].notna().any() else None
    handles: list[Any] = []
    lines = summary.assign(label=labels).groupby("label", sort=False)
    for number, (label, rows) in enumerate(lines):
        rows, color = rows.sort_values("n_selected"), f"C{number}" if others else BLUE
        style: dict[str, Any] = {
            "color": color,
            "marker": "o",
            "capsize": 3,
            "label": label or scoring,
        }
        handles.append(ax.errorbar(rows["n_selected"], rows["score"], rows["std_error"], **style))
        if steady:
            shade = color if others else ORANGE
            steady.plot(rows["n_selected"], rows["stability"], color=shade, **_STABILITY)
    if steady:
        shade = "black" if others else ORANGE
        handles.append(Line2D([], [], color=shade, label="stability (right axis)", **_STABILITY))
        steady.spines["top"].set_visible(False)
        lowest = min(summary["stability"].min(), 0)
        steady.set(ylabel="stability of the selection", ylim=(lowest - 0.03, 1.03))
    blind = summary["baseline"].mean()
    handles.append(ax.axhline(blind, color="#888", ls="--", lw=1, label="no predictors"))
    _mark_sizes(ax, summary["n_selected"])
    ax.set(xlabel="columns selected", ylabel=f"{scoring}, with its standard error")
    place: dict[str, Any] = {
        "loc": "lower left",
        "bbox_to_anchor": (0, 1),
        "ncols": 2 if others else 3,
    }
    legend = ax.legend(handles=handles, frameon=False, fontsize="small", **place)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def _label(settings: dict[str, Any]) -> str:
    shown = {
        name: value
        for name, value in settings.items()
        if pd.isna(value) is not True or value is None
    }
    return ", ".join(
        short_name(v) if name == "recipe" else f"{name}={short_name(v)}"
        for name, v in shown.items()
    )


def _mark_sizes(ax: Axes, sizes: pd.Series) -> None:
    if sizes.min() > 0 and sizes.max() >= 20 * sizes.min():
        ax.set_xscale("log")
        ax.set_xticks(sizes.round().unique(), [f"{size:.0f}" for size in sizes.round().unique()])
        ax.minorticks_off()
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
