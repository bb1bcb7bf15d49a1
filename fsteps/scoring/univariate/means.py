"""Scores from the means of one column at a time, over each one's observed rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fsteps.numerics.blocks import code_type
from fsteps.numerics.correlation import CorrelationMethod
from fsteps.numerics.moments import observed_share, standardized
from fsteps.numerics.outcomes import Numbers
from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.scoring.dataset import Dataset, Scores
from fsteps.scoring.univariate import one_pass
from fsteps.scoring.univariate.null_models import Linear, NullModel, cross_table, null_model
from fsteps.scoring.univariate.partial_ranks import partial_ranks, widened
from fsteps.scoring.univariate.saddlepoint import WORTH_CHECKING, Doubt, corrected
from fsteps.scoring.univariate.score_test import ScoreTest
from fsteps.scoring.univariate.significance import (
    LEAST_LEFT,
    Tests,
    one_way,
    ratio,
    squares_between,
)
from fsteps.scoring.univariate.tallies import Tally, by_tally

Moments = tuple[Array, Floats, Floats]


def anova(data: Dataset) -> Scores:
    null = null_model(data.outcome, data.sampling, data.given)
    test = ScoreTest(null)
    moments = class_moments(data.y) if data.n_classes else None

    def of_tally(places: Ints, tally: Tally) -> Floats:
        low, high = (bound[places, None] for bound in data.bounds)
        tally = replace(tally, values=(tally.values - low) / (high - low))
        result = one_way(*tally.class_moments())
        result[0] = tally.checked(result[0], by_rank=False)
        return result

    def of_plain_numbers(x: Floats) -> Floats:
        if moments is None:
            return test.of_numbers(x)
        result = one_way(*moments(x))
        result[0] = test.checked(result[0], x)
        return result

    def of_block(span: slice | Ints) -> Floats:
        x, nominal = data.unit_scaled(span), data.nominal[span]
        if null.is_adjusted or not null.has_plain_rows:
            result = test.of_block(x, data.n_levels[span])
            if data.n_classes == 2:
                result[3] = _adjusted_difference(result[3], null, x)
            return result
        if data.n_classes or not nominal.any():
            return of_plain_numbers(x)
        result = np.empty((4, len(nominal)))
        result[:, nominal] = _by_levels(x[:, nominal], null)
        if not nominal.all():
            result[:, ~nominal] = test.of_numbers(x[:, ~nominal])
        return result

    if one_pass.applies(data, test):
        tests = one_pass.f_tests(data, test, of_plain_numbers)
    else:
        tests = Tests(*by_tally(data, null, of_block, of_tally))
    return Scores(tests.surprise, {"statistic": tests.statistic, **tests.columns()})


def class_moments(y: Ints, weights: Weights = None) -> Callable[[Floats], Moments]:
    """A function of columns: each class's size and mean, and the sum of squares within them."""
    sizes, totals = np.bincount(y), np.bincount(y, weights)
    order = np.argsort(y.astype(code_type(len(sizes))), kind="stable")  # Small codes sort by radix.
    starts, in_order = np.cumsum(sizes) - sizes, None if weights is None else weights[order]

    def of(x: Floats) -> Moments:
        columns, masses = x.T.take(order, axis=1), in_order
        counts = np.broadcast_to(totals, (len(columns), len(sizes)))
        sums = np.add.reduceat(columns if masses is None else columns * masses, starts, axis=1)
        if np.isnan(sums).any():
            observed = ~np.isnan(columns)
            columns[~observed] = 0
            masses = observed * (1.0 if masses is None else masses)
            counts, sums = (np.add.reduceat(a, starts, axis=1) for a in (masses, columns * masses))
        means = sums / np.where(counts > 0, counts, 1)
        columns -= np.repeat(means, sizes, axis=1)
        return counts, means, np.vecdot(columns if masses is None else columns * masses, columns)

    return of


def _adjusted_difference(r: Floats, null: NullModel, x: Floats) -> Floats:
    """Cohen's d, from the partial correlation with the second class."""
    observed = ~np.isnan(x.T)
    squares = null.with_target(np.empty((len(r), 0, len(x))), observed)[1]
    df_left = np.maximum(observed.sum(axis=1) - 2 - null.basis.shape[1], 0)
    spread = squares * observed.sum(axis=1) / np.vecdot(observed, null.weights)
    return np.asarray(r * np.sqrt(ratio(df_left, spread * np.maximum(1 - r**2, LEAST_LEFT))))


