"""The optimisation problem in numbers, and the worth of any one set of columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fsteps.numerics.correlation import CorrelationMethod
from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.runtime.errors import FstepsError
from fsteps.ubayfs.correlations import CorrelationSource

TOLERANCE = 1e-9
"""Utilities that differ by less than this are equal."""


def penalty(rho: Any, violation: Any) -> Floats:
    """Minus the log of the admissibility 2 / (1 + exp(rho * violation)). It is convex."""
    return np.asarray(np.logaddexp(0, np.where(violation > 0, rho, 0) * violation) - np.log(2))


class Row(NamedTuple):
    """The sum of the chosen variables' coefficients, plus `per_column` for each column, is at most `bound`."""

    coefficients: dict[int, float]
    bound: float
    per_column: float = 0


@dataclass(frozen=True, eq=False)
class Rows:
    """Inequalities: the first three arrays list a sparse matrix's entries, and the rest are by row."""

    row: Ints
    variable: Ints
    coefficient: Floats
    per_column: Floats
    bound: Floats
    rho: Floats
    owner: Ints

    @classmethod
    def of(cls, rows: Sequence[Row] = (), rho: Any = np.inf, owner: Any = -1) -> "Rows":
        return cls(
            np.repeat(
                np.arange(len(rows)), np.array([len(row.coefficients) for row in rows], dtype=int)
            ),
            np.array([variable for row in rows for variable in row.coefficients], dtype=int),
            np.array([value for row in rows for value in row.coefficients.values()], dtype=float),
            np.array([row.per_column for row in rows], dtype=float),
            np.array([row.bound for row in rows], dtype=float),
            np.full(len(rows), rho, dtype=float),
            np.full(len(rows), owner),
        )

    def __len__(self) -> int:
        return len(self.bound)

    def __add__(self, other: "Rows") -> "Rows":
        other = replace(other, row=other.row + len(self))
        return Rows(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )

    def only(self, kept: Bools) -> "Rows":
        entries = kept[self.row]
        by_row = (values[kept] for values in (self.per_column, self.bound, self.rho, self.owner))
        return Rows(
            (np.cumsum(kept) - 1)[self.row[entries]],
            self.variable[entries],
            self.coefficient[entries],
            *by_row,
        )

    def total(self, by_entry: Array) -> Floats:
        return np.bincount(self.row, by_entry, len(self)).astype(float)

    @cached_property
    def scale(self) -> Floats:
        """Each row's largest coefficient."""
        largest = np.abs(self.per_column)
        np.maximum.at(largest, self.row, np.abs(self.coefficient))
        return np.where(largest > 0, largest, 1)

    @property
    def limit_size(self) -> Bools:
        """Which rows only count the columns."""
        return (self.per_column == 1) & (self.total(np.abs(self.coefficient)) == 0)

    @cached_property
    def slack(self) -> Floats:
        """How far rounding alone may take a row past its bound."""
        return 1e-12 * (self.scale + np.abs(self.bound))


@dataclass(frozen=True)
class PairRule:
    """A `decorrelate` constraint. Its pairs can number millions, so they are found when needed."""

    level: float
    rho: float | None
    method: CorrelationMethod
    owner: int

    def stiffness(self, r: Floats) -> Floats:
        if self.rho is not None:
            return np.full(r.shape, self.rho, dtype=float)
        return np.where(r > 1 - 1e-12, np.inf, r / np.maximum(1 - r, 1e-12))


