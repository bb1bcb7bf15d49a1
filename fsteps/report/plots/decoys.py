"""The figure of UBayFS with `max_fdr`: the candidates' frequencies beside those of the decoys."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from fsteps.report.plots.style import BLUE, GREY, ORANGE, axes, legend, name_rows, title
from fsteps.selection.ubayfs import FittedUBayFS


def plot_decoys(fitted: FittedUBayFS, top: int, ax: Axes | None) -> Axes:
    """Each row has a candidate, and from each set the decoy of the same rank."""
    assert fitted.decoy_counts is not None
    table = fitted.scores.dropna(subset="score")
    table = table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)
    rows = table.sort_values("selected", ascending=False, kind="stable").head(top).sort_index()
    n_sets, places = len(fitted.decoy_counts), np.arange(len(rows))
    decoys = -np.sort(-fitted.decoy_counts)[:, rows.index] * n_sets / len(fitted.solution.votes)

    ax = axes(ax, 1.6 + 0.22 * len(rows))
    ax.barh(places, rows["frequency"], color=np.where(rows["selected"], BLUE, GREY))
    handles = [Patch(color=BLUE, label="selected"), Patch(color=GREY, label="not selected")]
    heights = places + np.linspace(-0.25, 0.25, n_sets)[:, None]
    dots = ax.scatter(decoys, heights, s=7, color=ORANGE, lw=0, label="decoys of the same rank")
    passing = table["frequency"][fitted.step.rule.passes(table["q_value"].to_numpy())]
    label = f"least that passes max_fdr={fitted.step.max_fdr:g}"
    lines = (
        [ax.axvline(passing.min(), c="black", ls="--", lw=1, label=label)] if len(passing) else []
    )
    for place, q_value in enumerate(rows["q_value"]):
        ax.text(1.03, place, f"q = {q_value:.2g}", va="center", fontsize="x-small", color="#666")
    ax.set(xlim=(0, 1.18), xticks=np.linspace(0, 1, 6), xlabel="share of the votes")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    name_rows(ax, rows)
    title(ax, fitted, len(rows))
    legend(ax, [*handles, dots, *lines])
    return ax
