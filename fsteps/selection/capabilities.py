"""What each scoring method declares that it can take, and the refusal of the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fsteps.numerics.ties import is_heavily_tied
from fsteps.runtime.errors import FstepsError
from fsteps.scoring.clipping import FAR_OUT, TUKEY
from fsteps.selection.candidates import Candidates

__all__ = ["FAR_OUT", "TUKEY", "Capabilities"]


@dataclass(frozen=True)
class Capabilities:
    """What a scoring method can take, and how to read its scores.

    Attributes:
        decides: Whether it makes its own selection when there is no keep rule.
        fdr: Whether its table has a `q_value`, for `max_fdr`.
        resists_outliers: Whether no single wild value can decide its selection.
        clips: If set, it gets its data clipped at that many interquartile ranges from the quartiles.
        adjusts: How it meets `given`. With "itself", it reads `data.given`. Otherwise it gets what
            the given columns leave unexplained, which for a method that looks only at "means" is
            safe with any column, and turns survival into martingale residuals.
    """

    tasks: tuple[str, ...] = ("classification", "regression")
    outcome: Literal["required", "optional", "unused"] = "required"
    numeric: bool = True
    nominal: bool = False
    missing: bool = False
    smaller_is_better: bool = False
    decides: bool = False
    fdr: bool = False
    resists_outliers: bool = False
    clips: float | None = None
    adjusts: Literal["itself", "means", "distributions"] = "distributions"

    def check(self, data: Candidates, for_survival: Callable[[], list[str]]) -> None:
        if data.task and data.task not in self.tasks and self.outcome != "unused":
            raise FstepsError(self._wrong_task(data, for_survival))
        if not self.nominal and data.nominal.any():
            raise FstepsError(
                f"it cannot score the nominal columns {data.named(data.nominal)}. "
                "Add step_dummy first, or give it all_numeric_predictors()."
            )
        if not self.numeric and not data.nominal.all():
            raise FstepsError(
                f"for {data.task}, it cannot score the numeric columns {data.named(~data.nominal)}. "
                "Add step_discretize or step_as_nominal first, or give it all_nominal_predictors()."
            )
        if not self.missing and data.incomplete.any():
            mend = "step_unknown" if data.nominal[data.incomplete].all() else "step_impute_median"
            raise FstepsError(
                f"it cannot score columns with missing values: {data.named(data.incomplete)}. "
                f"Add {mend} or another imputation step first."
            )
        is_unsafe = data.given and self.adjusts == "distributions"
        if is_unsafe and (tied := data.nominal | data.by_column(is_heavily_tied)).any():
            raise FstepsError(
                f"with given, it cannot score {data.named(tied)}: what is left of a nominal or "
                "heavily tied column, such as a genotype or a count, would betray the given ones. "
                "Use step_select_mrmr, step_select_aov or step_select_lasso for those."
            )

    def _wrong_task(self, data: Candidates, for_survival: Callable[[], list[str]]) -> str:
        if data.task == "survival":
            return f"it cannot take a survival outcome. These can: {', '.join(for_survival())}."
        name, task = data.outcome_names[0], self.tasks[0]
        advice = "Choose another method"
        if task == "survival":
            advice += ', or write recipe("Surv(time, event) ~ .", data)'
        elif data.schema.kinds[name] == "numeric":
            advice += f', or give the recipe task="{task}"'
        return f"it is for {task}, but the outcome {name!r} calls for {data.task}. {advice}."