class Breaches(NamedTuple):
    """By constraint: the summed violation, the summed penalty, and how many rows are broken."""

    violation: Floats
    penalty: Floats
    broken: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """A set of columns is an array of their positions."""

    theta: Floats
    order: Ints
    """All positions, the most promising first."""
    block_of: Ints
    n_blocks: int
    lambda_: float
    rows: Rows = field(default_factory=Rows.of)
    pair_rules: tuple[PairRule, ...] = ()
    n_constraints: int = 0
    correlations: CorrelationSource | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "correlations": None}  # That is the training rows.

    @cached_property
    def size_limit(self) -> int:
        """The most columns that the hard rows on size alone allow."""
        rows = self.rows
        is_limit = rows.limit_size & np.isinf(rows.rho)
        return int(rows.bound[is_limit].min(initial=len(self.theta)))

    @property
    def ceiling(self) -> float:
        """No set's utility is above this."""
        return float(self.theta[self.order[: self.size_limit]].clip(0).sum())

    def variables(self, chosen: Ints) -> Floats:
        on = np.zeros(len(self.theta) + self.n_blocks)
        blocks = self.block_of[chosen]
        on[chosen] = on[len(self.theta) + blocks[blocks >= 0]] = 1
        return on

    def excess(self, chosen: Ints) -> Floats:
        """How far each row is past its bound; negative if it has room."""
        rows = self.rows
        excess = rows.total(rows.coefficient * self.variables(chosen)[rows.variable])
        excess += rows.per_column * len(chosen) - rows.bound
        return np.where(np.abs(excess) > rows.slack, excess, 0)

    @property
    def source(self) -> CorrelationSource:
        if self.correlations is None:
            raise FstepsError(
                "decorrelate needs the training rows, which a saved or pickled recipe does not hold. "
                "Prep the recipe again."
            )
        return self.correlations

    def close_pairs(self, among: Ints) -> Iterator[tuple[PairRule, Ints, Ints, Floats]]:
        """The pairs that are too correlated, with their stiffness, a batch at a time."""
        for rule in self.pair_rules if len(among) > 1 else ():
            for span, band in self.source.among(among, rule.method).upper_blocks():
                i, j = np.nonzero(band > rule.level + 1e-12)
                yield rule, among[span.start + i], among[span.start + j], rule.stiffness(band[i, j])

    def breaches(self, chosen: Ints) -> Breaches:
        violation = np.maximum(self.excess(chosen), 0)
        # The last entry is for rows that belong to no constraint.
        totals = np.zeros((3, self.n_constraints + 1))
        for total, by_row in zip(
            totals, (violation, penalty(self.rows.rho, violation), violation > 0), strict=True
        ):
            np.add.at(total, self.rows.owner, by_row)
        for rule, _, _, rho in self.close_pairs(chosen):
            totals[:, rule.owner] += len(rho), penalty(rho, 1).sum(), len(rho)
        return Breaches(*totals)

    def worth(self, posterior: float, total_penalty: float) -> float:
        return float(posterior + self.lambda_ * np.expm1(-total_penalty))

    def utility(self, chosen: Ints | None) -> float:
        """Minus infinity if the set breaks a hard row, or if there is no set."""
        if chosen is None or np.isinf(total := self.breaches(chosen).penalty.sum()):
            return -np.inf
        return self.worth(self.theta[chosen].sum(), total)

    def best_of(self, *sets: Ints | None) -> Ints | None:
        """The first of the best sets; None if all break a hard row."""
        best, reached = None, -np.inf
        for chosen in sets:
            if (utility := self.utility(chosen)) > reached + 1e-14:
                best, reached = chosen, utility
        return best

    def with_rows(self, rows: Rows) -> "Problem":
        return replace(self, rows=self.rows + rows)

    def excluding(self, chosen: Ints) -> "Problem":
        """The same problem, in which any set but this one is allowed."""
        return self.with_rows(
            Rows.of([Row(dict.fromkeys(chosen.tolist(), 2), len(chosen) - 1, per_column=-1)])
        )

    def hard_part(self, owners: Iterable[int] | None = None) -> "Problem":
        """The problem with only its hard rows, leaving out those of any constraint not in `owners`."""
        kept = [-1, *(range(self.n_constraints) if owners is None else owners)]
        rows = self.rows.only(np.isinf(self.rows.rho) & np.isin(self.rows.owner, kept))
        rules = [
            rule
            if rule.rho
            else replace(rule, level=1 - 2e-12)  # Only perfect correlations are hard.
            for rule in self.pair_rules
            if rule.owner in kept and rule.rho in (None, np.inf)
        ]
        return replace(self, rows=rows, pair_rules=tuple(rules))
