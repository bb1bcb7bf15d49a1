"""Removing columns without looking at the outcome."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress

import numpy as np

from fsteps.core.arguments import NonNegative, Share
from fsteps.core.columns import Name, in_name_order
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.correlation import CorrelationMethod, Correlations
from fsteps.numerics.dependence import dependent_columns
from fsteps.numerics.moments import extremes, varies
from fsteps.numerics.redundancy import redundant_columns
from fsteps.runtime.arrays import Bools, Floats, Weights, column_spans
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


def _by_role(columns: list[Name], schema: Schema) -> Iterator[list[Name]]:
    """A column can only stand for one in its own role: an id never reaches the model."""
    roles = schema.roles.of_each(columns)
    return (list(compress(columns, roles == role)) for role in dict.fromkeys(roles))


class _Filter(RemovalStep):
    """Judges columns by their values. It passes over outcomes, groups and case weights."""

    learns_from_copies = False

    def choose(self, schema: Schema) -> list[Name]:
        columns = super().choose(schema)
        spared = {name for role in (OUTCOME, *schema.reserved) for name in schema.with_role(role)}
        return [name for name in columns if name not in spared]

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        return columns


class Remove(
    RemovalStep, name="rm", title="Variable filter", case_weights="needless", sees="names"
):
    """Remove these columns.

    Examples:
        >>> recipe(data=pd.DataFrame({"a": [1], "b": [2]})).step_rm("a").prep().bake().to_dict("list")
        {'b': [2]}
    """

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        return columns


class ZeroVariance(
    _Filter, name="zv", title="Zero variance filter", case_weights="needless", sees="each_column"
):
    """Remove columns with fewer than two distinct values, not counting missing ones or rounding errors.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 1], "b": [1, 2]})
        >>> recipe(data=data).step_zv("a", "b").prep().bake().columns.tolist()
        ['b']
    """

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        return _failing(table, columns, lambda x: ~varies(*extremes(x)))


class NearZeroVariance(
    _Filter, name="nzv", title="Near-zero variance filter", case_weights="used", sees="each_column"
):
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
        return _failing(table, columns, lambda x: self._barely_varies(x, table.weights))

    def _barely_varies(self, x: Floats, weights: Weights) -> Bools:
        ordered = np.sort(x.T, axis=1)
        masses = ~np.isnan(ordered) * (1.0 if weights is None else weights[np.argsort(x.T, axis=1)])
        begins = np.ones(ordered.shape, dtype=bool)
        begins[:, 1:] = varies(ordered[:, :-1], ordered[:, 1:])
        counts = np.zeros(ordered.shape)  # Each value's weight, where its run starts.
        counts[begins] = np.add.reduceat(masses.ravel(), np.flatnonzero(begins))
        distinct, first = np.count_nonzero(counts, axis=1), counts.max(axis=1)
        counts[np.arange(len(counts)), counts.argmax(axis=1)] = 0
        dominated = first > self.freq_cut * counts.max(axis=1) * (1 + 1e-12)
        return (distinct < 2) | (dominated & (100 * distinct <= self.unique_cut * len(x)))


class Correlated(_Filter, name="corr", title="Correlation filter", case_weights="used"):
    """Remove columns that are highly correlated with one that stays.

    Of two, the one that is much emptier goes, or else the one more correlated with all others. A
    correlation counts only if chance would not give it, in the rows that the two share.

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
        for names in _by_role(columns, context.schema):
            names = in_name_order(names)[::-1]  # Of equals, the earlier name goes.
            x, workers = table.numeric(names), table.workers
            correlations = Correlations(x, self.method, workers, table.weights)
            found = redundant_columns(correlations, self.threshold, table.sampling, workers)
            yield from (names[j] for j in found)


class LinearCombinations(
    _Filter, name="lincomb", title="Linear combination filter", case_weights="needless"
):
    """Remove each column that is a linear combination of earlier ones.

    A combination must hold in all rows that have its columns, and in more rows than it has terms. So
    a table with more columns than rows stays so. There, and among columns with many gaps, it finds
    copies, and looks for combinations of up to 10 of the 500 columns before each.

    Examples:
        >>> data = pd.DataFrame({"a": [1, 0, 2], "b": [0, 1, 5], "total": [1, 1, 7]})
        >>> recipe(data=data).step_lincomb("a", "b", "total").prep().bake().columns.tolist()
        ['a', 'b']
    """

    accepts = ("numeric",)

    def unwanted(self, table: Table, columns: list[Name], context: Context) -> Iterable[Name]:
        for names in _by_role(columns, context.schema):
            yield from compress(names, dependent_columns(table.numeric(names), table.sampling))


class FilterMissing(
    _Filter,
    name="filter_missing",
    title="Missing value filter",
    case_weights="used",
    sees="each_column",
):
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
        for span in column_spans(len(table), len(columns)):
            shares = np.average(table.missing(columns[span]), axis=0, weights=table.weights)
            yield from compress(columns[span], shares > self.threshold * (1 + 1e-12))
