"""Counts that mean something only beside the rest of their row."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from fsteps.core.arguments import NonNegative
from fsteps.core.columns import Column, Name
from fsteps.core.fitted import TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block
from fsteps.numerics.moments import nonzero
from fsteps.numerics.sparse import Sparse, has_sparse, sparse_of
from fsteps.runtime.arrays import Bools, Floats, column_spans
from fsteps.steps.bases.parts import FittedParts, Part, PartsStep


class _CompositionStep(PartsStep, case_weights="needless"):
    accepts = ("numeric",)
    makes = "numeric"
    replaces = True

    def undefined(self, x: Floats) -> tuple[Bools, str]:
        """The values that have no result, and why."""
        return x < 0, "counts cannot be negative. Put this step before any that centre them."

    def relative(self, x: Floats) -> Floats:
        raise NotImplementedError

    def plan(self, table: Table, columns: list[Name], context: Context) -> Iterable[Part]:
        return [Part(columns, columns)] if columns else []

    def compute(self, table: Table, part: Part) -> Iterable[Column]:
        x = table.numeric(part.reads)
        undefined, why = self.undefined(x)
        table.report_undefined(list(compress(part.reads, np.ravel(undefined.any(axis=0)))), why)
        x[undefined] = np.nan
        return self.relative(x).T

    def report(self, part: Part) -> TidyColumns:
        return {"terms": part.reads}


def _row_sums(x: Floats) -> Floats:
    # Over contiguous rows, so that a row's rounding does not depend on its batch.
    return np.asarray(np.nansum(np.ascontiguousarray(x), axis=1, keepdims=True))


class Cpm(_CompositionStep, name="cpm", title="Counts per million"):
    """Scale each row of these columns to a total of a million. Missing values add nothing to it.

    New data needs all of the columns, even those that a later step removes.

    Args:
        log: Whether to return log2(1 + counts per million).

    Examples:
        >>> data = pd.DataFrame({"a": [1, 0], "b": [3, 50]})
        >>> recipe(data=data).step_cpm("a", "b", log=False).prep().bake().to_dict("list")
        {'a': [250000.0, 0.0], 'b': [750000.0, 1000000.0]}
    """

    log: bool = True

    def relative(self, x: Floats) -> Floats:
        totals = np.zeros(len(x))
        for span in column_spans(len(x), x.shape[1]):
            running = np.column_stack([totals, np.nan_to_num(x[:, span])])
            totals = running.cumsum(axis=1)[:, -1]  # In order, as sparse columns are added up.
        return self._per_million(x, totals[:, None])

    def _per_million(self, x: Floats, totals: Floats) -> Floats:
        x /= nonzero(totals)
        x *= 1e6
        return np.log2(x + 1, out=x) if self.log else x

    def compute_all(self, table: Table, fitted: FittedParts) -> Block | None:
        source = table.store.columns(positions := table.positions(fitted.reads))
        if not has_sparse(source):
            return None
        counts, totals, values, negative = sparse_of(source), np.zeros(len(table)), [], []
        for j, (rows, stored) in enumerate(zip(counts.rows, counts.values, strict=True)):
            x = table.checked(stored.astype(float)[:, None], positions[j : j + 1])[:, 0]
            undefined, why = self.undefined(x)
            if undefined.any():
                x[undefined] = np.nan
                negative.append(fitted.reads[j])
            totals[rows] += np.fmax(x, 0)
            values.append(x)
        table.report_undefined(negative, why)
        for rows, x in zip(counts.rows, values, strict=True):
            self._per_million(x, totals[rows])
        return Sparse(counts.rows, values, len(table))


class Clr(_CompositionStep, name="clr", title="Centred log ratio"):
    """Take the log of these columns, less its mean in each row. Missing values are passed over.

    New data needs all of the columns, even those that a later step removes.

    Args:
        offset: Added to every value first, so that 0 has a log. It suits counts; lower it for shares.

    Examples:
        >>> data = pd.DataFrame({"a": [1], "b": [100]})
        >>> recipe(data=data).step_clr("a", "b", offset=0).prep().bake().round(2).to_dict("list")
        {'a': [-2.3], 'b': [2.3]}
    """

    offset: NonNegative = 0.5

    def undefined(self, x: Floats) -> tuple[Bools, str]:
        if self.offset:
            return super().undefined(x)
        return x <= 0, "only values above 0 have a log. Give an offset for zeros."

    def relative(self, x: Floats) -> Floats:
        np.log(x + self.offset, out=x)
        x -= _row_sums(x) / nonzero((~np.isnan(x)).sum(axis=1, keepdims=True))
        return x
