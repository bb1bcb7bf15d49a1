"""Removing columns without looking at the outcome."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress

import numpy as np

from fsteps.core.arguments import NonNegative, Share
from fsteps.core.columns import Name, is_missing
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.correlation import CorrelationMethod, Correlations
from fsteps.numerics.moments import extremes
from fsteps.numerics.order import run_starts
from fsteps.runtime.arrays import Bools, Floats, spans
from fsteps.runtime.errors import FstepsError
from fsteps.steps.bases.removal import RemovalStep


def _failing(table: Table, columns: list[Name], test: Callable[[Floats], Bools]) -> Iterator[Name]:
    """The columns, of any kind, that a test of blocks of numbers marks. Others are given as their codes."""
    numeric, others = table.split(columns)
    yield from compress(
        numeric, chain.from_iterable(table.each_block(numeric, lambda _, x: test(x).tolist()))
    )
    for name in others:
        if table.kinds[name] == "other" and table.columns[name].dtype == object:
            raise FstepsError(
                f"column {name!r} holds objects that cannot be compared. Leave it out."
            )
        if test(table.coded([name], {name: table.nominal(name).levels}))[0]:
            yield name


class Remove(RemovalStep, name="rm", title="Variable filter"):
    """Remove these columns.

    Examples:
        >>> recipe(data=pd.DataFrame({"a": [1], "b": [2]})).step_rm("a").prep().bake().to_dict("list")
        {'b': [2]}
    """

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        return columns


class ZeroVariance(RemovalStep, name="zv", title="Zero variance filter"):
    """Remove columns with fewer than two distinct values, not counting missing ones.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 1], "b": [1, 2]})
        >>> recipe(data=data).step_zv("a", "b").prep().bake().columns.tolist()
        ['b']
    """

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        return _failing(table, columns, lambda x: ~np.less(*extremes(x)))


class NearZeroVariance(RemovalStep, name="nzv", title="Near-zero variance filter"):
    """Remove constant columns, and those with few distinct values of which one dominates.

    Args:
        freq_cut: How many times as frequent as the second value the first must be, to dominate.
        unique_cut: The most distinct values, as a percentage of the rows, that count as few.

    Examples:
        >>> data = pd.DataFrame({"a": [0] * 29 + [1], "b": range(30)})
        >>> recipe(data=data).step_nzv("a", "b").prep().bake().columns.tolist()
        ['b']
    """

    freq_cut: NonNegative = 19
    unique_cut: NonNegative = 10

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        return _failing(table, columns, self._barely_varies)

    def _barely_varies(self, x: Floats) -> Bools:
        ordered = np.sort(x.T, axis=1)
        starts = run_starts(ordered)
        counts = np.zeros(ordered.shape, dtype=int)  # Each value's count, where its run starts.
        counts.flat[starts] = np.diff(starts, append=ordered.size)
        counts[np.isnan(ordered)] = 0
        distinct, first = np.count_nonzero(counts, axis=1), counts.max(axis=1)
        counts[np.arange(len(counts)), counts.argmax(axis=1)] = 0
        dominated = first > self.freq_cut * counts.max(axis=1)
        return (distinct < 2) | (dominated & (100 * distinct <= self.unique_cut * len(x)))


class Correlated(RemovalStep, name="corr", title="Correlation filter"):
    """Of each pair of highly correlated columns, remove the one more correlated with all others.

    Args:
        threshold: The absolute correlation that a pair must exceed.
        method: The kind of correlation.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 2, 3, 5], "c": [1, 0, 0, 1]})
        >>> recipe(data=data).step_corr("a", "b", "c").prep().bake().columns.tolist()
        ['a', 'c']
    """

    accepts = ("numeric",)
    threshold: Share = 0.9
    method: CorrelationMethod = "pearson"

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        correlations = Correlations(table.numeric(columns), self.method, table.workers)
        total, suspect = np.zeros(len(columns)), np.zeros(len(columns), dtype=bool)
        for span, band in correlations.upper_blocks(table.workers):
            total[span] += band.sum(axis=1)
            total[span.start :] += band.sum(axis=0)
            suspect[span] |= band.max(axis=1) > self.threshold
            suspect[span.start :] |= band.max(axis=0) > self.threshold
        suspects = np.flatnonzero(suspect)
        # Of equally correlated columns, the earlier goes, as in R.
        suspects = suspects[np.lexsort((-suspects, total[suspects].round(10)))]
        for span in spans(len(suspects), 2**22 // max(len(suspects), 1)):
            close = correlations.between(suspects[span], suspects[: span.stop]) > self.threshold
            has_better_partner = np.tril(close, span.start - 1).any(axis=1)
            yield from (columns[j] for j in suspects[span][has_better_partner])


class LinearCombinations(RemovalStep, name="lincomb", title="Linear combination filter"):
    """Remove each column that is a linear combination of earlier ones, over the complete rows.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 0, 2], "b": [0, 1, 5], "total": [1, 1, 7]})
        >>> recipe(data=data).step_lincomb("a", "b", "total").prep().bake().columns.tolist()
        ['a', 'b']
    """

    accepts = ("numeric",)

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        x = table.numeric(columns)
        x = x[~np.isnan(x).any(axis=1)]
        if not len(x):
            raise FstepsError("no row is complete. Impute first, or add step_filter_missing.")
        # A QR factorisation's R has the same dependencies in fewer rows.
        x = np.asarray(np.linalg.qr(x, mode="r")) if len(x) > x.shape[1] > 0 else x
        basis, rank = np.empty((len(x), len(x))), 0
        for name, column in zip(columns, x.T, strict=True):
            rest = column.copy()
            for _ in range(2 if rank < len(x) else 0):  # The second pass removes rounding error.
                rest -= basis[:rank].T @ (basis[:rank] @ rest)
            size = np.linalg.norm(rest)
            if rank == len(x) or size <= 1e-7 * np.linalg.norm(column):
                yield name
            else:
                basis[rank], rank = rest / size, rank + 1


class FilterMissing(RemovalStep, name="filter_missing", title="Missing value filter"):
    """Remove columns with too many missing values.

    Args:
        threshold: The largest share of missing values that a column may have.

    Examples:
        >>> data = pd.DataFrame({"a": [1, None], "b": [1, 2]})
        >>> recipe(data=data).step_filter_missing("a", "b").prep().bake().columns.tolist()
        ['b']
    """

    threshold: Share = 0.1

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        for name in columns:
            if np.count_nonzero(is_missing(table.columns[name])) / len(table) > self.threshold:
                yield name
