"""Steps that replace numeric columns, each on its own, computed for whole blocks at once."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain, compress, count
from typing import ClassVar, Self

import numpy as np

from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Deferred, Dense
from fsteps.numerics.sparse import Pack, Sparse, has_sparse, in_packs, over_packs
from fsteps.runtime.arrays import Array, Floats, Ints
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.steps.bases.learning import LearnsByColumn

Statistics = dict[str, Floats]
"""Named arrays whose last axis has an entry for each column."""
# From so many training cells, compact columns stay as they are, and are transformed when read.
_DEFERRED_CELLS = 2**24


class NumericStep(LearnsByColumn):
    """Override `learn` and `transform`, and `untransform` if the step can be undone.

    `learn(x)`, or `learn(x, weights)`, returns the `Statistics` of a block of training columns, in
    which missing values are NaN.
    """

    accepts = ("numeric",)
    # Why some values have no result. Setting it makes them an error at prep, and missing at bake.
    undefined: ClassVar[str | None] = None
    needs_values: ClassVar[bool] = False
    makes: ClassVar[Kind] = "numeric"

    def transform(self, x: Floats, learned: Statistics) -> Floats:
        """The new values of a block, which may be changed in place."""
        raise NotImplementedError

    def untransform(self, x: Floats, learned: Statistics) -> Floats:
        raise FstepsError(
            "it cannot be undone. Leave the outcome out of it, or convert predictions yourself."
        )

    def stored(self, results: Floats, learned: Statistics) -> Block:
        """All that `transform` gave, as a block of the table."""
        return Dense(results.T)

    def report(self, columns: list[Name], learned: Statistics) -> TidyColumns:
        if len(learned) < 2:
            return {"terms": columns, **dict(zip(["value"], learned.values(), strict=False))}
        return {
            "terms": columns * len(learned),
            "statistic": np.repeat(list(learned), len(columns)),
            "value": np.concatenate(list(learned.values())),
        }

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        def learn(span: slice, x: Floats) -> Statistics:
            if self.needs_values and (empty := np.flatnonzero(np.isnan(x).all(axis=0))).size:
                raise FstepsError(
                    f"{listing(columns[span][j] for j in empty)} has no values to learn from. "
                    "Remove such columns first, with step_zv or step_filter_missing."
                )
            return self.learned_from(x, table)

        pieces = table.each_block(columns, learn)
        learned = {
            key: np.concatenate([piece[key] for piece in pieces], axis=-1)
            for key in (pieces[0] if pieces else ())
        }
        return FittedNumeric(step=self, columns=columns, learned=learned)


class FittedNumeric(Fitted):
    step: NumericStep
    learned: Statistics

    @property
    def reads(self) -> Sequence[Name]:
        return self.columns

    @property
    def writes(self) -> Sequence[Name]:
        return self.columns

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return filter(sources.__contains__, self.columns)

    def _learned_for(self, which: slice | Ints | list[int]) -> Statistics:
        return {key: values[..., which] for key, values in self.learned.items()}

    def narrowed(self, wanted: Set[Name]) -> Self:
        kept = list(compress(count(), map(wanted.__contains__, self.columns)))
        return replace(
            self, columns=[self.columns[j] for j in kept], learned=self._learned_for(kept)
        )

    def _change(self, which: slice | Ints, x: Floats) -> list[Name]:
        """Transform some of the columns in place, and name those with values that have no result."""
        known = ~np.isnan(x) if self.step.undefined else None
        with np.errstate(all="ignore"):
            if (result := self.step.transform(x, self._learned_for(which))) is not x:
                x[...] = result
        if known is None:
            return []
        undefined = known & ~np.isfinite(x)
        x[undefined] = np.nan
        numbers = range(len(self.columns))[which] if isinstance(which, slice) else which
        return [self.columns[j] for j in compress(numbers, np.ravel(undefined.any(axis=0)))]

    def bake(self, table: Table) -> Table:
        if not self.columns:
            return table
        undefined: list[Name] = []
        rest = self
        if self.step.makes == "numeric" and (has_sparse(table.store) or self._is_large(table)):
            table, left = self._bake_compactly(table, undefined)
            rest = self.narrowed({self.columns[j] for j in left})
        if rest.columns:
            results = table.store.room_for(table.positions(rest.columns))
            undefined += chain.from_iterable(table.each_block(rest.columns, rest._change, results))
            block = self.step.stored(results, rest.learned)
            table = table.with_block(rest.columns, block, self.step.makes)
        if undefined:
            in_order = list(filter(set(undefined).__contains__, self.columns))
            table.report_undefined(in_order, self.step.undefined or "")
        return table

    def _is_large(self, table: Table) -> bool:
        return table.training and len(table) * len(self.columns) >= _DEFERRED_CELLS

    def _bake_compactly(self, table: Table, undefined: list[Name]) -> tuple[Table, Ints]:
        """The table with the columns that need not become dense floats done, and which are left."""
        positions = table.positions(self.columns)
        source, zeros = table.store.columns(positions), np.zeros((1, len(self.columns)))
        if has_sparse(source):
            self._change(slice(None), zeros)
        packs, left = in_packs(source, zeros[0] == 0)

        def transformed(pack: Pack) -> Sparse:
            x = table.checked(pack.floats(), positions[pack.places])
            undefined.extend(self._change(pack.places, x))
            return pack.holding(x)

        if packs:
            done = np.concatenate([pack.places for pack in packs])
            block = Sparse.joined(over_packs(table.workers, transformed, packs))
            table = table.with_block([self.columns[j] for j in done], block, "numeric")
        if self._is_large(table) and (later := left[source.compact(left)]).size:
            names = [self.columns[j] for j in later]
            if self.step.undefined or has_sparse(source):  # Bad values are refused now.
                found = table.each_block(names, lambda span, x: self._change(later[span], x))
                undefined += chain.from_iterable(found)
            deferred = Deferred(source.columns(later), self._change, later)
            table, left = table.with_block(names, deferred, "numeric"), np.setdiff1d(left, later)
        return table, left

    def invert(self, name: Name, values: Array) -> Array:
        learned, values = self.narrowed({name}).learned, values.astype(float)
        with np.errstate(all="ignore"):
            result = np.ravel(self.step.untransform(values[:, None].copy(), learned))
        if (beyond := np.isinf(result) & np.isfinite(values)).any():
            low, high = (learned.get(end, np.nan) for end in ("min", "max"))
            result[beyond] = np.where(result[beyond] > 0, high, low)
            warn(
                f"Some values for {name!r} are beyond all that step {self.id!r} can give. They become "
                + ("the training minimum or maximum." if "max" in learned else "missing.")
            )
        return result

    def tidy(self) -> TidyColumns:
        if not self.columns:
            return {"terms": [], "value": []}
        return dict(self.step.report(self.columns, self.learned))
