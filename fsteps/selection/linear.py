"""Selection steps that fit a linear model of all the columns together."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from fsteps.core.arguments import NonNegative, Seed, Share
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Search
from fsteps.scoring.linear.coefficients import car_scores, coefficients
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import TUKEY, Capabilities
from fsteps.selection.greedy import GreedyStep
from fsteps.selection.result import Memory, Ranking

_EVERY_TASK = ("classification", "regression", "survival")


class _StartsWithGiven(SelectionStep):
    """A method that has the given columns in its model from the start."""

    def prepared(self, data: Candidates) -> Candidates:
        """A column that they explain wholly is made constant, so that it gets no score."""
        prepared, given = super().prepared(data), data.given
        if given is None:
            return prepared
        adds = data.by_column(lambda x: np.asarray(given.residuals(x).any(axis=0)))
        if adds.all():
            return prepared
        return replace(prepared, limits=np.where(adds, prepared.bounds, 0))


class Lasso(_StartsWithGiven, name="select_lasso", title="Lasso", case_weights="used"):
    """Score by the penalty at which a standardised column enters the lasso path.

    The model fits the outcome, as in glmnet: squared error, logistic, grouped multinomial or Cox.
    Given columns are not penalised. With no keep rule, five-fold cross-validation chooses the
    largest penalty whose error is within a standard error of the least. The path ends once the
    selection is settled, unless `drop=False`, and a column that has not entered scores 0.

    Args:
        robust: Clip wild values first, in the columns and in a numeric outcome.
        random_state: Seeds the folds.
        untidy: Take missing values and nominal columns too. A gap gets its column's mean, or its
            fit on the given columns, and a nominal column scores as the first of its levels to enter.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_lasso().prep().step(1).selected
        ['bmi', 's5', 'bp', 's3', 'sex', 's6']
    """

    takes = Capabilities(
        tasks=_EVERY_TASK, decides=True, resists_outliers=True, clips=TUKEY, adjusts="itself"
    )
    robust: bool = True
    random_state: Seed = 0
    untidy: bool = False

    def capabilities(self, task: str | None = None) -> Capabilities:
        takes = replace(self.takes, nominal=self.untidy, missing=self.untidy)
        return takes if self.robust else replace(takes, resists_outliers=False, clips=None)

    def scoring_key(self) -> Any:
        return super().scoring_key(), self.rule if self.drop else None

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.linear.lasso import lasso

        size = self.rule.size(data.n_columns) if self.drop else data.n_columns
        terms, owners = data.completed()
        n_terms = math.ceil(size * terms.n_columns / data.n_columns)
        found = lasso(terms, n_terms, self.cutoff, None if self.rule else self.random_state)
        starts = np.searchsorted(owners, np.arange(data.n_columns))
        return Scores(
            np.maximum.reduceat(found.values, starts),
            key=None if found.key is None else np.maximum.reduceat(found.key, starts),
            decided=None if found.decided is None else np.maximum.reduceat(found.decided, starts),
        )

    def rank(self, data: Candidates, memory: Memory) -> Ranking:
        ranking = super().rank(data, memory)
        note = np.array("had not entered when the path ended", object)
        return replace(ranking, notes=np.where(ranking.scores == 0, note, ranking.notes))


class Linear(_StartsWithGiven, name="select_linear", title="Linear model", case_weights="used"):
    """Score by the absolute coefficient in a linear or logistic model of standardised columns.

    With more than two classes, the score is the mean over their coefficients. Given columns are
    not penalised, and a candidate is standardised once they are taken out of it. For survival, the
    outcome is the martingale residuals.

    Args:
        penalty: The elastic net's penalty, on glmnet's scale. By default there is none for
            regression, and 1 / rows for classes, which keeps separable ones finite.
        mixture: 0 for ridge, 1 for lasso, or between.

    Examples:
        >>> rec = recipe("target ~ .", diabetes).step_select_linear(top_p=2, penalty=0.1)
        >>> rec.prep().step(1).selected
        ['bmi', 's5']
    """

    takes = Capabilities(tasks=_EVERY_TASK, adjusts="itself")
    penalty: NonNegative | None = None
    mixture: Share = 0

    def score(self, data: Candidates) -> Floats:
        return coefficients(data, self.penalty, self.mixture)


class CarScore(SelectionStep, name="select_carscore", title="CAR score", case_weights="used"):
    """Score by absolute correlation with a numeric outcome, once the columns are decorrelated.

    The correlations are shrunk, so it works with many more columns than rows. For survival, the
    outcome is the martingale residuals.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_carscore(top_p=2).prep().step(1).selected
        ['bmi', 's5']
    """

    takes = Capabilities(tasks=("regression", "survival"), adjusts="means")

    def score(self, data: Candidates) -> Floats:
        return car_scores(data)


class StepwiseLda(
    _StartsWithGiven, GreedyStep, name="select_swlda", title="Stepwise LDA", case_weights="used"
):
    """Pick, again and again, the column that most improves linear discriminant analysis.

    The score is the gain in the criterion, and the table adds `accuracy` and `wilks` after each
    pick. Given columns are in from the start. The search ends early when the rows can support no
    more columns.

    Args:
        criterion: Accuracy on the training rows, with ties going to the smaller Wilks' lambda;
            or lambda alone.

    Examples:
        >>> recipe("target ~ .", wine).step_select_swlda(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    takes = Capabilities(tasks=("classification",), adjusts="itself")
    criterion: Literal["accuracy", "wilks"] = "accuracy"

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.linear.lda import stepwise_lda

        return stepwise_lda(data, by_accuracy=self.criterion == "accuracy")
