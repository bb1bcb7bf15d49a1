"""Correcting columns for batches and covariates."""

from collections.abc import Iterable, Sequence, Set

import numpy as np

from fsteps.core.arguments import ColumnChoice
from fsteps.core.columns import Levels, Name
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.roles import OUTCOME
from fsteps.core.schema import Schema
from fsteps.core.selectors import as_selector, resolve
from fsteps.core.step import Context
from fsteps.core.table import Table
from fsteps.numerics.blocks import Dense
from fsteps.numerics.moments import centre, nonzero, row_products
from fsteps.runtime.arrays import Floats, check_size
from fsteps.runtime.errors import FstepsError, listing, warn
from fsteps.steps.bases.numeric import FittedNumeric, NumericStep, Statistics

_MOST_TERMS = 2000
_ROUNDING = 1e-10


class Residualize(
    NumericStep, name="residualize", title="Residuals", case_weights="used", sees="table"
):
    """Subtract from each column its least-squares fit on others, such as a batch or age.

    The fit is learned in training, so new data needs the `on` columns, whatever their role. An unseen
    batch or a missing value there is left uncorrected, as if it were average, with a warning.

    Args:
        on: Numeric or nominal columns, which stay as they are: 2,000 numbers and levels at most.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 3, 11, 13], "site": ["a", "a", "b", "b"]})
        >>> recipe(data=data).step_residualize("x", on="site").prep().bake().x.round(6).tolist()
        [-1.0, 1.0, -1.0, 1.0]
    """

    on: ColumnChoice

    def choose(self, schema: Schema) -> list[Name]:
        return resolve(as_selector(self.columns) - self.on, schema)

    def learns_from(self, columns: list[Name], context: Context) -> list[Name]:
        return [*columns, *resolve(self.on, context.schema)]

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        on = self._covariates(table, context.schema) if columns else []
        levels = {name: table.nominal(name).observed().levels for name in table.split(on)[1]}
        if (width := len(_terms(on, levels))) > _MOST_TERMS:
            raise FstepsError(
                f"on has {width:,} numbers and levels, and the limit is {_MOST_TERMS:,}. "
                "Pool rare levels first, with step_other."
            )
        design, means, scales = centre(_design(table, on, levels), table.weights)
        design = np.column_stack([np.ones(len(table)), design / nonzero(scales)])
        weighted = design if table.weights is None else design * table.weights[:, None]
        products = weighted.T @ design
        inverse = _inverse(products)

        def learn(span: slice, x: Floats) -> Statistics:
            x, mean, sd = centre(x, table.weights)
            missing = np.isnan(x)
            moments = weighted.T @ np.where(missing, 0, x)
            fit = inverse @ moments
            for j in np.flatnonzero(missing.any(axis=0)):
                gaps = missing[:, j]
                fit[:, j] = _inverse(products - weighted[gaps].T @ design[gaps]) @ moments[:, j]
            slopes = fit[1:] / nonzero(scales)[:, None]
            return {"mean": mean + fit[0], "slopes": slopes, "sd": sd}

        pieces = table.each_block(columns, learn)
        learned = {
            key: np.concatenate([piece[key] for piece in pieces], axis=-1)
            for key in (pieces[0] if pieces else ())
        }
        return FittedResiduals(
            step=self, columns=columns, learned=learned, on=on, levels=levels, means=means
        )

    def _covariates(self, table: Table, schema: Schema) -> list[Name]:
        if not (on := resolve(self.on, schema)):
            raise FstepsError("on matches no column.")
        from_outcome = schema.derived_from(schema.with_role(OUTCOME))
        if wrong := [name for name in on if name in from_outcome]:
            raise FstepsError(
                f"on cannot have {listing(wrong)}: new data does not have the outcome, or anything "
                "that comes from it."
            )
        if wrong := [name for name in on if table.kinds[name] not in ("numeric", "nominal")]:
            raise FstepsError(f"on takes numeric or nominal columns, not {listing(wrong)}.")
        if wrong := [on[j] for j in np.flatnonzero(table.missing(on).any(axis=0))]:
            raise FstepsError(
                f"there are missing values in {listing(wrong)}. Fill them first, with "
                "step_impute_median or step_unknown."
            )
        return on


class FittedResiduals(FittedNumeric):
    on: list[Name]
    levels: dict[Name, Levels]
    means: Floats
    """Of the columns of the design."""

    @property
    def reads(self) -> Sequence[Name]:
        return [*self.columns, *self.on]

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return super().descendants(sources) if sources.isdisjoint(self.on) else self.columns

    def bake(self, table: Table) -> Table:
        if not self.columns:
            return table
        design = _design(table, self.on, self.levels) - self.means
        if (unknown := np.isnan(design)).any():
            self._warn_of_uncorrected(table)
            design[unknown] = 0
        design = np.ascontiguousarray(design)

        def correct(span: slice, x: Floats) -> None:
            learned = self._learned_for(span)
            x -= learned["mean"]
            x -= row_products(design, learned["slopes"].T).T
            # Later steps would take what rounding leaves of an explained column for a signal.
            x[np.abs(x) <= _ROUNDING * learned["sd"]] = 0

        results = table.store.room_for(table.positions(self.columns))
        table.each_block(self.columns, correct, results)
        return table.with_block(self.columns, Dense(results.T), "numeric")

    def _warn_of_uncorrected(self, table: Table) -> None:
        for name in self.on:
            causes = ["missing values"] if table.missing([name]).any() else []
            if name in self.levels:
                present = table.nominal(name).observed().levels.values
                if unseen := [v for v in present if self.levels[name].find(v) is None]:
                    causes.append(f"levels that were not seen in training, {listing(unseen)}")
            if causes:
                warn(
                    f"Column {name!r} has {' and '.join(causes)}. "
                    f"Step {self.id!r} leaves those rows uncorrected for it."
                )

    def tidy(self) -> TidyColumns:
        if not self.columns:
            return {"terms": [], "on": [], "value": []}
        terms = ["(mean)", *_terms(self.on, self.levels)]
        return {
            "terms": [name for name in self.columns for _ in terms],
            "on": terms * len(self.columns),
            "value": np.vstack([self.learned["mean"], self.learned["slopes"]]).T.ravel(),
        }


def _terms(on: list[Name], levels: dict[Name, Levels]) -> list[Name]:
    """The names of the design's columns."""
    numbers = [name for name in on if name not in levels]
    return [*numbers, *(f"{name}_{value}" for name in levels for value in levels[name].values)]


def _design(table: Table, on: list[Name], levels: dict[Name, Levels]) -> Floats:
    """The numeric columns, and then an indicator for every level. What is unknown is NaN."""
    check_size(len(table), len(_terms(on, levels)), "Correct for fewer levels.")
    columns = [table.numeric([name for name in on if name not in levels])]
    for name, own in levels.items():
        codes = table.nominal(name, own).codes[:, None]
        is_known = (codes >= 0) & (codes < len(own))
        columns.append(np.where(is_known, codes == np.arange(len(own)), np.nan))
    return np.hstack(columns)


def _inverse(products: Floats) -> Floats:
    return np.asarray(np.linalg.pinv(products, _ROUNDING, hermitian=True))