def _by_levels(x: Floats, null: NullModel) -> Floats:
    """A numeric outcome against the levels of each nominal column."""
    known, y = ~np.isnan(x), null.residuals.T
    width = int(np.nanmax(x)) + 1
    levels = np.where(known, x, 0).astype(int)
    cells = levels + width * np.arange(x.shape[1])
    counts, sums = (
        np.bincount(cells.ravel(), weights.ravel(), width * x.shape[1]).reshape(-1, width)
        for weights in (known, known * y)
    )
    means = sums / np.maximum(counts, 1)
    within = ((known * (y - means.ravel()[cells])) ** 2).sum(axis=0)
    result = one_way(counts, means, within)
    log_p, statistic, df, _ = result
    r = np.sqrt(ratio(statistic, statistic + counts.sum(axis=1) - 2))
    result[3] = np.where(counts[:, 2:].any(axis=1), np.nan, np.sign(means[:, 1] - means[:, 0]) * r)
    rarest = np.where(counts > 0, counts, np.inf).min(axis=1)

    def doubt(j: int) -> Doubt:
        codes, values = null.outcomes
        seen = cross_table(levels[known[:, j], j], codes[known[:, j]], width, values.shape[1])
        parts = (means[j] - sums[j].sum() / counts[j].sum())[:, None] * values
        return Doubt(j, df[j], parts, seen, seen.sum(axis=0)[None] / seen.sum())

    rare = np.flatnonzero((log_p < WORTH_CHECKING) & (rarest < counts.sum(axis=1) / 5))
    corrected(log_p, map(doubt, rare.tolist()), is_f_of_numbers=True)
    return result


def fisher(data: Dataset) -> Floats:
    """Between over within. The explained share of the squares is shrunk by the share observed."""
    null = NullModel(data.sampling, data.given)
    classes, moments = np.empty((data.n_rows, 0)), class_moments(data.y, data.weights)
    if null.is_adjusted:
        root = np.sqrt(null.weights)[:, None]
        indicators = (data.y[:, None] == np.arange(1, data.n_classes)).astype(float)
        axes, sizes, _ = np.linalg.svd(null.adjust(indicators) * root, full_matrices=False)
        classes = axes[:, sizes > 1e-7] * root

    def of_block(span: slice) -> Floats:
        x = data.unit_scaled(span)
        if null.is_adjusted:  # Gaps count as no effect here, which shrinks the share by itself.
            left = null.adjust(x).T
            total = np.vecdot(left * null.weights, left)
            between = ((left @ classes) ** 2).sum(axis=1)
            return ratio(between, np.maximum(total - between, LEAST_LEFT * total))
        counts, means, within = moments(x)
        between = squares_between(counts, means)
        kept = between * _observed_shares(data, span, x)
        return ratio(kept, np.maximum(within + (between - kept), LEAST_LEFT * between))

    return np.concatenate(data.each_block(of_block))


def correlation(data: Dataset, method: CorrelationMethod) -> Scores:
    """Under survival only the columns are ranked: the residuals' ranks would betray the censoring."""
    by_rank = method == "spearman"
    given = widened(data.given, data.outcome) if data.given and by_rank else data.given
    if by_rank and isinstance(data.outcome, Numbers):
        y = partial_ranks(data.y[:, None], given, data.weights)[:, 0]
        test = ScoreTest(Linear(data.sampling, given, y, by_rank))
    else:
        test = ScoreTest(null_model(data.outcome, data.sampling, given))

    if not by_rank and isinstance(data.outcome, Numbers) and one_pass.applies(data, test):
        tests = one_pass.f_tests(data, test, test.of_numbers)
        return Scores(np.abs(tests.effect), tests.columns())

    def of_block(span: slice) -> Floats:
        x = data.block(span) if by_rank else data.unit_scaled(span)
        result = test.of_numbers(partial_ranks(x, given, data.weights) if by_rank else x)
        if data.given and by_rank:
            result[:, data.given.explains(x)] = np.nan
        return np.vstack([result, np.abs(result[3]) * np.sqrt(_observed_shares(data, span, x))])

    *rows, values = np.hstack(data.each_block(of_block))
    return Scores(values, Tests(*rows).columns())


def cox(data: Dataset) -> Scores:
    test = ScoreTest(null_model(data.outcome, data.sampling, data.given), as_slope=True)

    def of_block(span: slice) -> Floats:
        x, nominal = data.block(span), data.nominal[span]
        scaled = standardized(x, data.weights)
        scaled[:, nominal] = x[:, nominal]
        return test.of_block(scaled, data.n_levels[span])

    tests = Tests(*np.hstack(data.each_block(of_block)))
    return Scores(tests.surprise, {"statistic": tests.statistic * tests.df, **tests.columns()})


def _observed_shares(data: Dataset, span: slice, x: Floats) -> Floats:
    return observed_share(x, data.weights) if data.incomplete[span].any() else np.ones(x.shape[1])
