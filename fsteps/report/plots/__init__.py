"""Matplotlib figures of scores, greedy paths, UBayFS and evaluations."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from fsteps.core.arguments import Count, checked
from fsteps.core.fitted import Fitted
from fsteps.runtime.errors import FstepsError
from fsteps.selection.base import GreedyStep
from fsteps.selection.result import FittedSelection
from fsteps.selection.ubayfs import FittedUBayFS
from fsteps.ubayfs.solution import Solution

BLUE, GREY, ORANGE = "#2166ac", "#c4c9cf", "#e08214"
_MEMBER_COLORS = [BLUE, "#67a9cf", "#5e3c99", "#b2abd2", "#01665e", "#80cdc1"]
_LINK_STYLES = {
    "must_link": ("must link", "#1b7837"),
    "cannot_link": ("cannot link", "#b2182b"),
    "decorrelate": ("too correlated", "#8c8c8c"),
}


def _axes(ax: Axes | None, height: float) -> Axes:
    ax = ax or plt.subplots(figsize=(8, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _short(name: object) -> str:
    text = str(name)
    return text if len(text) <= 36 else f"{text[:20]}…{text[-15:]}"


def _name_rows(ax: Axes, rows: pd.DataFrame) -> None:
    # parse_math: a dollar sign in a name is just a dollar sign.
    ax.set_yticks(range(len(rows)), map(_short, rows["variable"]), parse_math=False)
    for label, selected in zip(ax.get_yticklabels(), rows["selected"], strict=True):
        label.set(
            fontweight="bold" if selected else "normal", color="black" if selected else "#666"
        )
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _title(ax: Axes, fitted: FittedSelection, shown: int) -> None:
    total = len(fitted.columns)
    title = f"{fitted.step.title}: {len(fitted.selected):,} of {total:,} selected"
    ax.set_title(
        title + (f" ({shown} shown)" if shown < total else ""), loc="left", parse_math=False
    )


def _legend(ax: Axes, handles: Sequence[Any]) -> None:
    legend = ax.legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small"
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def plot_step(fitted: Fitted, kind: Literal["scores", "path"], top: int, ax: Axes | None) -> Axes:
    kind, top = checked("type", kind, Literal["scores", "path"]), checked("top", top, Count)
    if not isinstance(fitted, FittedSelection):
        raise FstepsError(
            f"Step {fitted.id!r} has no scores to plot. Choose a selection step, or use tidy."
        )
    if kind == "path":
        return _path(fitted, top, ax)
    return (
        _ubayfs(fitted, top, ax) if isinstance(fitted, FittedUBayFS) else _scores(fitted, top, ax)
    )


def _scores(fitted: FittedSelection, top: int, ax: Axes | None) -> Axes:
    rows = fitted.scores.dropna(subset="score").head(top)
    ax = _axes(ax, 1.3 + 0.22 * len(rows))
    ax.barh(range(len(rows)), rows["score"], color=np.where(rows["selected"], BLUE, GREY))
    smaller = fitted.step.rule.smaller_is_better
    if smaller and (rows["score"] > 0).any() and rows["score"].max() > 1e3 * rows["score"].min():
        ax.set_xscale("log")
    meaning = "score when picked, or at the end" if isinstance(fitted.step, GreedyStep) else "score"
    ax.set_xlabel(f"{meaning} (smaller is better)" if smaller else meaning)
    _name_rows(ax, rows)
    _title(ax, fitted, len(rows))
    _legend(ax, [Patch(color=BLUE, label="selected"), Patch(color=GREY, label="not selected")])
    return ax


def _path(fitted: FittedSelection, top: int, ax: Axes | None) -> Axes:
    if not isinstance(fitted.step, GreedyStep):
        raise FstepsError(
            f'Step {fitted.id!r} does not pick one column at a time. Use type="scores".'
        )
    picks = fitted.scores.query("selected")
    ax = _axes(ax, 4.8)
    numbers = np.arange(1, len(picks) + 1)
    curves = [name for name in ("accuracy", "wilks", "performance") if name in picks]
    for name in curves or [name for name in ("score", "relevance", "redundancy") if name in picks]:
        ax.plot(numbers, picks[name], marker="o" if len(picks) <= top else None, label=name)
    if len(picks) <= top:
        ax.set_xticks(
            numbers, map(_short, picks["variable"]), rotation=45, ha="right", parse_math=False
        )
    ax.set_xlabel("picks, in order")
    ax.set_title(
        f"{fitted.step.title}: the path of {len(picks)} picks", loc="left", parse_math=False
    )
    _legend(ax, ax.get_lines())
    return ax


def _links(solution: Solution, shown: list[int]) -> set[tuple[str, int, int]]:
    """Pairs of shown rows that a constraint ties together."""
    problem, place = solution.problem, {column: row for row, column in enumerate(shown)}
    links = set()
    for owner, constraint in enumerate(solution.constraints):
        if constraint.kind in ("must_link", "cannot_link"):
            named = problem.rows.variable[problem.rows.owner[problem.rows.row] == owner]
            rows = sorted({place[column] for column in named.tolist() if column in place})
            links |= {(constraint.kind, *pair) for pair in pairwise(rows)}
    if problem.correlations:  # Each row's link to the best selected column that it clashes with.
        clashes: dict[int, int] = {}
        for _, first, second, _ in problem.close_pairs(np.array(shown)):
            for a, b in [*zip(first, second, strict=True), *zip(second, first, strict=True)]:
                if a in solution.chosen:
                    clashes[place[b]] = min(clashes.get(place[b], len(shown)), place[a])
        links |= {("decorrelate", min(pair), max(pair)) for pair in clashes.items()}
    return links


def _ubayfs(fitted: FittedUBayFS, top: int, ax: Axes | None) -> Axes:
    solution, table = fitted.solution, fitted.scores.dropna(subset="score")
    position = {name: j for j, name in enumerate(solution.names)}
    table["position"] = table["variable"].map(position)
    # The selected columns, then those that a link names, then the best of the rest.
    rows = solution.problem.rows
    linking = [
        owner for owner, each in enumerate(solution.constraints) if each.kind.endswith("_link")
    ]
    is_linked = table["position"].isin(rows.variable[np.isin(rows.owner[rows.row], linking)])
    priority = 2 * table["selected"] + (is_linked & (is_linked.cumsum() <= top // 3))
    table = table.loc[priority.sort_values(ascending=False, kind="stable").index[:top]].sort_index()

    ax = _axes(ax, 1.6 + 0.22 * len(table))
    members, shown = fitted.step.members, table["position"].tolist()
    counts = solution.votes[:, shown].reshape(len(members), -1, len(shown)).sum(axis=1)
    layers = [("prior weight", ORANGE, table["weight"].to_numpy())]
    for number, member in enumerate(members):
        layers.append(
            (f"votes: {member.id}", _MEMBER_COLORS[number % len(_MEMBER_COLORS)], counts[number])
        )
    ends, handles = np.zeros(len(table)), list[Any]()
    for label, color, values in layers:
        for bar, selected in zip(
            ax.barh(range(len(table)), values, left=ends, color=color),
            table["selected"],
            strict=True,
        ):
            bar.set_alpha(1 if selected else 0.35)
        ends = ends + values
        handles.append(Patch(color=color, label=label))

    links, edge, angles = (
        sorted(_links(solution, shown)),
        1.04 * ends.max(),
        np.linspace(0, np.pi, 40),
    )
    for kind, upper, lower in links:
        color, reach = _LINK_STYLES[kind][1], edge * (0.04 + 0.18 * (lower - upper) / len(table))
        ax.plot(
            edge + reach * np.sin(angles),
            upper + (lower - upper) * (1 - np.cos(angles)) / 2,
            color=color,
            lw=1.3,
        )
        ax.hlines([upper, lower], ends[[upper, lower]], edge, color=color, lw=0.6, linestyles=":")
    for kind in dict.fromkeys(kind for kind, _, _ in links):
        handles.append(Line2D([], [], label=_LINK_STYLES[kind][0], color=_LINK_STYLES[kind][1]))
    ax.set_xlim(0, edge * (1.24 if links else 1))
    ax.set_xlabel("prior weight + votes (selected columns in bold)")
    _name_rows(ax, table)
    _title(ax, fitted, len(table))
    _legend(ax, handles)
    return ax


def plot_evaluation(
    summary: pd.DataFrame, parameters: list[str], scoring: str, ax: Axes | None
) -> Axes:
    """Score and stability against size, with a line for each setting of the other parameters."""
    ax = _axes(ax, 4.5)
    others = [
        name for name in parameters if not name.endswith(("__top_p", "__threshold", "__cutoff"))
    ]
    labels = [", ".join(f"{name}={row[name]}" for name in others) for _, row in summary.iterrows()]
    steady = ax.twinx()
    steady.spines["top"].set_visible(False)
    handles: list[Any] = []
    for number, (label, rows) in enumerate(
        summary.assign(label=labels).sort_values("n_selected").groupby("label")
    ):
        color = f"C{number}" if others else BLUE
        handles.append(
            ax.errorbar(
                rows["n_selected"],
                rows["score"],
                rows["std_error"],
                color=color,
                marker="o",
                capsize=3,
                label=label or scoring,
            )
        )
        steady.plot(
            rows["n_selected"],
            rows["stability"],
            color=color if others else ORANGE,
            marker="s",
            ms=4,
            ls=":",
        )
    handles.append(
        Line2D(
            [],
            [],
            color="black" if others else ORANGE,
            marker="s",
            ms=4,
            ls=":",
            label="stability (right axis)",
        )
    )
    handles.append(
        ax.axhline(summary["baseline"].mean(), color="#888", ls="--", lw=1, label="no predictors")
    )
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
