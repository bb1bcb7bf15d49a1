"""Gibbs chains for the spike-and-slab model, on the cross-products of a pool of columns.

A column is out, straight or curved. In units of the errors' standard deviation, each coefficient of
one that is in is normal, with the variance `slab` times its term's scale.
"""

from typing import Any

import numpy as np

from fsteps.runtime.arrays import Array, Bools, Floats, Ints
from fsteps.runtime.jit import kernel
from fsteps.scoring.spikeslab.additive import Terms

N_CHAINS = 4
OUT, STRAIGHT, CURVED = 0, 1, 2
CURVED_SHARE = 0.3
SLAB_DEGREES, SLAB_PER_ROW = 4, 0.03
ABSENCES_PER_COLUMN = 1.2
_SWAPS, _ALIKE = 4, 0.7
_ROWS_PER_RESPONSE = 10


def log_priors(terms: Terms) -> Floats:
    """Two rows: each column's log prior of being straight, and of being curved, if it is in."""
    has_curve, starts = terms.is_curve[terms.starts[1:] - 1], terms.starts[:-1]
    shares = np.where(has_curve, np.log([[1 - CURVED_SHARE], [CURVED_SHARE]]), [[0.0], [-1e6]])
    handicaps = [terms.handicaps * ~terms.is_curve, terms.handicaps]
    return np.asarray(shares - np.add.reduceat(handicaps, starts, axis=1))


class Chains:
    """`y` has a row for each response; their cross-products are `n_rows` times the identity.

    `least_error` is a floor for the errors' standard deviation, where there is one response.
    """

    states: Ints
    coefficients: Floats

    def __init__(
        self, y: Floats, n_rows: float, n_columns: int, seed: int, least_error: float
    ) -> None:
        self.y, self.n_rows, self.n_columns, self.least_error = y, n_rows, n_columns, least_error
        self.prior_rows = 1 + _ROWS_PER_RESPONSE * (len(y) - 1)
        """The errors' prior is as so many more rows, which the columns do not explain."""
        self.random = np.random.default_rng(seed)
        self.slab = np.full(N_CHAINS, SLAB_PER_ROW * n_rows)
        self.log_odds = np.full(N_CHAINS, -np.log(ABSENCES_PER_COLUMN * n_columns))
        self.whitening = np.tile(np.eye(len(y)), (N_CHAINS, 1, 1))
        self.pool: Terms | None = None

    def use(self, pool: Terms) -> None:
        """Go on among these columns, which include any that the chains had before."""
        states = np.zeros((N_CHAINS, len(pool.columns)), dtype=np.int64)
        coefficients = np.zeros((N_CHAINS, len(self.y), len(pool.owners)))
        if self.pool:
            states[:, np.isin(pool.columns, self.pool.columns)] = self.states
            coefficients[..., np.isin(pool.owners, self.pool.columns)] = self.coefficients
        self.pool, self.states, self.coefficients = pool, states, coefficients
        self.vectors = pool.vectors.astype(float)
        self.gram, self.products = self.vectors @ self.vectors.T, self.y @ self.vectors.T
        self.left = self.products - coefficients @ self.gram
        """Each term's product with the residuals."""
        n_straight = np.add.reduceat(~pool.is_curve, pool.starts[:-1], dtype=int)
        self.layout = np.column_stack(
            [pool.starts[:-1], pool.starts[:-1] + n_straight, pool.starts[1:]]
        )
        self.priors = log_priors(pool).T.copy()
        strength = np.maximum.reduceat((self.products**2).sum(axis=0), pool.starts[:-1])
        self.order = np.argsort(-strength.round(3), kind="stable")
        self.forget()

    def forget(self) -> None:
        """Start the record afresh."""
        self.chances = np.zeros((*self.states.shape, 2))
        """By chain and column, the summed chances of being in, and of being curved."""
        self.coefficient_sums = np.zeros(self.coefficients.shape[1:])
        self.draws: list[Bools] = []
        self.samples: list[tuple[Floats, Floats, Floats]] = []
        """Now and then, each chain's whitened residuals, slab and prior log odds."""

    def run(self, n_sweeps: int, n_samples: int) -> None:
        assert self.pool
        scales = self.pool.scales
        for sweep in range(1, n_sweeps + 1):
            left, coefficients = self.whitening @ self.left, self.whitening @ self.coefficients
            _sweep(
                self.gram, self.layout, self.order, scales, self.priors, self.slab, self.log_odds,
                self.states, coefficients, left, self.chances, self.random,
            )  # fmt: skip
            back = np.linalg.inv(self.whitening)
            self.left, self.coefficients = back @ left, back @ coefficients
            self._draw_shared(scales)
            self.draws.append(self.states > OUT)
            self.coefficient_sums += self.coefficients.sum(axis=0)
            if sweep * n_samples % n_sweeps < n_samples:
                residuals = self.whitening @ (self.y - self.coefficients @ self.vectors)
                self.samples.append((residuals, self.slab, self.log_odds))

    def _draw_shared(self, scales: Floats) -> None:
        """The errors' precision, the slab and the share of columns that are in."""
        random, beta, width = self.random, self.coefficients, len(self.y)
        n_terms, n_in = np.count_nonzero(beta[:, 0], axis=1), np.count_nonzero(self.states, axis=1)
        sizes = (beta / scales) @ beta.mT
        n_rows = self.n_rows + self.prior_rows
        scatter = n_rows * np.eye(width) - beta @ self.products.T - self.left @ beta.mT
        scatter += sizes / self.slab[:, None, None]
        degrees = n_rows + n_terms[:, None] - np.arange(width)
        bartlett = np.triu(random.standard_normal(scatter.shape), 1)
        bartlett += np.sqrt(random.chisquare(degrees))[:, None] * np.eye(width)
        self.whitening = bartlett @ np.linalg.inv(np.linalg.cholesky(scatter))
        if self.least_error:
            self.whitening = np.minimum(self.whitening, 1 / self.least_error)
        squares = np.einsum("cij,cjk,cik->c", self.whitening, sizes, self.whitening)
        squares += SLAB_DEGREES * SLAB_PER_ROW * self.n_rows
        self.slab = squares / random.chisquare(SLAB_DEGREES + n_terms * width)
        absent = (1 + ABSENCES_PER_COLUMN) * self.n_columns - n_in
        self.log_odds = np.log(random.gamma(1 + n_in) / random.gamma(absent))


