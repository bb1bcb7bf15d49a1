"""Selection steps that fit a model of all the columns together."""

from typing import Literal

from fsteps.core.arguments import Count, Fraction, NonNegative, Seed, Several
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities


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


class HsicLasso(SelectionStep, name="select_hsic_lasso", title="HSIC lasso"):
    """Score by the coefficient in a block HSIC lasso, which sees non-linear effects and redundancy.

    The table adds `relevance`, each column's own dependence on the outcome. Only the 1,000 most
    relevant enter the lasso.

    Args:
        block_size: How many rows are compared with each other at a time.
        repeats: How many times the rows are dealt into blocks.
        penalty: The lasso's penalty, as a share of the one that would leave no column.
        random_state: Seeds the dealing.

    Examples:
        >>> rec = recipe("target ~ .", diabetes).step_select_hsic_lasso(top_p=2)
        >>> sorted(rec.prep().step(1).selected)
        ['bmi', 's5']
    """

    takes = Capabilities(nominal=True)
    block_size: Several = 20
    repeats: Count = 3
    penalty: Fraction = 0.01
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.hsic import hsic_lasso

        return hsic_lasso(data, self.block_size, self.repeats, self.penalty, self.random_state)
