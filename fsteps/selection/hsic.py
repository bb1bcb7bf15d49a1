"""Selection by kernel measures of dependence."""

from fsteps.core.arguments import Count, Fraction, Seed, Several
from fsteps.scoring.dataset import Scores
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import FAR_OUT, Capabilities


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

    takes = Capabilities(nominal=True, resists_outliers=True, clips=FAR_OUT)
    block_size: Several = 20
    repeats: Count = 3
    penalty: Fraction = 0.01
    random_state: Seed = 0

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.hsic import hsic_lasso

        return hsic_lasso(data, self.block_size, self.repeats, self.penalty, self.random_state)