@kernel
def _log_factors(
    left: Floats, layout: Ints, column: int, gains: Floats, costs: Floats
) -> tuple[float, float]:
    """The log Bayes factors of a column that is out, for being straight and curved, with their priors."""
    first, curve, stop = layout[column, 0], layout[column, 1], layout[column, 2]
    straight, curved = costs[column, 0], costs[column, 1]
    for response in range(len(left)):
        for term in range(first, curve):
            straight += gains[term] * left[response, term] ** 2
        for term in range(curve, stop):
            curved += gains[term] * left[response, term] ** 2
    return straight, straight + curved


@kernel
def _add(gram: Floats, term: int, amount: float, left: Floats) -> None:
    row = gram[term]
    for other in range(len(row)):
        left[other] += amount * row[other]


@kernel
def _take_out(gram: Floats, layout: Ints, column: int, coefficients: Floats, left: Floats) -> None:
    for response in range(len(left)):
        for term in range(layout[column, 0], layout[column, 2]):
            if coefficients[response, term] != 0:
                _add(gram, term, coefficients[response, term], left[response])
                coefficients[response, term] = 0


@kernel
def _put_in(
    gram: Floats, layout: Ints, column: int, state: int, gains: Floats, coefficients: Floats,
    left: Floats, random: Any,
) -> None:  # fmt: skip
    for response in range(len(left)):
        for term in range(layout[column, 0], layout[column, state]):
            shrinkage = 2 * gains[term]
            drawn = shrinkage * left[response, term] + np.sqrt(shrinkage) * random.standard_normal()
            coefficients[response, term] = drawn
            _add(gram, term, -drawn, left[response])


@kernel
def _price(
    layout: Ints,
    scales: Floats,
    priors: Floats,
    slab: float,
    width: int,
    gains: Floats,
    costs: Floats,
) -> None:
    """What each term's squared product gains in a log Bayes factor, and what each form costs."""
    for column in range(len(layout)):
        straight, curve = 0.0, 1.0
        for term in range(layout[column, 0], layout[column, 2]):
            variance = slab * scales[term]
            gains[term] = variance / (1 + variance) / 2
            if term < layout[column, 1]:
                straight += np.log(1 + variance)
            else:
                curve *= 1 + variance
        costs[column, 0] = priors[column, 0] - width / 2 * straight
        costs[column, 1] = priors[column, 1] - priors[column, 0] - width / 2 * np.log(curve)


