"""The volcano plot of a test: each column's effect against its evidence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fsteps.report.plots.style import BLUE, GREY, axes, legend, short_names, title
from fsteps.runtime.errors import FstepsError
from fsteps.selection.result import FittedSelection

# A name needs about this share of the height. One that would cover a better one is left out.
_LINE = 0.03


def plot_volcano(fitted: FittedSelection, top: int, ax: Axes | None) -> Axes:
    table = fitted.scores
    if not {"effect", "p_value"} <= set(table):
        raise FstepsError(
            f"Step {fitted.id!r} has no effects and p-values to plot. A volcano plot is for "
            "step_select_aov, step_select_corr, step_select_roc, step_select_xtab and step_select_cox."
        )
    rows = table.dropna(subset=["effect", "p_value"])
    if rows.empty:
        raise FstepsError(
            f"The effects of step {fitted.id!r} have no sign. For more than two classes, "
            "use step_select_roc(per_class=True)."
        )
    x, y = rows["effect"].to_numpy(), -np.log10(np.maximum(rows["p_value"].to_numpy(), 1e-300))
    ax, kept = axes(ax, 5), rows["selected"].to_numpy(bool)
    ax.scatter(x[~kept], y[~kept], s=10, color=GREY, linewidths=0, rasterized=len(x) > 5000)
    ax.scatter(x[kept], y[kept], s=18, color=BLUE, linewidths=0)
    handles = [Patch(color=BLUE, label="selected"), Patch(color=GREY, label="not selected")]
    rate, lines = fitted.step.rule.max_fdr or 0.05, []
    if (passing := rows["q_value"].to_numpy() <= rate).any():
        lines = [ax.axhline(y[passing].min(), color="#888", ls="--", lw=1, label=f"q ≤ {rate:g}")]
    width, height = 1.5 * np.abs(x).max() or 1, 1.08 * y.max() or 1
    ax.set(xlim=(-width, width), ylim=(0, height), xlabel="effect", ylabel="\N{MINUS SIGN}log₁₀ p")
    named: list[float] = []
    best = np.flatnonzero(kept)[:top]
    for j, name in zip(best, short_names(rows["variable"].iloc[best]), strict=True):
        side = 1 if x[j] > 0 else -1
        if all(abs(side * (1 + y[j] / height) - place) > _LINE for place in named):
            named.append(side * (1 + y[j] / height))
            ax.annotate(
                name,
                (x[j], y[j]),
                (5 * side, 0),
                textcoords="offset points",
                ha="left" if side > 0 else "right",
                va="center",
                fontsize="small",
                parse_math=False,
            )
    title(ax, fitted, len(rows))
    legend(ax, [*handles, *lines])
    return ax
