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


class Forests(SelectionStep, name="select_forests", title="Random forest"):
    """Score by importance in a random forest. The table adds `impurity` and `frequency`.

    Nominal columns are split as the positions of their sorted levels.

    Args:
        importance: The mean fall in a tree's out-of-bag accuracy, or rise in its squared error,
            when the column is shuffled; or the column's share of the fall in impurity; or how many
            splits use it.
        trees: How many trees.
        mtry: How many columns each split tries; by default, the square root of their number.
        min_n: The fewest rows in a node that may be split; by default 2, or 5 for regression.
        random_state: Seeds the forest.

    Examples:
        >>> rec = recipe("target ~ .", diabetes).step_select_forests(top_p=2, trees=50)
        >>> sorted(rec.prep().step(1).selected)
        ['bmi', 's5']
    """

    takes = Capabilities(nominal=True, missing=True)
    importance: Literal["permutation", "impurity", "frequency"] = "permutation"
    trees: Count = 500
    mtry: Count | None = None
    min_n: Count | None = None
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.forest import Forest

        forest = Forest(self.trees, self.mtry, self.min_n)
        found = forest.importances(
            data, self.random_state, permute=self.importance == "permutation"
        )
        return Scores(
            found[self.importance],
            {"impurity": found["impurity"], "frequency": found["frequency"].astype(int)},
        )


class Tree(SelectionStep, name="select_tree", title="Decision tree"):
    """Score by each column's share of the fall in impurity, in one decision tree.

    Args:
        tree_depth: The greatest depth, if any.
        min_n: The fewest rows in a node that may be split.
        cost_complexity: How hard to prune; a numeric outcome is standardised first.
        random_state: Breaks ties between equally good splits.

    Examples:
        >>> recipe("target ~ .", wine).step_select_tree(top_p=1).prep().step(1).selected
        ['proline']
    """

    takes = Capabilities(nominal=True, missing=True)
    tree_depth: Count | None = None
    min_n: Count = 2
    cost_complexity: NonNegative = 0
    random_state: Seed = 0

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.forest import single_tree

        return single_tree(
            data, self.tree_depth, self.min_n, self.cost_complexity, self.random_state
        )


class Boruta(SelectionStep, name="select_boruta", title="Boruta"):
    """Score by the share of forests in which a column beats shuffled copies of all the columns.

    The table adds `decision`: confirmed, tentative or rejected. With no keep rule, only the
    rejected are removed.

    Args:
        trees: How many trees in each forest.
        max_runs: The most forests to grow.
        p_value: The level of the tests, before Bonferroni's correction.
        random_state: Seeds the shuffles and the forests.

    Examples:
        >>> rec = recipe("target ~ .", wine.assign(noise=np.resize([3, 1, 2], len(wine))))
        >>> rec.step_select_boruta(trees=30, max_runs=15).prep().step(1).exclude
        ['noise']
    """

    takes = Capabilities(nominal=True, missing=True, decides=True)
    trees: Count = 100
    max_runs: Count = 100
    p_value: Fraction = 0.01
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.boruta import boruta
        from fsteps.scoring.forest import Forest

        return boruta(data, Forest(self.trees), self.max_runs, self.p_value, self.random_state)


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
