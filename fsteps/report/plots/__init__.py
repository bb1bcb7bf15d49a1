"""Matplotlib figures of what a selection step found."""

from typing import Literal

from matplotlib.axes import Axes

from fsteps.core.arguments import Count, checked
from fsteps.core.fitted import Fitted
from fsteps.report.plots.decoys import plot_decoys
from fsteps.report.plots.scores import plot_path, plot_scores
from fsteps.report.plots.ubayfs import plot_ubayfs
from fsteps.report.plots.volcano import plot_volcano
from fsteps.runtime.errors import FstepsError
from fsteps.selection.result import FittedSelection
from fsteps.selection.ubayfs import FittedUBayFS

StepPlot = Literal["scores", "path", "volcano"]


def plot_step(fitted: Fitted, kind: StepPlot, top: int, ax: Axes | None) -> Axes:
    kind, top = checked("type", kind, StepPlot), checked("top", top, Count)
    if not isinstance(fitted, FittedSelection):
        raise FstepsError(
            f"Step {fitted.id!r} has no scores to plot. Choose a selection step, or use tidy."
        )
    if kind == "path":
        return plot_path(fitted, top, ax)
    if kind == "volcano":
        return plot_volcano(fitted, top, ax)
    if isinstance(fitted, FittedUBayFS):
        return (plot_ubayfs if fitted.decoy_counts is None else plot_decoys)(fitted, top, ax)
    return plot_scores(fitted, top, ax)
