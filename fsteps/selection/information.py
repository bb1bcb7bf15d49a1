"""Selection steps that rest on mutual information."""

from typing import Literal

from fsteps.core.arguments import Several
from fsteps.runtime.arrays import Floats
from fsteps.scoring import mrmr
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Search
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import Capabilities
from fsteps.selection.greedy import GreedyStep

_ANY_COLUMN = Capabilities(nominal=True, missing=True)


class Mrmr(GreedyStep, name="select_mrmr", title="mRMR"):
    """Pick, again and again, the column most relevant to the outcome and least like earlier picks.

    The table adds `relevance`, and `redundancy`: the mean over earlier picks. A copy of a pick
    comes last.

    Args:
        measure: "mi" is mutual information of binned columns, and takes nominal and missing values.
            "gaussian" derives it from correlations. "fcq" divides the F statistic by the mean
            absolute correlation.
        bins: For "mi", how many equal-width bins a numeric column or outcome is cut into.

    Examples:
        >>> recipe("target ~ .", wine).step_select_mrmr(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    measure: Literal["mi", "gaussian", "fcq"] = "mi"
    bins: Several = 10

    def capabilities(self, task: str | None = None) -> Capabilities:
        return _ANY_COLUMN if self.measure == "mi" else Capabilities()

    def search(self, data: Candidates) -> Search:
        if self.measure == "mi":
            return mrmr.by_information(data, self.bins)
        return (
            mrmr.by_f_quotient(data)
            if self.measure == "fcq"
            else mrmr.by_gaussian_information(data)
        )


class Jmi(GreedyStep, name="select_jmi", title="JMI"):
    """Pick the column that, paired with each earlier pick in turn, tells most about the outcome.

    Args:
        bins: How many equal-width bins a numeric column or outcome is cut into.

    Examples:
        >>> recipe("target ~ .", wine).step_select_jmi(top_p=2).prep().step(1).selected
        ['flavanoids', 'color_intensity']
    """

    takes = _ANY_COLUMN
    bins: Several = 10

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.information import jmi

        return jmi(data, self.bins)


class Cmim(GreedyStep, name="select_cmim", title="CMIM"):
    """Pick the column that tells most about the outcome, given whichever earlier pick leaves it least.

    Args:
        bins: How many equal-width bins a numeric column or outcome is cut into.

    Examples:
        >>> recipe("target ~ .", wine).step_select_cmim(top_p=2).prep().step(1).selected
        ['flavanoids', 'color_intensity']
    """

    takes = _ANY_COLUMN
    bins: Several = 10

    def search(self, data: Candidates) -> Search:
        from fsteps.scoring.information import cmim

        return cmim(data, self.bins)


class InformationGain(SelectionStep, name="select_infgain", title="Information gain"):
    """Keep the columns that each tell most about the outcome, cut by Fayyad and Irani's rule.

    Args:
        type: The information itself, or divided by the column's entropy, or by the mean of the
            column's and the outcome's.
        bins: How many bins of equal count a numeric outcome is cut into.

    Examples:
        >>> recipe("target ~ .", wine).step_select_infgain(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = _ANY_COLUMN
    type: Literal["infogain", "gainratio", "symuncert"] = "infogain"
    bins: Several = 5

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.information import information_gain

        return information_gain(data, self.type, self.bins)


class Fcbf(SelectionStep, name="select_fcbf", title="FCBF"):
    """Score by symmetrical uncertainty, and never keep a column that a better one makes redundant.

    It needs no keep rule. The table adds `redundant`, which also marks columns that score 0.

    Args:
        bins: How many bins of equal count a numeric outcome is cut into.

    Examples:
        >>> len(recipe("target ~ .", wine).step_select_fcbf().prep().step(1).selected)
        10
    """

    takes = Capabilities(nominal=True, missing=True, decides=True)
    bins: Several = 5

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.information import fcbf

        return fcbf(data, self.bins)
