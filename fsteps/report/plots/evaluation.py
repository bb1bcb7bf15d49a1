"""Figures of an evaluation."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fsteps.report.plots.style import ORANGE, axes, colors


def plot_evaluation(
    summary: pd.DataFrame, parameters: list[str], scoring: str, ax: Axes | None
) -> Axes:
    """Score and stability against size, with a line for each setting of the other parameters."""
    ax = axes(ax, 4.5)
    others = [
        name for name in parameters if not name.endswith(("__top_p", "__threshold", "__cutoff"))
    ]
    labels = [", ".join(f"{name}={row[name]}" for name in others) for _, row in summary.iterrows()]
    steady = ax.twinx()
    steady.spines["top"].set_visible(False)
    dotted: dict[str, Any] = {"marker": "s", "ms": 4, "ls": ":"}
    handles: list[Any] = []
    lines = summary.assign(label=labels).sort_values("n_selected").groupby("label")
    for color, (label, rows) in zip(colors(len(lines)), lines, strict=True):
        points = rows["n_selected"], rows["score"], rows["std_error"]
        handles.append(
            ax.errorbar(*points, color=color, marker="o", capsize=3, label=label or scoring)
        )
        steady.plot(
            rows["n_selected"], rows["stability"], color=color if others else ORANGE, **dotted
        )
    handles += [
        Line2D(
            [], [], color="black" if others else ORANGE, label="stability (right axis)", **dotted
        ),
        ax.axhline(summary["baseline"].mean(), color="#888", ls="--", lw=1, label="no predictors"),
    ]
    sizes = summary["n_selected"]
    if sizes.min() > 0 and sizes.max() >= 20 * sizes.min():
        ax.set_xscale("log")
        ax.set_xticks(sizes.round().unique(), [f"{size:.0f}" for size in sizes.round().unique()])
        ax.minorticks_off()
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="columns selected", ylabel=f"{scoring}, with its standard error")
    steady.set(
        ylabel="stability of the selection",
        ylim=(min(summary["stability"].fillna(0).min(), 0) - 0.03, 1.03),
    )
    ax.legend(
        handles=handles,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2 if others else 3,
        frameon=False,
        fontsize="small",
    )
    return ax
