"""Ranks with given columns.

Ranking bends a sum of confounders alike in every column that follows it, and a straight fit leaves
that bend behind, as a correlation.
"""

import numpy as np
from scipy import special

from fsteps.numerics.moments import standardized
from fsteps.numerics.order import ranks
from fsteps.numerics.outcomes import Numbers, Outcome
from fsteps.numerics.ties import is_heavily_tied
from fsteps.runtime.arrays import Floats, Weights
from fsteps.scoring.given import Given

_MOST_KNOTS, _ROWS_PER_KNOT = 8, 50


def widened(given: Given, outcome: Outcome) -> Given:
    """With the numeric ones' ranks and normal scores, and a spline in their fit of a numeric outcome."""
    weights, terms = given.weights, [np.empty((len(given.values), 0))]
    if not given.n_levels.all():
        ranked = ranks(given.values[:, given.n_levels == 0], weights)
        terms += [ranked, _normal_scores(ranked, weights)]
    if isinstance(outcome, Numbers):
        y = ranks(outcome.values[:, None], weights)
        fit = _ranks_of_computed(standardized(y) - given.residuals(standardized(y)), weights)
        knots = np.linspace(0, 2, min(len(y) // _ROWS_PER_KNOT, _MOST_KNOTS), endpoint=False)
        terms.append(np.maximum(fit, knots * np.average(fit[:, 0], weights=weights)))
    return given.with_numbers(np.hstack(terms))


def partial_ranks(x: Floats, given: Given | None, weights: Weights) -> Floats:
    """The ranks of what the given columns leave of each column's normal scores.

    A heavily tied column is only ranked, since adjusting would part its ties.
    """
    ranked = ranks(x, weights)
    if given and (smooth := ~is_heavily_tied(x.copy(order="F"))).any():
        left = given.residuals(_normal_scores(ranked[:, smooth], weights))
        ranked[:, smooth] = _ranks_of_computed(left, weights)
    return ranked


def _ranks_of_computed(x: Floats, weights: Weights) -> Floats:
    """Rounded first, so that rows which are alike stay tied."""
    return ranks(x.round(10), weights)


def _normal_scores(ranked: Floats, weights: Weights) -> Floats:
    observed = ~np.isnan(ranked)
    total = observed.sum(axis=0) if weights is None else weights @ observed
    return np.asarray(special.ndtri((ranked + 0.5) / (total + 2)))
