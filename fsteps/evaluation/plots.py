"""Figures of an evaluation's held-out predictions and selections."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from sklearn.metrics import (
    ConfusionMatrixDisplay,
    PrecisionRecallDisplay,
    PredictionErrorDisplay,
    RocCurveDisplay,
    confusion_matrix,
)

from fsteps.evaluation.findings import Findings
from fsteps.report.plots.style import BLUE, axes, short_name, short_names
from fsteps.runtime.arrays import Bools, Floats
from fsteps.runtime.errors import FstepsError
from fsteps.scoring.answers import DECISION, PREDICT, PROBABILITY

_MOST_NAMES, _MOST_BINS, _LEAST_PER_BIN = 30, 10, 15
_CHANCE: dict[str, Any] = {"color": "#888", "ls": "--", "lw": 1, "zorder": 0}


def _square(ax: Axes | None) -> Axes:
    return axes(ax or plt.subplots(figsize=(5.5, 5.5), layout="constrained")[1], 0)


def _finish(ax: Axes, title: str, legend: Any = None, **labels: Any) -> Axes:
    ax.set(**labels)
    ax.set_title(title, loc="left", parse_math=False)
    if legend:
        for text in ax.legend(loc=legend, fontsize="small", frameon=False).get_texts():
            text.set_parse_math(False)
    return ax


def _title(what: str, found: Findings, is_of_leader: bool = False) -> str:
    if is_of_leader:
        which = "" if found.leader is None else f": {short_name(found.leader)}"
    else:
        which = "" if found.positive is None else f": class {short_name(found.positive)}"
    return f"{what} on held-out rows{which}"


def _check_classes(found: Findings) -> None:
    if found.rows.classes is None:
        raise FstepsError("this kind needs a classifier with one outcome.")


def _curves(found: Findings, *methods: str) -> list[tuple[str, Bools, Floats]]:
    """A name, the truth and the scores, for each recipe and each class against the rest."""
    _check_classes(found)
    levels = found.rows.levels if found.positive is None else [found.positive]
    curves = []
    for recipe, answers in found.answers.items():
        method = next((method for method in methods if method in answers.values), None)
        if method is None:
            raise FstepsError(f"this kind needs a model with {' or '.join(methods)}.")
        for level in levels:
            parts = [recipe, level if len(levels) > 1 else None]
            name = ", ".join(short_name(part) for part in parts if part is not None) or "model"
            scores = answers.against_rest(level).values[method][:, 1]
            curves.append((name, found.truth == level, scores))
    return curves


def plot_roc(found: Findings, ax: Axes | None) -> Axes:
    curves, ax = _curves(found, PROBABILITY, DECISION), _square(ax)
    for name, truth, scores in curves:
        RocCurveDisplay.from_predictions(
            truth, scores, sample_weight=found.weights, name=name, ax=ax
        )
    ax.plot([0, 1], [0, 1], **_CHANCE)
    labels = {"xlabel": "false positive rate", "ylabel": "true positive rate"}
    return _finish(ax, _title("ROC", found), "lower right", **labels)


def plot_pr(found: Findings, ax: Axes | None) -> Axes:
    curves, ax, weights = _curves(found, PROBABILITY, DECISION), _square(ax), found.weights
    for name, truth, scores in curves:
        PrecisionRecallDisplay.from_predictions(
            truth, scores, sample_weight=weights, name=name, ax=ax
        )
    if found.positive is not None:
        ax.axhline(
            float(np.average(curves[0][1], weights=weights)), label="no predictors", **_CHANCE
        )
    return _finish(
        ax, _title("Precision and recall", found), "best", xlabel="recall", ylabel="precision"
    )


def plot_calibration(found: Findings, ax: Axes | None) -> Axes:
    """In bins of equal count. scikit-learn's own curve takes no weights."""
    curves, ax = _curves(found, PROBABILITY), _square(ax)
    weights = np.ones(len(found.tested)) if found.weights is None else found.weights
    count = int(np.clip(len(np.unique(found.tested)) // _LEAST_PER_BIN, 2, _MOST_BINS))
    for name, truth, chances in curves:
        edges = np.quantile(chances, np.arange(1, count) / count)
        bins = np.unique(np.searchsorted(edges, chances), return_inverse=True)[1]
        means = (
            np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (chances, truth)
        )
        ax.plot(*means, marker="o", ms=4, label=name)
    ax.plot([0, 1], [0, 1], label="perfect", **_CHANCE)
    labels = {"xlabel": "predicted probability", "ylabel": "observed share", "aspect": "equal"}
    return _finish(ax, _title("Calibration", found), "upper left", **labels)


def plot_confusion(found: Findings, ax: Axes | None) -> Axes:
    _check_classes(found)
    levels, ax = found.rows.levels, _square(ax)
    predicted = found.answers[found.leader].values[PREDICT]
    counts = confusion_matrix(found.truth, predicted, labels=levels, sample_weight=found.weights)
    form = "d" if found.weights is None else ".1f"
    ConfusionMatrixDisplay(counts).plot(ax=ax, cmap="Blues", colorbar=False, values_format=form)
    names = short_names(levels)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(names)) > 36 else {}
    ax.set_xticks(range(len(names)), names, parse_math=False, **slant)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    return _finish(ax, _title("Confusion", found, True), xlabel="prediction", ylabel="truth")


def plot_residuals(found: Findings, ax: Axes | None) -> Axes:
    if found.rows.task != "regression" or found.truth.ndim > 1:
        raise FstepsError("this kind needs a regressor with one outcome.")
    predicted = found.answers[found.leader].values[PREDICT].ravel()
    ax, faint = axes(ax, 4.5), float(np.clip(300 / len(predicted), 0.1, 0.7))
    dots = {"color": BLUE, "s": 14, "alpha": faint, "linewidths": 0}
    display = PredictionErrorDisplay(y_true=found.truth.astype(float), y_pred=predicted)
    display.plot(ax, scatter_kwargs=dots, line_kwargs=_CHANCE)
    labels = {"xlabel": "prediction", "ylabel": "truth less prediction"}
    return _finish(ax, _title("Residuals", found, True), **labels)


def plot_frequency(found: Findings, ax: Axes | None) -> Axes:
    shown, total = dict(islice(found.frequencies.items(), _MOST_NAMES)), len(found.frequencies)
    ax = axes(ax, 1.4 + 0.22 * len(shown))
    ax.barh(range(len(shown)), list(shown.values()), color=BLUE)
    ax.set_yticks(range(len(shown)), short_names(shown), parse_math=False)
    ax.tick_params(axis="y", length=0)
    title = f"Columns that some fold kept: {total:,}" + (
        f" ({len(shown)} shown)" if len(shown) < total else ""
    )
    title = title if found.leader is None else f"{title}, by {short_name(found.leader)}"
    limits = {"xlim": (0, 1), "ylim": (max(len(shown), 1) - 0.4, -0.6)}
    return _finish(ax, title, xlabel="share of folds that kept the column", **limits)


PLOTS: dict[str, Callable[[Findings, Axes | None], Axes]] = {
    "roc": plot_roc,
    "pr": plot_pr,
    "calibration": plot_calibration,
    "confusion": plot_confusion,
    "residuals": plot_residuals,
    "frequency": plot_frequency,
}
