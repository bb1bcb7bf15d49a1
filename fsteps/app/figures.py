"""The figures of the Result screen and the report. Downloaded code imports them from here."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import CensoredData, ecdf

from fsteps.report.plots.style import BLUE, GREY, ORANGE, axes, colors, short_names

SELECTED, ADJUSTED = "with the selected features", "adjusted columns alone"
_PROBABILITY = "probability_"
_GUIDE: dict[str, Any] = {"color": "#888", "ls": "--", "lw": 1, "zorder": 0}
_THIRDS = {"lowest third": BLUE, "middle third": GREY, "highest third": ORANGE}


def selection_figure(prepped: Any) -> Figure:
    """The votes for the best features, beside their weights or their decoys."""
    fitted = prepped.step("select_ubayfs")
    height = 2 + 0.2 * min(len(fitted.columns), 30)
    figure = Figure(figsize=(8, height), layout="tight")
    ax = prepped.plot(fitted.id, ax=figure.subplots())
    if rate := fitted.step.max_fdr:
        for text in ax.get_legend().get_texts():
            if "max_fdr" in text.get_text():
                text.set_text(f"least that passes at {100 * rate:g}%")
    return figure


def accuracy_figure(accuracy: Any) -> Figure:
    """The held-out predictions: as ROC curves, as survival curves, or against the true values."""
    figure, rows = Figure(figsize=(6, 4.5), layout="tight"), accuracy.predictions
    ax = axes(figure.subplots(), 0)
    if "event" in rows:
        _draw_survival(ax, rows[rows["recipe"] == SELECTED])
    elif rows.columns.str.startswith(_PROBABILITY).any():
        _draw_roc(ax, rows)
    else:
        _draw_numbers(ax, rows[rows["recipe"] == SELECTED])
    return figure


def _title(ax: Axes, text: str) -> None:
    ax.set_title(text, loc="left", parse_math=False)


def _draw_roc(ax: Axes, rows: pd.DataFrame) -> None:
    from sklearn.metrics import roc_curve

    classes = [name.removeprefix(_PROBABILITY) for name in rows if name.startswith(_PROBABILITY)]
    labels = short_names(classes)
    if len(classes) == 2:
        curves = [(name, part, classes[1]) for name, part in rows.groupby("recipe", sort=False)]
        _title(ax, f"ROC curve for {labels[1]}, on held-out rows")
    else:
        own = rows[rows["recipe"] == SELECTED]
        curves = [(label, own, name) for label, name in zip(labels, classes, strict=True)]
        _title(ax, "ROC curve of each class, on held-out rows")
    lines = []
    for (_, part, name), color in zip(curves, colors(len(curves)), strict=True):
        truth = part["truth"]
        is_case = truth == float(name) if truth.dtype.kind in "iuf" else truth.map(str) == name
        lines += ax.plot(*roc_curve(is_case, part[_PROBABILITY + name])[:2], color=color)
    lines += ax.plot([0, 1], [0, 1], **_GUIDE)
    names = [*(curve[0] for curve in curves), "chance"]
    box = ax.legend(lines, names, loc="lower right", fontsize="small", frameon=False)
    for text in box.get_texts():
        text.set_parse_math(False)
    ax.set(xlabel="false positive rate (1 - specificity)", ylabel="sensitivity")


def _draw_numbers(ax: Axes, rows: pd.DataFrame) -> None:
    faint = float(np.clip(300 / len(rows), 0.1, 0.7))
    ax.scatter(rows["prediction"], rows["truth"], s=14, color=BLUE, alpha=faint, linewidths=0)
    ax.axline((rows["truth"].mean(),) * 2, slope=1, **_GUIDE)
    ax.set(xlabel="predicted", ylabel="observed")
    _title(ax, "Observed against predicted, on held-out rows")


def _draw_survival(ax: Axes, rows: pd.DataFrame) -> None:
    # Each fold has a model of its own, so risks compare only within a fold.
    risks = rows.groupby("fold")["prediction"]
    thirds = 3 * (risks.rank() - 0.5) // risks.transform("size")
    for third, (label, color) in enumerate(_THIRDS.items()):
        if len(part := rows[thirds == third]):
            times = CensoredData.right_censored(part["truth"], ~part["event"])
            curve = ecdf(times).sf
            steps = [0, *curve.quantiles], [1, *curve.probabilities]
            ax.step(*steps, where="post", color=color, label=f"{label} ({len(part):,} rows)")
    ax.legend(title="predicted risk", loc="lower left", fontsize="small", frameon=False)
    ax.set(xlabel="time followed", ylabel="share without the event", ylim=(0, 1.02))
    _title(ax, "Kaplan-Meier curves, on held-out rows")
