"""What a scoring method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from fsteps.numerics.moments import extremes, standardized
from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.runtime.workers import Workers

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Candidate columns and an outcome as arrays. A method must not change them.

    Attributes:
        x: A column per candidate, none constant. Nominal ones hold codes, and missing is NaN.
        n_levels: How many codes each nominal column has; 0 for a numeric one.
        y: Class codes from 0, or numbers. Never missing; all 0 if the method needs no outcome.
        n_classes: 0 unless `y` holds classes.
        workers: The threads that the method may use.
    """

    x: Floats
    n_levels: Ints
    y: Array
    n_classes: int
    workers: Workers

    @property
    def n_rows(self) -> int:
        return int(self.x.shape[0])

    @property
    def n_columns(self) -> int:
        return int(self.x.shape[1])

    @property
    def strata(self) -> Ints:
        """Each row's class, or 0 where there are none."""
        return self.y if self.n_classes else np.zeros(self.n_rows, dtype=int)

    @cached_property
    def nominal(self) -> Bools:
        return self.n_levels > 0

    @cached_property
    def _survey(self) -> Floats:
        def of_block(x: Floats) -> Floats:
            low = x.min(axis=0)
            gaps = np.isnan(low)
            return np.array([*(extremes(x) if gaps.any() else (low, x.max(axis=0))), gaps])

        return self.by_column(of_block) if self.n_columns else np.empty((3, 0))

    @cached_property
    def incomplete(self) -> Bools:
        return self._survey[2] > 0

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self._survey[0], self._survey[1]

    def unit_scaled(self, span: slice) -> Floats:
        """A copy of some columns, the numeric ones scaled to run from 0 to 1."""
        low, high = (bound[span] for bound in self.bounds)
        nominal = self.nominal[span]
        scaled = self.x[:, span] - np.where(nominal, 0, low)
        scaled /= np.where(nominal, 1, high - low)
        return scaled

    def transformed(self, function: Callable[[Floats], Floats], dtype: type = np.float64) -> Floats:
        """New columns of the same shape, from a function of a block of them."""
        result: Floats = np.empty(self.x.shape, dtype, order="F")

        def fill(span: slice) -> None:
            result[:, span] = function(self.x[:, span])

        self.each_block(fill)
        return result

    def standardized(self) -> Floats:
        """A copy of the columns with mean 0 and standard deviation 1."""
        return self.transformed(standardized)

    def each_block(self, function: Callable[[slice], Result]) -> list[Result]:
        return self.workers.over_columns(function, self.n_rows, self.n_columns)

    def by_column(self, function: Callable[[Floats], Array]) -> Array:
        """Apply a function of a block of columns to them all. Its last axis is the columns'."""
        return np.concatenate(self.each_block(lambda span: function(self.x[:, span])), axis=-1)

    def rows(self, positions: Ints) -> Self:
        return replace(self, x=self.x.T.take(positions, axis=1).T, y=self.y[positions])

    def columns(self, positions: Ints) -> Self:
        if len(positions) == self.n_columns:
            return self
        return replace(self, x=self.x.T[positions].T, n_levels=self.n_levels[positions])


@dataclass(frozen=True, eq=False)
class Scores:
    """A method's verdict on each column.

    Attributes:
        values: The scores; NaN where there is none.
        extras: Further columns for the score table.
        why_missing: The note beside a missing score.
        key: What to rank by instead, where the scores themselves underflow.
        eligible: The columns that may be kept, if not all.
        decided: The columns that the method keeps when there is no keep rule.
    """

    values: Floats
    extras: dict[str, Array] = field(default_factory=dict)
    why_missing: str = "too few observed rows"
    key: Floats | None = None
    eligible: Bools | None = None
    decided: Bools | None = None
