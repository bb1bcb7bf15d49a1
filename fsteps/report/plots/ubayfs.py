"""UBayFS's weights and votes as bars, and its constraints as links between them."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fsteps.report.plots.style import ORANGE, axes, colors, legend, name_rows, short_names, title
from fsteps.runtime.arrays import Floats
from fsteps.selection.ubayfs import FittedUBayFS
from fsteps.ubayfs.solution import Solution

_LINK_STYLES = {
    "must_link": ("must link", "#1b7837"),
    "cannot_link": ("cannot link", "#b2182b"),
    "decorrelate": ("too correlated", "#8c8c8c"),
}


def plot_ubayfs(fitted: FittedUBayFS, top: int, ax: Axes | None) -> Axes:
    table = _rows_to_show(fitted, top)
    ax = axes(ax, 1.6 + 0.22 * len(table))
    ends, layers = _draw_bars(ax, fitted, table)
    links = _draw_links(ax, sorted(_links(fitted.solution, table["position"].tolist())), ends)
    ax.set_xlabel("prior weight + votes (selected columns in bold)")
    name_rows(ax, table)
    title(ax, fitted, len(table))
    legend(ax, [*layers, *links])
    return ax


def _rows_to_show(fitted: FittedUBayFS, top: int) -> pd.DataFrame:
    """The selected columns, then those that a link names, then the best of the rest."""
    solution, table = fitted.solution, fitted.scores.dropna(subset="score")
    position = {name: j for j, name in enumerate(solution.names)}
    table["position"] = table["variable"].map(position)
    rows = solution.problem.rows
    linking = [
        owner for owner, each in enumerate(solution.constraints) if each.kind.endswith("_link")
    ]
    is_linked = table["position"].isin(rows.variable[np.isin(rows.owner[rows.row], linking)])
    priority = 2 * table["selected"] + (is_linked & (is_linked.cumsum() <= top // 3))
    return table.loc[priority.sort_values(ascending=False, kind="stable").index[:top]].sort_index()


def _draw_bars(ax: Axes, fitted: FittedUBayFS, table: pd.DataFrame) -> tuple[Floats, list[Patch]]:
    """Returns where the bars end, and the legend's entries."""
    members, shown = fitted.step.members, table["position"].tolist()
    counts = fitted.solution.votes[:, shown].reshape(len(members), -1, len(shown)).sum(axis=1)
    voters = [member.title for member in members]
    if len(set(voters)) < len(voters):
        voters = [str(member.id) for member in members]
    layers = zip(
        ["prior weight", *short_names(voters)],
        [ORANGE, *colors(len(members))],
        [table["weight"].to_numpy(), *counts],
        strict=True,
    )
    ends, entries = np.zeros(len(table)), []
    for label, color, values in layers:
        bars = ax.barh(range(len(table)), values, left=ends, color=color)
        for bar, selected in zip(bars, table["selected"], strict=True):
            bar.set_alpha(1 if selected else 0.35)
        ends = ends + values
        entries.append(Patch(color=color, label=label))
    return ends, entries


def _draw_links(ax: Axes, links: list[tuple[str, int, int]], ends: Floats) -> list[Line2D]:
    """Returns the legend's entries."""
    edge, angles = 1.04 * ends.max(), np.linspace(0, np.pi, 40)
    for kind, upper, lower in links:
        color, reach = _LINK_STYLES[kind][1], edge * (0.04 + 0.18 * (lower - upper) / len(ends))
        heights = upper + (lower - upper) * (1 - np.cos(angles)) / 2
        ax.plot(edge + reach * np.sin(angles), heights, color=color, lw=1.3)
        ax.hlines([upper, lower], ends[[upper, lower]], edge, color=color, lw=0.6, linestyles=":")
    ax.set_xlim(0, edge * (1.24 if links else 1))
    styles = dict.fromkeys(_LINK_STYLES[kind] for kind, _, _ in links)
    return [Line2D([], [], label=label, color=color) for label, color in styles]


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
