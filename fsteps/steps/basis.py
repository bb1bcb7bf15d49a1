"""Polynomial and spline bases for numeric columns."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np

from fsteps.core.arguments import from_to
from fsteps.core.columns import Column, Name
from fsteps.numerics.moments import row_products
from fsteps.runtime.arrays import Floats
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.parts import ExpandingStep, Learned, numbered

Degree = Annotated[int, from_to(1, 50)]
Width = Annotated[int, from_to(1, 1000)]


def _observed(column: Floats, distinct: int) -> Floats:
    values = column[~np.isnan(column)]
    if (found := len(np.unique(values))) < distinct:
        raise FstepsError(
            f"it needs at least {distinct} distinct values, but has {found}. Leave it out, "
            "or lower the degree."
        )
    return values


class Poly(ExpandingStep, name="poly", title="Orthogonal polynomials"):
    """Replace each column by polynomials that are orthonormal over the training rows.

    Args:
        degree: The highest power.
        keep_original_cols: Whether to keep the columns themselves.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [1, 2, 4]})).step_poly("x").prep().bake().round(2)
           x_poly_1  x_poly_2
        0     -0.62      0.53
        1     -0.15     -0.80
        2      0.77      0.27
    """

    accepts = ("numeric",)
    degree: Degree = 2

    def learn(self, column: Floats) -> Learned:
        x = _observed(column, self.degree + 1)
        origin = x.mean()
        x = x - origin
        # The three-term recurrence of orthogonal polynomials.
        shifts, norms = [], [np.sqrt(len(x))]
        older, current = np.zeros(len(x)), np.ones(len(x)) / norms[0]
        for _ in range(self.degree):
            shifts.append(x @ current**2)
            following = (x - shifts[-1]) * current - norms[-1] * older
            norms.append(np.linalg.norm(following))
            older, current = current, following / norms[-1]
        return {"origin": origin, "shifts": np.array(shifts), "norms": np.array(norms)}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return (f"poly_{power}" for power in range(1, self.degree + 1))

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        x, norms = column - learned["origin"], learned["norms"]
        older, current = 0, 1 / norms[0]
        for power, shift in enumerate(learned["shifts"]):
            older, current = (
                current,
                ((x - shift) * current - norms[power] * older) / norms[power + 1],
            )
            yield current


def _knots(column: Floats, n_inner: int) -> Floats:
    """The training extremes, with evenly spaced quantiles between."""
    return np.quantile(_observed(column, 2), np.linspace(0, 1, n_inner + 2))


def _b_splines(knots: Floats, degree: int) -> Any:
    """All B-splines but the first, as one function. Knots at an extreme give zero columns."""
    from scipy.interpolate import BSpline

    low, high, inner = knots[0], knots[-1], knots[1:-1]
    distinct = inner[(inner > low) & (inner < high)]
    sequence = np.concatenate([[low] * (degree + 1), distinct, [high] * (degree + 1)])
    weights = np.eye(len(distinct) + degree + 1, len(inner) + degree + 1, k=(inner == low).sum())
    return BSpline(sequence, weights[:, 1:], degree)


class BSplines(ExpandingStep, name="bs", title="B-splines"):
    """Replace each column by a B-spline basis, with knots at training quantiles.

    Args:
        deg_free: How many columns; at least `degree`, which is the default.
        degree: The degree of the pieces.
        keep_original_cols: Whether to keep the columns themselves.

    Examples:
        >>> recipe(data=pd.DataFrame({"x": [0, 1, 2]})).step_bs("x", degree=2).prep().bake()
           x_bs_1  x_bs_2
        0     0.0    0.00
        1     0.5    0.25
        2     0.0    1.00
    """

    accepts = ("numeric",)
    deg_free: Width | None = None
    degree: Degree = 3

    def check(self) -> None:
        if self.deg_free is not None and self.deg_free < self.degree:
            raise FstepsError(f"deg_free must be at least degree, which is {self.degree}.")

    def learn(self, column: Floats) -> Learned:
        return {"knots": _knots(column, (self.deg_free or self.degree) - self.degree)}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return numbered("bs_", self.deg_free or self.degree)

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        return np.ascontiguousarray(_b_splines(learned["knots"], self.degree)(column).T)


class NaturalSplines(ExpandingStep, name="ns", title="Natural splines"):
    """Replace each column by a cubic spline basis that is linear beyond the training range.

    Args:
        deg_free: How many columns.
        keep_original_cols: Whether to keep the columns themselves.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 1, 2, 5]})
        >>> recipe(data=data).step_ns("x", deg_free=3).prep().bake().columns.tolist()
        ['x_ns_1', 'x_ns_2', 'x_ns_3']
    """

    accepts = ("numeric",)
    deg_free: Width = 2

    def learn(self, column: Floats) -> Learned:
        knots = _knots(column, self.deg_free - 1)
        curvature = _b_splines(knots, 3)(knots[[0, -1]], nu=2)
        # The combinations of B-splines that have no curvature at either end.
        return {"knots": knots, "mix": np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return numbered("ns_", self.deg_free)

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        splines = _b_splines(learned["knots"], 3)
        inside = column.clip(*learned["knots"][[0, -1]])
        basis = splines(inside)
        beyond = np.flatnonzero(column != inside)
        basis[beyond] += (column - inside)[beyond, None] * splines(inside[beyond], nu=1)
        return row_products(basis, learned["mix"].T)
