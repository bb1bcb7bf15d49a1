"""The test of what each column adds to a null model, under any groups and weights."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fsteps.numerics.order import run_starts
from fsteps.runtime.arrays import Bools, Floats, Ints, check_size, column_spans
from fsteps.scoring.univariate.null_models import (
    Linear,
    NullModel,
    products,
    solve_scores,
)
from fsteps.scoring.univariate.related_rows import RelatedRows
from fsteps.scoring.univariate.saddlepoint import (
    WORTH_CHECKING,
    Doubt,
    corrected,
    rests_on_few_rows,
)
from fsteps.scoring.univariate.significance import f_test, log_chi_squared_tail, ratio

_PROMISING = np.log(0.05)
_Tables = tuple[Floats, Floats, Floats]
"""The last three fields of a `Doubt`."""


class ScoreTest:
    """The partial F test for numbers, and the score test of the logistic or Cox model.

    Results have a row for each field of `Tests`. The statistic is F, or chi-squared over its degrees
    of freedom. The effect is the partial correlation, or with `as_slope` the one-step coefficient.
    """

    def __init__(self, null: NullModel, as_slope: bool = False) -> None:
        self.null, self.as_slope = null, as_slope
        self.related = None if null.has_plain_rows else RelatedRows(null)

    def of_block(self, x: Floats, n_levels: Ints) -> Floats:
        """Test columns of a moderate scale, of which those with levels hold codes.

        One logistic or Cox model serves all. For a column with gaps that is valid, but only close to
        the test on its observed rows, so one that shows promise gets a model of its own.
        """
        result = self._of_mixed(x, n_levels)
        promising = np.flatnonzero((result[0] < _PROMISING) & np.isnan(x.sum(axis=0)))
        for j in () if isinstance(self.null, Linear) else promising:
            rows, fields = np.flatnonzero(~np.isnan(x[:, j])), slice(4 if self.as_slope else 3)
            result[fields, j] = np.nan
            if null := self.null.on_rows(rows):
                own = ScoreTest(null, self.as_slope)._of_mixed(x[rows, j, None], n_levels[[j]])
                result[fields, j] = own[fields, 0]
        return result

    def _of_mixed(self, x: Floats, n_levels: Ints) -> Floats:
        if not n_levels.any():
            return self.of_numbers(x)
        result = np.empty((4, len(n_levels)))
        for count in np.unique(n_levels):
            alike, size = np.flatnonzero(n_levels == count), max(count, 1) * len(self.null.pulls)
            check_size(max(len(x), size), size, "Pool rare levels first, with step_other.")
            for span in column_spans(len(x) * size, len(alike)):
                part = x[:, alike[span]]
                result[:, alike[span]] = (
                    self._of_levels(part, count) if count else self.of_numbers(part)
                )
        return result

    def of_numbers(self, x: Floats) -> Floats:
        terms, observed = self.null.adjust(x).T[:, None], ~np.isnan(x.T)
        result = self._test(terms, observed)
        if self.related:
            result[:2] = self.related.test(terms, observed, result[2], ~rests_on_few_rows(x))
        result[0] = self.checked(result[0], x)
        return result

    def _of_levels(self, codes: Floats, count: int) -> Floats:
        observed = ~np.isnan(codes.T)
        indicators = np.where(
            observed[:, None], codes.T[:, None] == np.arange(1, count)[:, None], np.nan
        )
        terms = self.null.adjust(indicators.reshape(-1, len(codes)).T).T.reshape(indicators.shape)
        result = self._test(terms, observed)
        if self.related:
            result[:2] = self.related.test(terms, observed, result[2], np.zeros(len(terms), bool))
            return result
        small = np.flatnonzero(result[0] < WORTH_CHECKING)
        rarest = [np.bincount(codes[observed[j], j].astype(int)).min() for j in small]
        rare = small[rarest < observed[small].sum(axis=1) / 5]
        self._correct(result[0], rare, terms[rare], observed[rare])
        return result

    def checked(self, log_p: Floats, x: Floats) -> Floats:
        """The log p-values of numeric columns, corrected where a few rows would exaggerate them."""
        small = np.flatnonzero(log_p < WORTH_CHECKING)
        if small.size and self.null.has_plain_rows:
            few = small[rests_on_few_rows(x[:, small])]
            for span in column_spans(len(x) * len(self.null.pulls), len(few)):
                part = x[:, few[span]]
                self._correct(
                    log_p, few[span], self.null.adjust(part).T[:, None], ~np.isnan(part.T)
                )
        return log_p

    def _correct(self, log_p: Floats, columns: Ints, terms: Floats, observed: Bools) -> None:
        if len(columns):
            slopes, _, df = self._solved(terms)
            pulls = slopes.reshape(*terms.shape[:2], -1) @ self.null.outcomes[1]
            is_plain = terms.shape[1] == 1 and not self.null.is_adjusted
            tables = (self._by_value if is_plain else self._by_row)(terms, pulls, observed)
            doubts = (Doubt(j, d, *table) for j, d, table in zip(columns, df, tables, strict=True))
            corrected(log_p, doubts, isinstance(self.null, Linear))

    def _by_row(self, terms: Floats, pulls: Floats, observed: Bools) -> Iterator[_Tables]:
        """`pulls` is what each of a column's terms adds to its statistic, under each outcome."""
        seen = self.null.outcomes[0][:, None] == np.arange(pulls.shape[2])
        for own, pull, rows in zip(terms, pulls, observed, strict=True):
            yield own[:, rows].T @ pull, seen[rows], self.null.chances(rows)

    def _by_value(self, terms: Floats, pulls: Floats, observed: Bools) -> Iterator[_Tables]:
        """The same where the rows with one value are alike, and so can be one kind."""
        (n_columns, _, width), n_rows = pulls.shape, terms.shape[2]
        order = np.argsort(terms[:, 0], axis=1)
        ordered = np.take_along_axis(terms[:, 0], order, axis=1)
        starts = run_starts(ordered)
        kinds = np.repeat(np.arange(len(starts)), np.diff(starts, append=ordered.size))
        cells = kinds * width + self.null.outcomes[0][order].ravel()
        known = np.take_along_axis(observed, order, axis=1).ravel()
        seen = np.bincount(cells, known, len(starts) * width).reshape(-1, width)
        values = ordered.ravel()[starts, None] * pulls[starts // n_rows, 0]
        ends = starts.searchsorted(n_rows * np.arange(n_columns + 1))
        chances = np.add.reduceat(seen, ends[:-1]) / observed.sum(axis=1, keepdims=True)
        for j, (start, stop) in enumerate(pairwise(ends.tolist())):
            yield values[start:stop], seen[start:stop], chances[j, None]

    def _solved(self, terms: Floats) -> tuple[Floats, Floats, Floats]:
        sums = np.vecdot(terms[:, :, None], self.null.pulls).reshape(len(terms), -1)
        return solve_scores(self.null.information(terms), sums, np.vecdot(terms, terms).max(axis=1))

    def _test(self, terms: Floats, observed: Bools) -> Floats:
        null, n_given = self.null, self.null.basis.shape[1]
        n_rows, effect = observed.sum(axis=1), np.full(len(terms), np.nan)
        if isinstance(null, Linear):
            shared, squares = null.with_target(terms, observed)
            lengths = np.vecdot(terms, terms).max(axis=1)
            _, explained, df = solve_scores(null.information(terms), shared, lengths)
            share = np.minimum(ratio(explained, squares), 1)
            evidence = share
            if null.is_adjusted and null.has_plain_rows and null.variances is not None:
                # A column that is noisy where the outcome is has larger chance correlations.
                spread = products(terms * null.variances, terms)
                evidence = np.minimum(
                    share, ratio(solve_scores(spread, shared, lengths)[1], squares)
                )
            log_p, statistic = f_test(evidence, df, n_rows - 1 - n_given - df)
        else:
            slopes, chi_squared, df = self._solved(terms)
            # Many given terms inflate the statistic: in matched pairs, they double it.
            if n_given > max(5, len(null.weights) / 20):
                chi_squared *= np.maximum(1 - (n_given + 1) / n_rows, 0)
            statistic = ratio(chi_squared, np.where(n_rows > n_given + 1, df, 0))
            log_p = log_chi_squared_tail(statistic * df, df)
        if terms.shape[1] == 1 and self.as_slope and not isinstance(null, Linear):
            effect = slopes[:, 0]
        elif terms.shape[1] == 1 and isinstance(null, Linear):
            effect = np.sign(shared[:, 0]) * np.sqrt(share)
        elif terms.shape[1] == 1 and null.target is not None:
            shared, squares = null.with_target(terms, observed)
            squares *= np.vecdot(terms[:, 0], terms[:, 0] * null.weights)
            effect = ratio(shared[:, 0], np.sqrt(squares)).clip(-1, 1)
        return np.array([log_p, statistic, np.where(np.isnan(log_p), 0, df), effect])
