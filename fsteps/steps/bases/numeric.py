"""Steps that replace numeric columns, each on its own, computed for whole blocks at once."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain, compress
from typing import ClassVar, Self

import numpy as np

from fsteps.core.columns import Kind, Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Block, Dense
from fsteps.runtime.arrays import Array, Floats
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.steps.bases.learning import LearnsByColumn

Statistics = dict[str, Floats]
"""Named arrays whose last axis has an entry for each column."""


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

    def _learned_for(self, which: slice | list[int]) -> Statistics:
        return {key: values[..., which] for key, values in self.learned.items()}

    def narrowed(self, wanted: Set[Name]) -> Self:
        kept = [j for j, name in enumerate(self.columns) if name in wanted]
        return replace(
            self, columns=[self.columns[j] for j in kept], learned=self._learned_for(kept)
        )

    def bake(self, table: Table) -> Table:
        why = self.step.undefined

        def transform(span: slice, x: Floats) -> list[Name]:
            known = ~np.isnan(x) if why else None
            with np.errstate(all="ignore"):
                if (result := self.step.transform(x, self._learned_for(span))) is not x:
                    x[...] = result
            if known is None:
                return []
            undefined = known & ~np.isfinite(x)
            x[undefined] = np.nan
            return list(compress(self.columns[span], np.ravel(undefined.any(axis=0))))

        results = np.empty((len(table), len(self.columns)), order="F")
        undefined = table.each_block(self.columns, transform, results)
        table.report_undefined(list(chain.from_iterable(undefined)), why or "")
        if not self.columns:
            return table
        block = self.step.stored(results, self.learned)
        return table.with_block(self.columns, block, self.step.makes)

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
