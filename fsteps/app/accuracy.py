"""Honest accuracy: the whole selection and a plain model, made again in each fold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from fsteps.api import compare
from fsteps.app import analysis
from fsteps.app.analysis import Call
from fsteps.app.figures import ADJUSTED, SELECTED
from fsteps.app.knowledge import Knowledge
from fsteps.app.models import CoxRegression
from fsteps.app.runs import Choices, Job
from fsteps.app.study import Study
from fsteps.app.wording import cause, in_prose
from fsteps.core.selectors import all_nominal_predictors, all_numeric_predictors, all_predictors
from fsteps.runtime.errors import FstepsError, counted

FOLDS = 5
# By task: what it is called, and the model.
MODELS: dict[str, tuple[str, Any]] = {
    "classification": ("logistic regression", LogisticRegression(max_iter=1000)),
    "regression": ("linear regression", Ridge()),
    "survival": ("Cox regression", CoxRegression()),
}


class _Measure(NamedTuple):
    name: str
    meaning: str
    least: float = 0


_AREA = "the area under the ROC curve: 0.5 is chance, and 1 is perfect"
_MEASURES = {
    "roc_auc": _Measure("AUC", _AREA),
    "roc_auc_ovr": _Measure("AUC", f"{_AREA}. It is the mean of each class against the rest"),
    "accuracy": _Measure("Accuracy", "the share of rows that are classed rightly"),
    "r2": _Measure("R²", "the share of the outcome's variance that is predicted", -np.inf),
    "concordance": _Measure(
        "Concordance",
        "how often the row with the earlier event has the higher risk: 0.5 is chance",
    ),
}


def scoring(study: Study) -> list[str]:
    """The verdict rests on the first."""
    if study.task == "classification":
        is_binary = study.rows[study.voting.outcome].nunique() == 2
        return ["roc_auc" if is_binary else "roc_auc_ovr", "accuracy"]
    return ["r2" if study.task == "regression" else "concordance"]


def model_calls() -> list[Call]:
    """The steps that make the selected features fit for the model."""
    numeric, nominal = (all_numeric_predictors(),), (all_nominal_predictors(),)
    return [
        Call("step_impute_median", numeric, {}),
        Call("step_novel", nominal, {"new_level": "(not in training)"}),
        Call("step_unknown", nominal, {"new_level": "(not recorded)"}),
        Call("step_dummy", nominal, {"one_hot": True}),
        Call("step_normalize", numeric, {}),
    ]


def without_features(study: Study) -> Call:
    return Call("step_rm", (all_predictors() - study.voting.given,), {})


def check_estimable(study: Study) -> None:
    if (count := study.count_units()) < FOLDS:
        raise FstepsError(
            f"Accuracy needs at least {FOLDS} {study.unit}s with an outcome, and there are {count}."
        )
    outcome = study.rows[study.outcomes[-1]]
    kinds = {"an event": 1} if study.task == "survival" else {}
    if study.task == "classification":
        kinds = {f"the class {value!r}": value for value in outcome.drop_duplicates().tolist()}
    for kind, value in kinds.items():
        if study.count_units((outcome == value).to_numpy(bool)) < 2:
            raise FstepsError(
                f"Only one {study.unit} has {kind}. Accuracy needs one to learn from, and another "
                "to test on. Change the outcome, or the file."
            )


@dataclass(frozen=True, eq=False)
class Accuracy:
    """An evaluation, in the screen's words."""

    evaluation: Any
    study: Study
    knowledge: Knowledge

    def _lines(self, recipe: str) -> list[Any]:
        summary = self.evaluation.summary
        return list(summary[summary["recipe"] == recipe].itertuples())

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The headings and the rows."""
        lines = self._lines(SELECTED)
        rows = [[SELECTED.capitalize(), *map(_with_interval, lines)]]
        if self.study.voting.given:
            rows.append([ADJUSTED.capitalize(), *map(_with_interval, self._lines(ADJUSTED))])
        rows.append(["Guessing", *(_figure(line.baseline) for line in lines)])
        return ["", *(f"{_MEASURES[line.metric].name} (95% interval)" for line in lines)], rows

    @property
    def _rival(self) -> tuple[str, float]:
        """What the selected features have to beat, and its score."""
        guessing = self._lines(SELECTED)[0].baseline
        guessing = max(guessing, 0)  # A training mean gives an R² below 0.
        if self.study.voting.given and (alone := self._lines(ADJUSTED)[0].score) > guessing:
            return f"{in_prose(self.study.voting.given)} alone", alone
        return "guessing", guessing

    @property
    def is_better(self) -> bool:
        return bool(self._lines(SELECTED)[0].lower > self._rival[1] + 1e-9)

    def verdict(self) -> str:
        measure = _MEASURES[self._lines(SELECTED)[0].metric].name
        claim = f"selected in this way predict new {self.study.unit}s better than {self._rival[0]}"
        if self.is_better:
            return f"Features {claim}. {measure} is higher over its whole interval."
        return (
            f"There is no clear sign that features {claim}. {measure} could be the same or lower."
        )

    def notes(self) -> list[str]:
        lines, folds = self._lines(SELECTED), self.evaluation.folds
        notes = [
            f"{_MEASURES[each.metric].name} is {_MEASURES[each.metric].meaning}." for each in lines
        ]
        sizes = folds.drop_duplicates(["recipe", "fold"]).set_index(["recipe", "fold"])[
            "n_selected"
        ]
        empty = int((sizes[SELECTED] == sizes.get(ADJUSTED, 0)).sum())
        if empty:
            notes.append(f"In {counted(empty, 'fold')} of {FOLDS}, no feature was selected.")
        if self.knowledge.weights or self.knowledge.block_weights or self.knowledge.rules:
            notes.append(
                "Every fold used the same weights and constraints. If they were chosen after "
                "seeing the votes, these figures are too good."
            )
        return notes

    @property
    def is_pooled(self) -> bool:
        """Whether some fold was too small for a score of its own."""
        return bool(self.evaluation.folds["score"].isna().any())


def _figure(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}"


def _with_interval(line: Any) -> str:
    lower, upper = np.clip([line.lower, line.upper], _MEASURES[line.metric].least, 1)
    # As when every fold is classed perfectly: that does not make the figure certain.
    interval = f"{_figure(lower)} to {_figure(upper)}" if upper - lower > 0.005 else "no spread"
    return f"{_figure(line.score)} ({interval})"


@dataclass(eq=False)
class Trial(Job):
    study: Study
    choices: Choices
    knowledge: Knowledge

    def hold(self) -> Accuracy:
        study = self.study
        steps = {SELECTED: analysis.selection_call(study, self.knowledge)}
        if study.voting.given:
            steps[ADJUSTED] = without_features(study)
        try:
            recipes = {
                name: analysis.build(study, step, *model_calls()) for name, step in steps.items()
            }
            evaluation = compare(
                recipes,
                MODELS[study.task][1],
                cv=FOLDS,
                scoring=scoring(study),
                n_jobs=2,  # A fold cannot be stopped once begun, so few are begun at once.
                progress=self.report,
            )
        except FstepsError as error:
            raise FstepsError(
                f"The accuracy could not be estimated. With a part of the {study.unit}s held out, "
                f"this went wrong: {cause(error)}"
            ) from error
        return Accuracy(evaluation, study, self.knowledge)
