"""Selection steps that score one column at a time."""

import numpy as np

from fsteps.core.arguments import Seed
from fsteps.numerics.correlation import CorrelationMethod
from fsteps.runtime.arrays import Floats
from fsteps.scoring import univariate
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities

_AGAINST_CLASSES = Capabilities(tasks=("classification",), missing=True)


class Anova(SelectionStep, name="select_aov", title="ANOVA"):
    """Score by -log10 of the p-value of a one-way ANOVA. The table adds the F `statistic`.

    It takes numeric columns against classes, or nominal columns against a numeric outcome.

    Examples:
        >>> recipe("target ~ .", wine).step_select_aov(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    def capabilities(self, task: str | None = None) -> Capabilities:
        return Capabilities(
            numeric=task != "regression", nominal=task == "regression", missing=True
        )

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.significance import anova

        return anova(data)


class Correlation(SelectionStep, name="select_corr", title="Correlation"):
    """Score by absolute correlation with a numeric outcome.

    Args:
        method: The kind of correlation.

    Examples:
        >>> recipe("target ~ .", diabetes).step_select_corr(top_p=2).prep().step(1).selected
        ['bmi', 's5']
    """

    takes = Capabilities(tasks=("regression",), missing=True)
    method: CorrelationMethod = "pearson"

    def score(self, data: Candidates) -> Floats:
        return univariate.correlation(data, self.method)


class Roc(SelectionStep, name="select_roc", title="ROC curve"):
    """Score by the area under the ROC curve, folded to at least 1/2 and averaged over pairs of classes.

    Examples:
        >>> recipe("target ~ .", wine).step_select_roc(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = _AGAINST_CLASSES

    def score(self, data: Candidates) -> Floats:
        return univariate.auc(data)


class Fisher(SelectionStep, name="select_fisher", title="Fisher score"):
    """Score by the sum of squares between classes, over that within them.

    Examples:
        >>> recipe("target ~ .", wine).step_select_fisher(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = _AGAINST_CLASSES

    def score(self, data: Candidates) -> Floats:
        between, within, _, _ = univariate.explained(data)
        return np.asarray(between / within)


class CrossTable(SelectionStep, name="select_xtab", title="Association test"):
    """Score nominal columns by the p-value of their table against the classes. Smaller is better.

    The test is chi-squared, with Yates's correction for 2 x 2. The table adds its `statistic`.

    Args:
        exact: Use Fisher's test. Beyond 2 x 2 it samples tables, and p is at least 0.0001.
        fdr: Adjust the p-values by Benjamini and Hochberg's method.
        random_state: Seeds that sampling.

    Examples:
        >>> data = pd.DataFrame({"y": list("aabb") * 5, "u": list("ppqq") * 5, "v": list("pq") * 10})
        >>> recipe("y ~ .", data).step_select_xtab(cutoff=0.05).prep().step(1).selected
        ['u']
    """

    takes = Capabilities(
        tasks=("classification",), numeric=False, nominal=True, missing=True, smaller_is_better=True
    )
    exact: bool = False
    fdr: bool = True
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.significance import association

        return association(data, self.exact, self.fdr, self.random_state)
