"""Selection steps that fit a model of all the columns together."""

from typing import Literal

from fsteps.core.arguments import Count, Fraction, NonNegative, Seed, Share
from fsteps.runtime.arrays import Floats
from fsteps.scoring import linear
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Search
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.greedy import GreedyStep


class StepwiseLda(GreedyStep, name="select_swlda", title="Stepwise LDA"):
    """Pick, again and again, the column that most improves linear discriminant analysis.

    The score is the gain in the criterion, and the table adds `accuracy` and `wilks` after each
    pick. The search ends early when the rows can support no more columns.

    Args:
        criterion: Accuracy on the training rows, with ties going to the smaller Wilks' lambda;
            or lambda alone.

    Examples:
        >>> recipe("target ~ .", wine).step_select_swlda(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    takes = Capabilities(tasks=("classification",))
    criterion: Literal["accuracy", "wilks"] = "accuracy"

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.lda import stepwise_lda

        return stepwise_lda(data, by_accuracy=self.criterion == "accuracy")


class Linear(SelectionStep, name="select_linear", title="Linear model"):
    """Score by the absolute coefficient in a linear or logistic model of standardised columns.

    With more than two classes, the score is the mean over their coefficients.

    Args:
        penalty: The elastic net's penalty, on glmnet's scale. By default there is none for
            regression, and 1 / rows for classes, which keeps separable ones finite.
        mixture: 0 for ridge, 1 for lasso, or between.

    Examples:
        >>> rec = recipe("target ~ .", diabetes).step_select_linear(top_p=2, penalty=0.1)
        >>> rec.prep().step(1).selected
        ['bmi', 's5']
    """

    penalty: NonNegative | None = None
    mixture: Share = 0

    def score(self, data: Candidates) -> Floats:
        return linear.coefficients(data, self.penalty, self.mixture)


class Lasso(SelectionStep, name="select_lasso", title="Lasso"):
    """Score by the penalty at which a standardised column enters the lasso path; 0 if it never does.

    Classes are fitted as 0/1 indicators. With no keep rule, five-fold cross-validation chooses
    the largest penalty whose error is within a standard error of the least.

    Args:
        random_state: Seeds those folds.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_lasso().prep().step(1).selected
        ['bmi', 's5', 'bp', 's3', 'sex', 's6']
    """

    takes = Capabilities(decides=True)
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        return linear.lasso(data, not self.rule, self.random_state)


class CarScore(SelectionStep, name="select_carscore", title="CAR score"):
    """Score by absolute correlation with a numeric outcome, once the columns are decorrelated.

    The correlations are shrunk, so it works with many more columns than rows.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_carscore(top_p=2).prep().step(1).selected
        ['bmi', 's5']
    """

    takes = Capabilities(tasks=("regression",))

    def score(self, data: Candidates) -> Floats:
        return linear.car_scores(data)
