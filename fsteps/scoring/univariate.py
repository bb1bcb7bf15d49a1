"""Scores of one column at a time, computed for all at once over each one's observed rows."""

import numpy as np

from fsteps.numerics.correlation import CorrelationMethod
from fsteps.numerics.moments import mean_and_sd, nonzero, standardized
from fsteps.numerics.order import ranks
from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.scoring.dataset import Dataset

# The within sum of squares is at least this share of the total, so that ratios stay finite.
_LEAST_WITHIN = 1e-15


def explained(data: Dataset) -> Floats:
    """Four rows: the between and within sums of squares of each column, and their degrees of freedom."""
    if data.n_classes:
        order = np.argsort(data.y, kind="stable")
        starts = np.flatnonzero(np.diff(data.y[order], prepend=-1))
        result = np.hstack(
            data.each_block(
                lambda span: _by_groups(data.unit_scaled(span).T.take(order, axis=1), starts)
            )
        )
    else:
        y = standardized(data.y[:, None])
        result = data.by_column(lambda x: _by_levels(x, y))
    result[1] = np.maximum(result[1], _LEAST_WITHIN * result[0])
    return result


def _by_groups(columns: Floats, starts: Ints) -> Floats:
    """Numeric columns, each a row here, against groups that are runs of their values."""
    sizes = np.diff(starts, append=columns.shape[1])
    missing = np.isnan(columns) if np.isnan(columns.sum()) else None
    counts = np.broadcast_to(sizes, (len(columns), len(sizes)))
    if missing is not None:
        columns[missing] = 0
        counts = np.add.reduceat(~missing, starts, axis=1, dtype=int)
    means = np.add.reduceat(columns, starts, axis=1) / np.maximum(counts, 1)
    columns -= np.repeat(means, sizes, axis=1)
    if missing is not None:
        columns[missing] = 0
    return _sums_of_squares(counts, means, np.vecdot(columns, columns))


def _by_levels(x: Floats, y: Floats) -> Floats:
    """A numeric outcome against the levels of each nominal column."""
    known = ~np.isnan(x)
    width = int(np.nanmax(x)) + 1
    cells = np.where(known, x, 0).astype(int) + width * np.arange(x.shape[1])
    counts, sums = (
        np.bincount(cells.ravel(), weights.ravel(), width * x.shape[1]).reshape(-1, width)
        for weights in (known, known * y)
    )
    means = sums / np.maximum(counts, 1)
    return _sums_of_squares(counts, means, ((known * (y - means.ravel()[cells])) ** 2).sum(axis=0))


def _sums_of_squares(counts: Array, means: Floats, within: Floats) -> Floats:
    n, n_groups = counts.sum(axis=1), np.count_nonzero(counts, axis=1)
    overall = (counts * means).sum(axis=1) / n
    between = (counts * (means - overall[:, None]) ** 2).sum(axis=1)
    comparable = (n_groups > 1) & (between + within > 0)
    return np.array([np.where(comparable, between, np.nan), within, n_groups - 1, n - n_groups])


def f_statistic(sums: Floats) -> Floats:
    between, within, df_between, df_within = sums
    return np.asarray(
        between / within * np.where(df_within > 0, df_within, np.nan) / np.maximum(df_between, 1)
    )


def correlation(data: Dataset, method: CorrelationMethod) -> Floats:
    def scaled(values: Floats) -> Floats:
        return standardized(ranks(values) if method == "spearman" else values)

    complete_y = scaled(data.y[:, None])

    def with_outcome(x: Floats) -> Floats:
        x = scaled(x)
        if not np.isnan(x.sum()):
            return np.asarray(np.abs(np.vecdot(x.T, complete_y.T)) / (len(x) - 1))
        y = scaled(np.where(np.isnan(x), np.nan, data.y[:, None]))
        r = np.abs(np.nansum(x * y, axis=0)) / nonzero((~np.isnan(x)).sum(axis=0) - 1)
        return np.where(mean_and_sd(y)[1] > 0, r, np.nan)

    return np.minimum(data.by_column(with_outcome), 1)


def auc(data: Dataset) -> Floats:
    """The area under the ROC curve, folded to at least 1/2, averaged over pairs of classes."""
    from fsteps.scoring.rank_kernel import mean_folded_auc

    def of_block(x: Floats) -> Floats:
        order = np.argsort(x.T, axis=1)
        sizes = len(x) - np.isnan(x).sum(axis=0)
        return mean_folded_auc(
            np.take_along_axis(x.T, order, axis=1), data.y[order], sizes, data.n_classes
        )

    areas = data.by_column(of_block)
    return np.where(areas > 0, areas, np.nan)
