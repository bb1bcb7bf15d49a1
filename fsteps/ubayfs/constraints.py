"""Constraints as users state them: plain data that names columns, selectors and blocks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from fsteps.core.arguments import Count, Finite, Fraction, Must, checked
from fsteps.core.selectors import Columns, Selector, flatten
from fsteps.numerics.correlation import CorrelationMethod
from fsteps.runtime.errors import FstepsError, blame

__all__ = [
    "block", "cannot_link", "decorrelate", "linear_constraint", "max_blocks", "max_size",
    "must_include", "must_link",
]  # fmt: skip

Stiffness = Annotated[
    float, Must("a number above 0, or infinity for a hard constraint", lambda rho: rho > 0)
]


@dataclass(frozen=True, repr=False)
class Block:
    name: str

    def __repr__(self) -> str:
        return f"block({self.name!r})"


@dataclass(frozen=True, repr=False)
class Constraint:
    """What a builder such as `must_link` returns. Its repr is the call that made it."""

    kind: str
    rho: float | None
    terms: tuple[Any, ...] = ()
    coefficients: tuple[float, ...] = ()
    bound: float = 0
    method: CorrelationMethod = "spearman"

    def __repr__(self) -> str:
        shown = [repr(term) for term in self.terms] or [repr(self.bound)]
        if self.coefficients:
            shown = [repr(dict(zip(self.terms, self.coefficients, strict=True))), repr(self.bound)]
        if self.method != "spearman":
            shown.append(f"method={self.method!r}")
        if self.rho != (None if self.kind == "decorrelate" else math.inf):
            shown.append(f"rho={self.rho!r}".replace("inf", 'float("inf")'))
        return f"{self.kind}({', '.join(shown)})"


def block(name: str) -> Block:
    """Stand for one of `blocks`, in a constraint or in `weights`. It is in when any of its columns is."""
    return Block(checked("A block's name", name, str))


def _limit(kind: str, k: int, rho: float) -> Constraint:
    with blame(kind):
        return Constraint(kind, checked("rho", rho, Stiffness), bound=checked("k", k, Count))


def _link(kind: str, columns: Any, rho: float, fewest: int) -> Constraint:
    with blame(kind):
        terms = tuple(dict.fromkeys(flatten(columns)))
        if len(terms) < fewest and not any(isinstance(term, Selector) for term in terms):
            raise FstepsError(
                f"it needs at least {fewest} different columns or blocks, but has {list(terms)}."
            )
        return Constraint(kind, checked("rho", rho, Stiffness), terms)


def max_size(k: int, *, rho: float = math.inf) -> Constraint:
    """Select at most `k` columns. Like every constraint, it is hard unless `rho` is finite."""
    return _limit("max_size", k, rho)


def max_blocks(k: int, *, rho: float = math.inf) -> Constraint:
    """Select columns from at most `k` of the `blocks`. Columns outside them are free."""
    return _limit("max_blocks", k, rho)


def must_link(*columns: Columns | Block, rho: float = math.inf) -> Constraint:
    """Select all of these or none."""
    return _link("must_link", columns, rho, 2)


def cannot_link(*columns: Columns | Block, rho: float = math.inf) -> Constraint:
    """Select at most one of these."""
    return _link("cannot_link", columns, rho, 2)


def must_include(*columns: Columns | Block, rho: float = math.inf) -> Constraint:
    """Select each of these."""
    return _link("must_include", columns, rho, 1)


def linear_constraint(
    coefficients: Mapping[Any, float], bound: float, *, rho: float = math.inf
) -> Constraint:
    """Keep the sum of the selected columns' coefficients within `bound`, as for a budget.

    The keys are names, selectors or blocks. Where two cover a column, the later one counts.
    """
    with blame("linear_constraint"):
        by_term = checked("coefficients", coefficients, Mapping[Any, Finite])
        if not by_term:
            raise FstepsError("it needs a coefficient for at least one column.")
        rho, bound = checked("rho", rho, Stiffness), checked("bound", bound, Finite)
        return Constraint("linear_constraint", rho, tuple(by_term), tuple(by_term.values()), bound)


def decorrelate(
    level: float = 0.5, method: CorrelationMethod = "spearman", *, rho: float | None = None
) -> Constraint:
    """Avoid each pair of numeric columns whose absolute correlation r is above `level`.

    Unless `rho` is given, a pair's stiffness is r / (1 - r).
    """
    with blame("decorrelate"):
        return Constraint(
            "decorrelate",
            checked("rho", rho, Stiffness | None),
            bound=checked("level", level, Fraction),
            method=checked("method", method, CorrelationMethod),
        )
