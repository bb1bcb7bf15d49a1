"""What `evaluate` and `compare` return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, cast

import pandas as pd
from sklearn.base import clone

from fsteps.adapter.model import RecipeModel
from fsteps.core.arguments import checked
from fsteps.evaluation.findings import Findings
from fsteps.runtime.errors import blame, counted, require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Rule = Literal["best", "one_se"]
Kind = Literal["size", "roc", "pr", "calibration", "confusion", "residuals", "frequency"]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `Recipe.evaluate` or `compare` found. It holds the data, for `fit_best`.

    Each table starts with the `recipe`, if several were compared, and the grid's parameters. With a
    list of metrics, `summary` and `folds` have a row for each `metric`.

    Attributes:
        summary: A row per grid point: the `score`, its `std_error` and 95% interval from `lower` to
            `upper`, the `baseline` score of a model with no predictors, Nogueira's `stability` of
            the folds' selections, the mean `n_selected`, and with permutations the `p_value`.
        folds: A row per grid point and `fold`: `score`, `baseline`, `n_selected` and `selected`.
        frequency: A row per grid point and selected `variable`: the `count` and `frequency` of
            folds that kept it.
        predictions: A row per grid point, `fold` and held-out `row`: `truth`, `prediction` and any
            `probability_<class>`. Survival adds `event`.
    """

    summary: pd.DataFrame
    folds: pd.DataFrame
    frequency: pd.DataFrame
    predictions: pd.DataFrame
    parameters: list[str]
    scoring: str
    _findings: Findings

    @property
    def best_params(self) -> dict[str, Any]:
        """The grid point with the best score by the first metric; from `compare`, with its `recipe`."""
        return self._findings.best.params

    def fit_best(self, rule: Rule = "best", **params: Any) -> RecipeModel:
        """The winning recipe and model, fitted to all rows.

        Args:
            rule: "one_se" takes the fewest columns within a standard error of the best score.
            **params: For the model's `fit`, such as `eval_set`.
        """
        found = self._findings
        with blame("fit_best"):
            winner = found.best if checked("rule", rule, Rule) == "best" else found.simplest
            frame, outcomes = found.rows.frames[winner.recipe], found.rows.outcomes
            x, y, groups = frame.drop(columns=outcomes), frame[outcomes], found.rows.sampling.groups
            fitted: RecipeModel = clone(winner.estimator).fit(x, y, groups=groups, **params)
        return fitted

    def plot(self, kind: "Kind | Axes | None" = "size", ax: "Axes | None" = None) -> "Axes":
        """Draw the scores, the held-out predictions or the selections.

        Args:
            kind: "size" is score and stability against the number of columns. The others show the
                best grid point; "roc", "pr" and "calibration" do so for each recipe compared.
            ax: The Matplotlib axes to draw on; by default, those of a new figure.
        """
        require_extra("plot", "matplotlib")
        from fsteps.evaluation import plots, size_plot

        if kind is None or hasattr(kind, "figure"):
            kind, ax = "size", ax or cast("Axes | None", kind)
        with blame("plot"):
            if checked("kind", kind, Kind) == "size":
                return size_plot.plot_size(self.summary, self.parameters, self.scoring, ax)
            return plots.PLOTS[str(kind)](self._findings, ax)

    def __repr__(self) -> str:
        found = self._findings
        metrics = self.summary["metric"].unique() if "metric" in self.summary else [self.scoring]
        title = (
            f"{', '.join(map(str, metrics))} over {counted(self.folds['fold'].nunique(), 'fold')}"
        )
        if found.is_nested:
            title += ", each with its own search of the grid"
        if found.is_pooled:
            units = "rows" if found.rows.sampling.groups is None else "groups"
            title += (
                "\nSome test fold lacks a class or has too few rows, so scores are over the pooled "
                f"rows, with intervals from resampling {units}."
            )
        return f"{title}\n{self.summary.to_string(index=False)}"
