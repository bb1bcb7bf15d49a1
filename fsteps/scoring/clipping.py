"""Where a column's wild values begin: by themselves, or about their fit on the given columns."""

from dataclasses import dataclass, replace

import numpy as np

from fsteps.numerics.blocks import Where
from fsteps.numerics.moments import extremes
from fsteps.numerics.order import fences, landmark_places
from fsteps.runtime.arrays import Bools, Floats, Ints
from fsteps.scoring.given import Given

TUKEY, FAR_OUT = 1.5, 6.0
"""Tukey's fences; and fences that leave all but mistakes alone."""
_MANY_CELLS = 2**15


def limits_of(x: Floats, reach: float, marks: Floats | None = None) -> Floats:
    """Beyond fences wider than Tukey's lie mistakes, which go to the nearest value that is none.

    The arguments are those of `fences`.
    """
    low, high = limits = fences(x, reach, marks)
    if reach <= TUKEY:
        return limits
    return np.array(extremes(np.where((x < low) | (x > high), np.nan, x)))


def own_limits(x: Floats, reach: float, is_complete: bool) -> Floats:
    """Those of unsorted columns."""
    if is_complete and x.size >= _MANY_CELLS:
        from fsteps.numerics.order_kernels import values_at

        return limits_of(x, reach, values_at(x.T, landmark_places(len(x))))
    return limits_of(np.sort(x, axis=0), reach)


@dataclass(frozen=True, eq=False)
class Band:
    """Limits that follow each column's fit on the given ones.

    Level limits would bend all that follow a skewed confounder at the same rows, and the bend
    would outlast adjusting.

    Attributes:
        design: As `Given.design`.
        shape: For each column, its least and greatest residual, and then its slopes on `design`.
    """

    design: Floats
    shape: Floats

    @classmethod
    def around(cls, x: Floats, given: Given, reach: float, nominal: Bools) -> "Band":
        """Columns that are nominal, or mostly one value, get level limits."""
        ordered = np.sort(x, axis=0)
        shape = np.zeros((2 + given.design.shape[1], x.shape[1]))
        shape[:2] = np.where(nominal, extremes(x), limits_of(ordered, reach))
        last = np.maximum((~np.isnan(x)).sum(axis=0) - 1, 0)
        lower, upper = np.take_along_axis(ordered, np.array([last // 4, last - last // 4]), axis=0)
        if (follows := ~nominal & (lower < upper)).any():
            x, (low, high) = x[:, follows], fences(ordered, FAR_OUT)[:, follows]
            slopes = given.slopes(np.where((x < low) | (x > high), np.nan, x))
            left = np.sort(x - (slopes.T @ given.design.T).T, axis=0)
            shape[:, follows] = np.vstack([limits_of(left, reach), slopes])
        return cls(given.design, shape)

    @property
    def is_level(self) -> Bools:
        return np.asarray(~self.shape[2:].any(axis=0))

    def clip(self, x: Floats, where: Where = slice(None)) -> Floats:
        """In place. `x` holds the columns at `where`."""
        shape = self.shape[:, where]
        fit = (shape[2:].T @ self.design.T).T
        return np.asarray(x.clip(fit + shape[0], fit + shape[1], out=x))

    def rows(self, positions: Ints) -> "Band":
        return replace(self, design=self.design[positions])

    def columns(self, positions: Ints) -> "Band":
        return replace(self, shape=self.shape[:, positions])


def clipped(x: Floats, given: Given | None, reach: float) -> Floats:
    """A copy of numeric columns, with their wild values pulled in."""
    if given is None:
        return np.asarray(x.clip(*limits_of(np.sort(x, axis=0), reach)))
    return Band.around(x, given, reach, np.zeros(x.shape[1], dtype=bool)).clip(x.copy(order="F"))
