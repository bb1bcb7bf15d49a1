"""Selection steps that rest on mutual information."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from fsteps.core.arguments import Several
from fsteps.core.step import Sight
from fsteps.runtime.arrays import Floats
from fsteps.scoring.dataset import Scores
from fsteps.scoring.greedy import Move
from fsteps.selection.base import SelectionStep
from fsteps.selection.candidates import Candidates
from fsteps.selection.capabilities import TUKEY, Capabilities
from fsteps.selection.greedy import GreedyStep

_ANY_COLUMN = Capabilities(nominal=True, missing=True, resists_outliers=True, adjusts="itself")
# With fewer rows, borders that move from subset to subset even out their luck, and more is found.
_BINNED_ONCE_FROM = 2000
_AS_PUBLISHED = replace(_ANY_COLUMN, resists_outliers=False)
_MEANS = Capabilities(tasks=("classification", "regression", "survival"), adjusts="means")
_CLIPPED_MEANS = replace(_MEANS, resists_outliers=True, clips=TUKEY)


def _in_bins(data: Candidates, bins: int | None, n_rows: int) -> Candidates:
    from fsteps.scoring.counting.information import in_bins

    return in_bins(data, bins, n_rows) if data.n_rows >= _BINNED_ONCE_FROM else data


class Mrmr(GreedyStep, name="select_mrmr", title="mRMR", case_weights="used"):
    """Pick, again and again, the column most relevant to the outcome and least like earlier picks.

    The table adds `relevance`, and `redundancy`: the mean over earlier picks. A copy or mirror
    image of a pick comes last.

    Args:
        measure: "mi" is mutual information of binned columns, and takes nominal and missing values.
            "gaussian" derives it from correlations. "fcq" divides the F statistic by the mean
            absolute correlation. Those two take a survival outcome.
        bins: For "mi", how many bins a numeric column or outcome is cut into. By default 3, 5
            from 100 rows and 7 from 1,000; or 10 without `robust`.
        robust: For "mi", cut bins of equal count, take off the information that chance would give,
            and pick columns within chance after the others. For the other measures, clip wild
            values. False is the method as published, with bins of equal width.

    Examples:
        >>> recipe("target ~ .", wine).step_select_mrmr(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    for_survival = 'measure="gaussian"'
    measure: Literal["mi", "gaussian", "fcq"] = "mi"
    bins: Several | None = None
    robust: bool = True

    def capabilities(self, task: str | None = None) -> Capabilities:
        if self.measure == "mi":
            return _ANY_COLUMN if self.robust else _AS_PUBLISHED
        return _CLIPPED_MEANS if self.robust else _MEANS

    def sight(self) -> Sight:
        return "each_column" if self.measure == "mi" else "table"

    def for_subsets(self, data: Candidates, n_rows: int) -> Candidates:
        return _in_bins(data, self.bins, n_rows) if self.robust and self.measure == "mi" else data

    def moves(self, data: Candidates, size: int) -> Iterator[Move]:
        from fsteps.scoring.counting import mrmr

        if self.measure == "mi":
            return mrmr.by_information(data, self.bins, self.robust, size)
        return (
            mrmr.by_f_quotient(data)
            if self.measure == "fcq"
            else mrmr.by_gaussian_information(data)
        )


class _BinnedStep(GreedyStep, case_weights="used", sees="each_column"):
    takes = _ANY_COLUMN
    bins: Several | None = None
    robust: bool = True

    def capabilities(self, task: str | None = None) -> Capabilities:
        return _ANY_COLUMN if self.robust else _AS_PUBLISHED

    def for_subsets(self, data: Candidates, n_rows: int) -> Candidates:
        return _in_bins(data, self.bins, n_rows) if self.robust else data


class Jmi(_BinnedStep, name="select_jmi", title="JMI"):
    """Pick the column that, paired with each earlier pick in turn, tells most about the outcome.

    Args:
        bins: How many bins a numeric column or outcome is cut into. By default 3, 5 from 100
            rows and 7 from 1,000; or 10 without `robust`.
        robust: Cut bins of equal count, and take off the information that chance would give. With
            False, the bins are of equal width, as published.

    Examples:
        >>> recipe("target ~ .", wine).step_select_jmi(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    def moves(self, data: Candidates, size: int) -> Iterator[Move]:
        from fsteps.scoring.counting.information import jmi

        return jmi(data, self.bins, self.robust, size)


class Cmim(_BinnedStep, name="select_cmim", title="CMIM"):
    """Pick the column that tells most about the outcome, given whichever earlier pick leaves it least.

    On a large table, a column that could not win keeps an upper bound for its score, with a note.

    Args:
        bins: How many bins a numeric column or outcome is cut into. By default 3, 5 from 100
            rows and 7 from 1,000; or 10 without `robust`.
        robust: Cut bins of equal count, and take off the information that chance would give. With
            False, the bins are of equal width, as published.

    Examples:
        >>> recipe("target ~ .", wine).step_select_cmim(top_p=2).prep().step(1).selected
        ['flavanoids', 'alcohol']
    """

    def moves(self, data: Candidates, size: int) -> Iterator[Move]:
        from fsteps.scoring.counting.information import cmim

        return cmim(data, self.bins, self.robust, size)


class InformationGain(
    SelectionStep,
    name="select_infgain",
    title="Information gain",
    case_weights="used",
    sees="each_column",
):
    """Keep the columns that each tell most about the outcome, cut by Fayyad and Irani's rule.

    Args:
        type: The information itself, or divided by the column's entropy, or by the mean of the
            column's and the outcome's.
        bins: How many bins of equal count a numeric outcome is cut into.
        robust: Take off the information that chance would give. False is the method as published.

    Examples:
        >>> recipe("target ~ .", wine).step_select_infgain(top_p=2).prep().step(1).selected
        ['flavanoids', 'proline']
    """

    takes = _ANY_COLUMN
    type: Literal["infogain", "gainratio", "symuncert"] = "infogain"
    bins: Several = 5
    robust: bool = True

    def score(self, data: Candidates) -> Floats:
        from fsteps.scoring.counting.gain import Gains, information_gain

        return data.by_part(
            lambda part: information_gain(Gains(part, self.bins, self.robust), self.type)
        )


class Fcbf(SelectionStep, name="select_fcbf", title="FCBF", case_weights="used"):
    """Score by symmetrical uncertainty, and never keep a column that a better one makes redundant.

    With no keep rule, it keeps the others, if they are beyond chance or it is not `robust`.
    The table adds `redundant`, which also marks columns that score 0.

    Args:
        bins: How many bins of equal count a numeric outcome is cut into.
        robust: Take off the information that chance would give. False is the method as published.

    Examples:
        >>> len(recipe("target ~ .", wine).step_select_fcbf().prep().step(1).selected)
        10
    """

    takes = replace(_ANY_COLUMN, decides=True)
    bins: Several = 5
    robust: bool = True

    def score(self, data: Candidates) -> Scores:
        from fsteps.scoring.counting.gain import fcbf

        return fcbf(data, self.bins, self.robust)
