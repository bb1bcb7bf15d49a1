"""Polynomial and spline bases for numeric columns."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np

from fsteps.core.arguments import Finite, Must, from_to
from fsteps.core.columns import Column, Name
from fsteps.numerics.moments import row_products, varies
from fsteps.numerics.order import count_distinct, quantiles
from fsteps.runtime.arrays import Floats, Weights
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.parts import ExpandingStep, Learned, numbered

Degree = Annotated[int, from_to(1, 50)]
Width = Annotated[int, from_to(1, 1000)]
Knots = Annotated[
    Sequence[Finite],
    Must("up to 1,000 different numbers", lambda knots: len(set(knots)) == len(knots) <= 1000),
]


def _distinct(column: Floats, fewest: int) -> Floats:
    values = np.unique(column[~np.isnan(column)])
    values = np.append(values[:1], values[1:][varies(values[:-1], values[1:])])
    if len(values) < fewest:
        raise FstepsError(
            f"it needs at least {fewest} distinct values, but has {len(values)}. Leave it out, "
            "or lower the degree."
        )
    return values


class Poly(ExpandingStep, name="poly", title="Orthogonal polynomials"):
    """Replace each column by polynomials that are orthonormal over the training rows.

    Args:
        degree: The highest power.
        raw: Take the plain powers instead: x, x² and so on.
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
    raw: bool = False

    def learn(self, column: Floats, weights: Weights) -> Learned:
        from scipy.linalg import norm  # NumPy's overflows beyond 1e154.

        if self.raw:
            return {}
        if count_distinct(column[:200]) <= self.degree:  # The first rows spare most a sort.
            _distinct(column, self.degree + 1)
        seen = ~np.isnan(column)
        root = np.ones(seen.sum()) if weights is None else np.sqrt(weights[seen])
        origin = column[seen] @ root**2 / (root @ root)
        x = column[seen] - origin
        # The three-term recurrence of orthogonal polynomials.
        shifts, norms = [], [np.sqrt(len(x))]
        older, current = np.zeros(len(x)), root / norm(root)
        for _ in range(self.degree):
            shifts.append(x @ current**2)
            following = (x - shifts[-1]) * current - norms[-1] * older
            norms.append(norm(following))
            older, current = current, following / norms[-1]
        return {"origin": origin, "shifts": np.array(shifts), "norms": np.array(norms)}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return (f"poly_{power}" for power in range(1, self.degree + 1))

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        if self.raw:
            yield from (column**power for power in range(1, self.degree + 1))
            return
        x, norms = column - learned["origin"], learned["norms"]
        older, current = 0, 1 / norms[0]
        for power, shift in enumerate(learned["shifts"]):
            older, current = (
                current,
                ((x - shift) * current - norms[power] * older) / norms[power + 1],
            )
            yield current


def _given_knots(column: Floats, inner: Sequence[float]) -> Floats:
    low, high = _distinct(column, 2)[[0, -1]]
    if outside := [knot for knot in inner if not low < knot < high]:
        raise FstepsError(
            f"the knot {outside[0]:g} is not inside its training range, from {low:g} to {high:g}. "
            "Give only inner knots, or use deg_free."
        )
    return np.array([low, *sorted(inner), high])


def _spaced_knots(column: Floats, weights: Weights, n_inner: int, may_tie: int = 0) -> Floats:
    """The training extremes, with evenly spaced quantiles between.

    Tied knots, past the first `may_tie`, would give empty columns or break the curve. The quantiles
    are then those of the distinct values.
    """
    distinct, shares = _distinct(column, 2), np.linspace(0, 1, n_inner + 2)
    knots = quantiles(column[:, None], shares, weights)[:, 0]
    apart = varies(knots[:-1], knots[1:])
    return knots if apart[may_tie:].all() else np.quantile(distinct, shares)


def _check_width(deg_free: int | None, default: int | None, width: int) -> None:
    if deg_free not in (default, width):
        raise FstepsError(f"these knots give {width} columns, not {deg_free}. Leave deg_free out.")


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
        knots: Instead of `deg_free`, where the pieces meet, inside the training range.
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
    knots: Knots | None = None

    def check(self) -> None:
        if self.knots is not None:
            _check_width(self.deg_free, None, len(self.knots) + self.degree)
        if self.deg_free is not None and self.deg_free < self.degree:
            raise FstepsError(f"deg_free must be at least degree, which is {self.degree}.")

    def learn(self, column: Floats, weights: Weights) -> Learned:
        if self.knots is not None:
            return {"knots": _given_knots(column, self.knots)}
        n_inner = (self.deg_free or self.degree) - self.degree
        return {"knots": _spaced_knots(column, weights, n_inner, may_tie=1)}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return numbered("bs_", len(learned["knots"]) - 2 + self.degree)

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        basis = np.ascontiguousarray(_b_splines(learned["knots"], self.degree)(column).T)
        if not (np.isfinite(basis).all(axis=0) | np.isnan(column)).all():
            raise FloatingPointError  # SciPy overflows without NumPy's noticing.
        return basis


class NaturalSplines(ExpandingStep, name="ns", title="Natural splines"):
    """Replace each column by a cubic spline basis that is linear beyond the training range.

    Args:
        deg_free: How many columns.
        knots: Instead of `deg_free`, where the pieces meet, inside the training range.
        keep_original_cols: Whether to keep the columns themselves.

    Examples:
        >>> data = pd.DataFrame({"x": [0, 1, 2, 5]})
        >>> recipe(data=data).step_ns("x", deg_free=3).prep().bake().columns.tolist()
        ['x_ns_1', 'x_ns_2', 'x_ns_3']
    """

    accepts = ("numeric",)
    deg_free: Width = 2
    knots: Knots | None = None

    def check(self) -> None:
        if self.knots is not None:
            _check_width(self.deg_free, NaturalSplines.deg_free, len(self.knots) + 1)

    def learn(self, column: Floats, weights: Weights) -> Learned:
        if self.knots is None:
            knots = _spaced_knots(column, weights, self.deg_free - 1)
        else:
            knots = _given_knots(column, self.knots)
        curvature = _b_splines((knots - knots[0]) / np.ptp(knots), 3)([0, 1], nu=2)
        # The combinations of B-splines that have no curvature at either end.
        return {"knots": knots, "mix": np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]}

    def suffixes(self, learned: Learned) -> Iterable[object]:
        return numbered("ns_", len(learned["knots"]) - 1)

    def expand(self, name: Name, column: Floats, learned: Learned) -> Iterable[Column]:
        splines = _b_splines(learned["knots"], 3)
        inside = column.clip(*learned["knots"][[0, -1]])
        basis = splines(inside)
        beyond = np.flatnonzero(column != inside)
        basis[beyond] += (column - inside)[beyond, None] * splines(inside[beyond], nu=1)
        return row_products(basis, learned["mix"].T)
