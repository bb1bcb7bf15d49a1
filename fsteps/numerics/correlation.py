"""Correlations between columns, a block at a time: the p x p matrix is never built."""

import copy
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from fsteps.numerics.moments import centre, extremes, nonzero, varies
from fsteps.numerics.order import ranks
from fsteps.runtime.arrays import Floats, Ints, Weights, spans
from fsteps.runtime.workers import ONE_THREAD, Workers

CorrelationMethod = Literal["pearson", "spearman"]
_BLOCK_CELLS = 2**22


class Unread(NamedTuple):
    """Columns that can be read a few at a time, and so need not all be held twice."""

    shape: tuple[int, int]
    read: Callable[[slice], Floats]


class Correlations:
    """Absolute correlations over the rows that both columns have; 0 where there is none.

    For Spearman's, each column is ranked once, over all its observed rows.
    """

    def __init__(
        self,
        x: Floats | Unread,
        method: CorrelationMethod = "pearson",
        workers: Workers = ONE_THREAD,
        weights: Weights = None,
    ) -> None:
        self.unit = np.empty(x.shape[::-1])
        """A row per column: centred, times the root of the weights, and of length 1."""
        root = 1.0 if weights is None else np.sqrt(weights)[:, None]
        degrees = (
            x.shape[0] - 1 if weights is None else weights.sum() - weights @ weights / weights.sum()
        )

        def fill(span: slice) -> bool:
            values = x.read(span) if isinstance(x, Unread) else x[:, span]
            if method == "spearman":  # Ranks would make much of rounding errors.
                values = ranks(values, weights) * varies(*extremes(values))
            centred, _, sd = centre(values, weights)
            scale = root / (nonzero(sd) * np.sqrt(degrees or 1))
            return bool(np.isnan(np.multiply(centred, scale, out=self.unit[span].T).min(initial=0)))

        self.observed = None
        if sum(workers.over_columns(fill, *x.shape)):
            missing = np.isnan(self.unit)
            self.observed, self.unit[missing] = ~missing * np.transpose(root), 0

    def __len__(self) -> int:
        return len(self.unit)

    def of(self, columns: Ints) -> "Correlations":
        """The correlations among some of the columns."""
        subset = copy.copy(self)
        subset.unit = self.unit[columns]
        subset.observed = None if self.observed is None else self.observed[columns]
        return subset

    def mean(self) -> float:
        """The mean over all pairs."""
        pairs = len(self) * (len(self) - 1) / 2
        return (
            float(sum(band.sum() for _, band in self.upper_blocks()) / pairs) if pairs else np.nan
        )

    def between(self, rows: Ints | slice, columns: Ints | slice = slice(None)) -> Floats:
        a, b = self.unit[rows], self.unit[columns]
        r = a @ b.T
        if self.observed is not None:
            in_a, in_b = self.observed[rows], self.observed[columns]
            count = nonzero(in_a @ in_b.T)
            sum_a, sum_b = a @ in_b.T, in_a @ b.T
            spread_a, spread_b = (
                a**2 @ in_b.T - sum_a**2 / count,
                in_a @ (b**2).T - sum_b**2 / count,
            )
            varies = (spread_a > 1e-14) & (spread_b > 1e-14)
            r = (r - sum_a * sum_b / count) / np.sqrt(np.where(varies, spread_a * spread_b, np.inf))
        np.abs(r, out=r)
        return np.minimum(r, 1, out=r)

    def upper_blocks(self, workers: Workers = ONE_THREAD) -> Iterator[tuple[slice, Floats]]:
        """Bands of the matrix from the diagonal rightwards, with zeros on and below it."""
        bands = spans(len(self), _BLOCK_CELLS // max(len(self), 1))
        for span in workers.track(bands, len(bands)):
            band = self.between(span, slice(span.start, None))
            band[np.tril_indices(len(band))] = 0
            yield span, band