@kernel
def _replacement(
    left: Floats, layout: Ints, states: Ints, gains: Floats, costs: Floats, odds: Floats, at: float
) -> int:
    """Draw one of the columns that are out, and its form, as 2 * column + whether it is curved."""
    best, total = -1e300, 0.0
    for column in range(len(layout)):
        straight, curved = _log_factors(left, layout, column, gains, costs)
        bar = 1e300 if states[column] else 0.0
        odds[2 * column], odds[2 * column + 1] = straight - bar, curved - bar
        best = max(best, odds[2 * column], odds[2 * column + 1])
    for place in range(len(odds)):
        if odds[place] > best - 16:
            total += np.exp(odds[place] - best)
        odds[place] = total
    place = 0
    while odds[place] <= at * total:
        place += 1
    return place


@kernel
def _redraw_beside(
    gram: Floats, own: int, other: int, variances: Floats, log_odds: float, coefficients: Floats,
    left: Floats, random: Any,
) -> int:  # fmt: skip
    """Draw whether the term `other` is in, with the coefficient of `own` free to make up for it."""
    r, precision = gram[own, other], 1 + 1 / variances[own]
    variance = variances[other] / (1 + variances[other] * (1 - r * r / precision))
    log_odds += len(left) / 2 * np.log(variance / variances[other])
    for response in range(len(left)):
        a, b = coefficients[response, own], coefficients[response, other]
        product = (
            left[response, other] + b + r * a - r * (left[response, own] + a + r * b) / precision
        )
        log_odds += variance * product**2 / 2
    is_in = random.random() * (1 + np.exp(min(-log_odds, 600.0))) < 1
    for response in range(len(left) if is_in or coefficients[0, other] != 0 else 0):
        a, b = coefficients[response, own], coefficients[response, other]
        alone = left[response, own] + a + r * b
        product = left[response, other] + b + r * a - r * alone / precision
        new_b = is_in * (variance * product + np.sqrt(variance) * random.standard_normal())
        new_a = (alone - r * new_b) / precision + random.standard_normal() / np.sqrt(precision)
        coefficients[response, own], coefficients[response, other] = new_a, new_b
        _add(gram, own, a - new_a, left[response])
        _add(gram, other, b - new_b, left[response])
    return STRAIGHT if is_in else OUT


@kernel
def _sweep(
    gram: Floats, layout: Ints, order: Ints, scales: Floats, priors: Floats, slabs: Floats, log_odds: Floats,
    all_states: Ints, all_coefficients: Floats, all_left: Floats, chances: Array, random: Any,
) -> None:  # fmt: skip
    """Draw each column's state in turn. Two further moves mix among correlated columns.

    One swaps a member for any other column. The other lets a column come or go beside a member like it.
    """
    gains, costs, odds = (
        np.empty(len(scales)),
        np.empty((len(layout), 2)),
        np.empty(2 * len(layout)),
    )
    members = np.empty(len(layout), np.int64)
    for chain in range(len(slabs)):
        states, coefficients, left = all_states[chain], all_coefficients[chain], all_left[chain]
        _price(layout, scales, priors, slabs[chain], len(left), gains, costs)
        count = 0
        for column in order:
            if states[column]:
                _take_out(gram, layout, column, coefficients, left)
            straight, curved = _log_factors(left, layout, column, gains, costs)
            top = max(straight, curved, -log_odds[chain])
            straight, curved = np.exp(straight - top), np.exp(curved - top)
            total = straight + curved + np.exp(-log_odds[chain] - top)
            chances[chain, column, 0] += (straight + curved) / total
            chances[chain, column, 1] += curved / total
            at = random.random() * total
            states[column] = CURVED if at < curved else STRAIGHT if at < curved + straight else OUT
            if states[column]:
                _put_in(gram, layout, column, states[column], gains, coefficients, left, random)
                members[count], count = column, count + 1
        for _ in range(min(_SWAPS + count // 4, count)):
            slot = int(random.random() * count)
            _take_out(gram, layout, members[slot], coefficients, left)
            states[members[slot]] = OUT
            drawn = _replacement(left, layout, states, gains, costs, odds, random.random())
            members[slot] = column = drawn // 2
            states[column] = STRAIGHT + drawn % 2
            _put_in(gram, layout, column, states[column], gains, coefficients, left, random)
        variances = slabs[chain] * scales
        for column in order:
            for other in range(len(layout) if states[column] else 0):
                own, term, curve = layout[column, 0], layout[other, 0], layout[other, 1]
                is_single = curve == term + 1 and states[other] != CURVED
                if abs(gram[own, term]) > _ALIKE and is_single and other != column:
                    prior = log_odds[chain] + priors[other, 0]
                    states[other] = _redraw_beside(
                        gram, own, term, variances, prior, coefficients, left, random
                    )
