"""Selection by decision trees: one, a forest, or Boruta's many forests."""

from dataclasses import replace
from typing import Literal

from fsteps.core.arguments import Count, Fraction, NonNegative, Seed
from fsteps.numerics.moments import mean_and_sd
from fsteps.numerics.outcomes import Numbers
from fsteps.runtime.arrays import Floats
from fsteps.scoring.clipping import clipped
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import FAR_OUT, Capabilities


class _TreeStep(SelectionStep, case_weights="used"):
    takes = Capabilities(nominal=True, missing=True, resists_outliers=True)

    def prepared(self, data: Candidates) -> Candidates:
        """Trees see only a column's order, so columns need clipping only before they are adjusted."""
        if isinstance(data.outcome, Numbers) and not data.given:
            data = replace(data, outcome=Numbers(clipped(data.y[:, None], None, FAR_OUT)[:, 0]))
        return super().prepared(data.clipped(FAR_OUT) if data.given else data)


class Forests(_TreeStep, name="select_forests", title="Random forest"):
    """Score by importance in a random forest. The table adds `impurity` and `frequency`.

    Each tree orders a nominal column's levels by the outcome in its own sample.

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

    importance: Literal["permutation", "impurity", "frequency"] = "permutation"
    trees: Count = 500
    mtry: Count | None = None
    min_n: Count | None = None
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.forest import forest, grower_for

        grower = replace(grower_for(data), mtry=self.mtry, min_n=self.min_n)
        permute = self.importance == "permutation"
        found = forest(grower, self.trees, self.random_state, data.workers, permute)
        scores = getattr(found, self.importance).astype(float)
        extras = {"impurity": found.impurity, "frequency": found.frequency}
        if not permute or data.n_classes:
            return Scores(scores, extras)
        variance = mean_and_sd(data.y[:, None], data.weights)[1] ** 2
        return Scores(scores * variance, extras, key=scores)


class Tree(_TreeStep, name="select_tree", title="Decision tree"):
    """Score by each column's share of the fall in impurity, in one decision tree.

    Args:
        tree_depth: The greatest depth, if any.
        min_n: The fewest rows in a node that may be split.
        cost_complexity: How hard to prune; a numeric outcome is standardised first.
        random_state: Breaks ties between equally good splits, and seeds the ordering of levels.

    Examples:
        >>> recipe("target ~ .", wine).step_select_tree(top_p=1).prep().step(1).selected
        ['proline']
    """

    tree_depth: Count | None = None
    min_n: Count = 2
    cost_complexity: NonNegative = 0
    random_state: Seed = 0

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.forest import single_tree

        return single_tree(
            data, self.tree_depth, self.min_n, self.cost_complexity, self.random_state
        )


class Boruta(_TreeStep, name="select_boruta", title="Boruta"):
    """Score by the share of forests in which a column beats shuffled copies of all the columns.

    The table adds `decision` (confirmed, tentative or rejected) and `importance`, the mean Z-score,
    which breaks ties. With no keep rule, only the rejected are removed. All are rejected if the
    best columns predict the outcome no better than the best do when it is shuffled.

    Args:
        trees: How many trees in each forest.
        max_runs: The most rounds, of one forest each.
        p_value: The level of the tests, before Bonferroni's correction.
        random_state: Seeds the shuffles and the forests.

    Examples:
        >>> rec = recipe("target ~ .", wine.assign(noise=np.resize([3, 1, 2], len(wine))))
        >>> rec.step_select_boruta(trees=30, max_runs=15).prep().step(1).exclude
        ['noise']
    """

    takes = replace(_TreeStep.takes, decides=True)
    trees: Count = 100
    max_runs: Count = 100
    p_value: Fraction = 0.01
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.boruta import boruta

        return boruta(data, self.trees, self.max_runs, self.p_value, self.random_state)
