"""Non-linear transformations of numeric columns."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import Annotated, cast

import numpy as np

from fsteps.core.arguments import Count, Finite, Must, Positive
from fsteps.core.columns import Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics import power
from fsteps.numerics.moments import extremes
from fsteps.numerics.order import count_distinct
from fsteps.runtime.arrays import Bools, Floats, Weights
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.steps.bases.numeric import FittedNumeric, NumericStep, Statistics

Interval = Annotated[
    Sequence[Finite],
    Must("two numbers, the smaller first", lambda ends: len(ends) == 2 and ends[0] < ends[1]),
]


class Log(NumericStep, name="log", title="Log transformation"):
    """Take logarithms. A value with none is an error at prep; at bake it is missing, with a warning.

    Args:
        base: The base.
        offset: Added first, so that zeros have a logarithm.
        signed: Take sign(x) * log(abs(x)) instead, which is 0 between -1 and 1.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 9, 99]})
        >>> recipe(data=data).step_log("x", base=10, offset=1).prep().bake().x.tolist()
        [0.0, 1.0, 2.0]
    """

    undefined = "the logarithm needs values above 0. Use offset= to shift them, or step_yeojohnson."
    base: Positive = math.e
    offset: Finite = 0
    signed: bool = False

    def check(self) -> None:
        if self.base == 1:
            raise FstepsError("base must not be 1.")
        if self.signed and self.offset:
            raise FstepsError("signed=True takes no offset. Leave one of them out.")

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        if self.signed:
            logs = np.sign(x) * np.log(np.maximum(np.abs(x), 1))
        else:  # Adding 1 would round tiny values together.
            logs = np.log1p(x) if self.offset == 1 else np.log(x + self.offset)
        return logs / math.log(self.base)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        logs = x * math.log(self.base)
        if self.signed:
            return np.sign(logs) * np.exp(np.abs(logs))
        return np.expm1(logs) if self.offset == 1 else np.exp(logs) - self.offset

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        return {"terms": columns, "base": self.base}


class Sqrt(NumericStep, name="sqrt", title="Square root transformation"):
    """Take square roots.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [0, 4, 9]})).step_sqrt("x").prep().bake().x.tolist()
        [0.0, 2.0, 3.0]
    """

    undefined = "a negative number has no square root. Use step_yeojohnson instead."

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        return np.sqrt(x)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return np.maximum(x, 0) ** 2


class Inverse(NumericStep, name="inverse", title="Inverse transformation"):
    """Take 1 / (x + offset).

    Args:
        offset: Added first, so that zeros have an inverse.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [2, 4]})).step_inverse("x").prep().bake().x.tolist()
        [0.5, 0.25]
    """

    undefined = "0 has no inverse. Use offset= to shift the values."
    offset: Finite = 0

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        return 1 / (x + self.offset)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return 1 / x - self.offset


class Logit(NumericStep, name="logit", title="Logit transformation"):
    """Take log(x / (1 - x)) of proportions.

    Args:
        offset: Replaces 0, and is taken off 1, so that both have a logit.

    Examples:
        >>> data = pd.DataFrame({"x": [0.5, 1.0]})
        >>> recipe(data=data).step_logit("x", offset=0.1).prep().bake().x.round(2).tolist()
        [0.0, 2.2]
    """

    undefined = "the logit needs values between 0 and 1. Use offset= if some are exactly 0 or 1."
    offset: Finite = 0

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        x = np.select([x == 0, x == 1], [self.offset, 1 - self.offset], x)
        return np.log(x / (1 - x))

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        return 1 / (1 + np.exp(-x))


class _PowerStep(NumericStep):
    """A power chosen by maximum likelihood. A column whose power is NaN is left as it is."""

    limits: Interval = (-5, 5)
    num_unique: Count = 5

    @property
    def family(self) -> power.Family:
        raise NotImplementedError

    def reasons(self, x: Floats) -> dict[str, Bools]:
        """What to say of columns that got no power, and of which."""
        why = f"the best power is beyond limits={tuple(self.limits)}. Widen them, or shift the values."
        return {why: count_distinct(x) >= max(self.num_unique, 2)}

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        fitted = cast(FittedNumeric, super().prep(table, columns, context))
        if left := list(compress(columns, np.isnan(fitted.learned.get("lambda", [])))):
            for why, which in self.reasons(table.numeric(left)).items():
                if which.any():
                    warn(
                        f"Step {self.id!r} leaves {listing(compress(left, which))} unchanged: {why}"
                    )
        return fitted

    def learn(self, x: Floats, weights: Weights) -> Statistics:
        powers = power.best_powers(x, self.family, self.limits, self.num_unique, weights)
        origins = power.safe_origins(x, self.family, powers, weights)
        low, high = extremes(x)
        return {"lambda": powers, "origin": origins, "min": low, "max": high}

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        powers = learned["lambda"]
        bent = self.family.forward(x, powers, learned["origin"])
        return np.where(np.isnan(powers), x, bent)

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        powers = learned["lambda"]
        straight = self.family.backward(x, powers, learned["origin"])
        return np.where(np.isnan(powers), x, straight)

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        report = {"terms": columns, "value": learned["lambda"]}
        if (origins := learned["origin"]).any():
            report["origin"] = self.family.exp(origins)
        return report


class BoxCox(_PowerStep, name="boxcox", title="Box-Cox transformation"):
    """Make positive columns more normal, with the power of highest likelihood.

    As in R, a column is left as it is, with a warning, if it has a value that is not positive, too
    few distinct values, or its best power at one of the limits. Where the plain formula would round
    values together, the column is first divided by a typical value, the tidy table's `origin`.

    Args:
        limits: The range of powers to search.
        num_unique: The fewest distinct values that a column needs.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 2, 4, 8, 16, 32, 64]})
        >>> recipe(data=data).step_boxcox("x").prep().bake().x.round(2).tolist()
        [0.0, 0.69, 1.39, 2.08, 2.77, 3.47, 4.16]
    """

    undefined = "Box-Cox needs values above 0. Use step_yeojohnson instead."

    @property
    def family(self) -> power.Family:
        return power.BOX_COX

    def reasons(self, x: Floats) -> dict[str, Bools]:
        outside = (x <= 0).any(axis=0)
        few = count_distinct(x) < max(self.num_unique, 2)
        return {
            "it needs values above 0. Use step_yeojohnson instead.": np.ravel(outside),
            f"it needs num_unique={self.num_unique} distinct values.": few & ~outside,
            **{why: which & ~outside for why, which in super().reasons(x).items()},
        }


class YeoJohnson(_PowerStep, name="yeojohnson", title="Yeo-Johnson transformation"):
    """Make columns of any sign more normal, with the power of highest likelihood.

    As in R, a column is left as it is if it has too few distinct values, or, with a warning, if its
    best power is at one of the limits. Where the plain formula would round values together, the
    result is shifted and stretched, to be 0 at the tidy table's `origin`.

    Args:
        limits: The range of powers to search.
        num_unique: The fewest distinct values that a column needs.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 1, 3, 7, 15, 31, 63]})
        >>> recipe(data=data).step_yeojohnson("x").prep().bake().x.round(2).tolist()
        [0.0, 0.69, 1.39, 2.08, 2.77, 3.47, 4.16]
    """

    undefined = "the result is too large to hold. Narrow limits=."

    @property
    def family(self) -> power.Family:
        return power.YEO_JOHNSON
