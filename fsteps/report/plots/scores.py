"""A selection step's scores, and a greedy step's path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from fsteps.report.plots.style import BLUE, GREY, axes, legend, name_rows, short_names, title
from fsteps.runtime.errors import FstepsError, counted
from fsteps.selection.greedy import GreedyStep
from fsteps.selection.result import FittedSelection


def plot_scores(fitted: FittedSelection, top: int, ax: Axes | None) -> Axes:
    rows = fitted.scores.dropna(subset="score").head(top)
    ax = axes(ax, 1.3 + 0.22 * len(rows))
    ax.barh(range(len(rows)), rows["score"], color=np.where(rows["selected"], BLUE, GREY))
    smaller = fitted.step.rule.smaller_is_better
    if smaller and (rows["score"] > 0).any() and rows["score"].max() > 1e3 * rows["score"].min():
        ax.set_xscale("log")
    meaning = "score when picked, or at the end" if isinstance(fitted.step, GreedyStep) else "score"
    ax.set_xlabel(f"{meaning} (smaller is better)" if smaller else meaning)
    if "stand_ins" in rows:
        _as_probabilities(ax, rows)
    name_rows(ax, rows)
    title(ax, fitted, len(rows))
    legend(ax, [Patch(color=BLUE, label="selected"), Patch(color=GREY, label="not selected")])
    return ax


def _as_probabilities(ax: Axes, rows: pd.DataFrame) -> None:
    ax.set(xlim=(0, 1), xlabel="probability of being in the model")
    ax.axvline(0.5, color="#888", ls="--", lw=1, zorder=0)
    for place, row in enumerate(rows.itertuples()):
        remarks = ["curved"] * (row.shape == "curved")
        remarks += [counted(len(row.stand_ins), "stand-in")] * bool(row.stand_ins)
        if row.selected and row.score >= 0.5:
            ax.text(0.01, place, ", ".join(remarks), color="white", va="center", fontsize="small")


def plot_path(fitted: FittedSelection, top: int, ax: Axes | None) -> Axes:
    if not isinstance(fitted.step, GreedyStep):
        raise FstepsError(
            f'Step {fitted.id!r} does not pick one column at a time. Use type="scores".'
        )
    picks = fitted.scores.query("selected")
    ax = axes(ax, 4.8)
    numbers = np.arange(1, len(picks) + 1)
    curves = [name for name in ("accuracy", "wilks", "performance") if name in picks]
    for name in curves or [name for name in ("score", "relevance", "redundancy") if name in picks]:
        ax.plot(numbers, picks[name], marker="o" if len(picks) <= top else None, label=name)
    if len(picks) <= top:
        ax.set_xticks(
            numbers, short_names(picks["variable"]), rotation=45, ha="right", parse_math=False
        )
    ax.set_xlabel("picks, in order")
    ax.set_title(
        f"{fitted.step.title}: the path of {len(picks)} picks", loc="left", parse_math=False
    )
    legend(ax, ax.get_lines())
    return ax
