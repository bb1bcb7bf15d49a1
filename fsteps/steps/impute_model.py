"""Filling missing values from the other columns."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from fsteps.core.arguments import ColumnChoice, Count
from fsteps.core.columns import Column, Levels, Name, Nominal, is_missing
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.selectors import all_predictors, resolve
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.moments import extremes, mean_and_sd, nonzero, row_products
from fsteps.runtime.arrays import Array, Bools, Floats, check_size, spans
from fsteps.runtime.errors import FstepsError, blame, listing, warn
from fsteps.runtime.workers import Workers
from fsteps.steps.bases.parts import Learned


class _Incomplete(NamedTuple):
    """The rows in which one target is missing."""

    helpers: Floats
    used: Bools
    target_is_nominal: bool
    workers: Workers


class _ModelImputer(Step):
    """Predicts each target from the helpers, in which nominal columns are codes."""

    impute_with: ColumnChoice = all_predictors()

    def summarize(self, helpers: Floats, n_levels: Array) -> Learned:
        """What all targets share."""
        raise NotImplementedError

    def fit(self, target: Floats, helpers: Floats, used: Bools, shared: Learned) -> Learned:
        raise NotImplementedError

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        raise NotImplementedError

    def report(self, fitted: "FittedImputer") -> TidyColumns:
        raise NotImplementedError

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        helpers = resolve(self.impute_with, context.schema)
        if unusable := [
            name for name in helpers if table.kinds[name] not in ("numeric", "nominal")
        ]:
            raise FstepsError(
                f"impute_with takes numeric or nominal columns, not {listing(unusable)}. "
                "Leave them out, as in impute_with=all_predictors() - all_datetime()."
            )
        levels = {name: table.nominal(name).levels for name in table.split([*helpers, *columns])[1]}
        x = table.coded(helpers, levels)
        shared = self.summarize(x, np.array([len(levels.get(name, ())) for name in helpers]))
        models = {}
        for name in columns:
            target, used = table.coded([name], levels)[:, 0], _others(helpers, name)
            with blame(f"column {name!r}"):
                if np.isnan(target).all():
                    raise FstepsError(
                        "it has no values to learn from. Remove it first, with step_zv."
                    )
                if not used.any():
                    raise FstepsError("impute_with names no other column to predict it from.")
                models[name] = self.fit(target, x, used, shared)
        return FittedImputer(
            step=self, columns=columns, helpers=helpers, levels=levels, shared=shared, models=models
        )


def _others(helpers: list[Name], target: Name) -> Bools:
    used = np.ones(len(helpers), dtype=bool)
    if target in helpers:
        used[helpers.index(target)] = False
    return used


class FittedImputer(Fitted):
    step: _ModelImputer
    helpers: list[Name]
    levels: dict[Name, Levels]
    shared: Learned
    models: dict[Name, Learned]

    @property
    def reads(self) -> Sequence[Name]:
        return [*self.columns, *self.helpers]

    @property
    def writes(self) -> Sequence[Name]:
        return self.columns

    def descendants(self, sources: Set[Name]) -> Iterable[Name]:
        return (
            filter(sources.__contains__, self.columns)
            if sources.isdisjoint(self.helpers)
            else self.columns
        )

    def narrowed(self, wanted: Set[Name]) -> Self:
        return replace(self, columns=[name for name in self.columns if name in wanted])

    def bake(self, table: Table) -> Table:
        x = table.coded(self.helpers, self.levels)
        return table.with_columns({name: self._filled(table, name, x) for name in self.columns})

    def _filled(self, table: Table, name: Name, helpers: Floats) -> Column:
        nominal = name in self.levels
        column: Column = table.nominal(name, self.levels[name]) if nominal else table.read(name)
        gaps = is_missing(column)
        if not gaps.any():
            return column
        used = _others(self.helpers, name)
        guesses = self.step.predict(
            _Incomplete(helpers[gaps], used, nominal, table.workers), self.shared, self.models[name]
        )
        if np.isnan(guesses).any():
            warn(
                f"Step {self.id!r} left values of {name!r} missing, because impute_with has missing "
                "values or unseen levels in those rows. Impute those first, or use step_impute_knn."
            )
        values = column.codes.copy() if nominal else column
        values[gaps] = guesses
        return Nominal(values, column.levels, column.unseen) if nominal else values

    def invert(self, name: Name, values: Array) -> Array:
        return values

    def tidy(self) -> TidyColumns:
        return dict(self.step.report(self))


class ImputeKnn(_ModelImputer, name="impute_knn", title="K-nearest neighbor imputation"):
    """Fill missing values with the mean, or commonest level, of the most similar training rows.

    Rows are compared by Gower distance over the columns that both have. The prepped recipe keeps
    the training values of these columns, and so does a file saved from it.

    Args:
        impute_with: The columns to compare rows by.
        neighbors: How many rows to consult.

    Examples:
        >>> data = pd.DataFrame({"x": [10, 20, None, 90], "z": [1, 2, 3, 9]})
        >>> recipe(data=data).step_impute_knn("x", neighbors=2).prep().bake().x.tolist()
        [10.0, 20.0, 15.0, 90.0]
    """

    accepts = ("numeric", "nominal")
    neighbors: Count = 5

    def line(self, names: Sequence[Name]) -> str:
        return f"{super().line(names)} (keeps training rows)"

    def summarize(self, helpers: Floats, n_levels: Array) -> Learned:
        low, high = extremes(helpers)
        scale = np.where(n_levels > 0, 1, nonzero(high - low))
        donors = np.ascontiguousarray(((helpers - low) / scale).T)
        known = ~np.isnan(donors)
        return {
            "low": low,
            "scale": scale,
            "donors": np.nan_to_num(donors),
            "known": known,
            "nominal": n_levels > 0,
        }

    def fit(self, target: Floats, helpers: Floats, used: Bools, shared: Learned) -> Learned:
        return {"values": target}

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        from fsteps.numerics.gower import nearest_donors

        helpers, used, nominal, workers = rows
        values = model["values"]
        eligible = ~np.isnan(values)
        neighbors = min(self.neighbors, len(values))

        def search(span: slice) -> Array:
            queries = np.ascontiguousarray(((helpers[span] - shared["low"]) / shared["scale"]).T)
            asked = ~np.isnan(queries) & used[:, None]
            donors = shared["donors"], shared["known"], shared["nominal"]
            return nearest_donors(np.nan_to_num(queries), asked, *donors, eligible, neighbors)

        blocks = spans(len(helpers), 2**24 // shared["donors"].size)
        found = np.concatenate(list(workers.map(search, blocks)))
        guesses = _consensus(np.where(found < 0, np.nan, values[found]), nominal)
        # A row with nothing to compare by is equally near to all.
        if (alone := np.isnan(guesses)).any():
            guesses[alone] = _consensus(values[None], nominal)[0]
        return guesses

    def report(self, fitted: FittedImputer) -> TidyColumns:
        predictors = [tuple(fitted.helpers)] * len(fitted.columns)
        return {"terms": fitted.columns, "predictors": predictors, "neighbors": self.neighbors}


def _consensus(values: Floats, nominal: bool) -> Floats:
    """Each row's mean, or its commonest code."""
    if not nominal:
        count = (~np.isnan(values)).sum(axis=1)
        return np.asarray(np.nansum(values, axis=1) / np.where(count, count, np.nan))
    from scipy.stats import mode

    padded = np.where(np.isnan(values).all(axis=1, keepdims=True), -1, values)
    commonest = mode(padded, axis=1, nan_policy="omit").mode
    return np.where(commonest < 0, np.nan, commonest)


class ImputeLinear(_ModelImputer, name="impute_linear", title="Linear regression imputation"):
    """Fill missing values from a linear regression on other columns.

    A row in which one of those is missing too stays missing, with a warning.

    Args:
        impute_with: The columns to regress on.

    Examples:
        >>> data = pd.DataFrame({"x": [10, 20, None, 40], "z": [1, 2, 3, 4]})
        >>> recipe(data=data).step_impute_linear("x").prep().bake().x.round(6).tolist()
        [10.0, 20.0, 30.0, 40.0]
    """

    accepts = ("numeric",)

    def summarize(self, helpers: Floats, n_levels: Array) -> Learned:
        mean, sd = mean_and_sd(helpers)
        return {"mean": mean, "sd": nonzero(sd), "n_levels": n_levels}

    def _design(self, helpers: Floats, used: Bools, shared: Learned) -> Floats:
        n_levels = shared["n_levels"]
        check_size(len(helpers), int(np.maximum(n_levels[used], 1).sum()), "Narrow impute_with.")
        numeric = used & (n_levels == 0)
        blocks = [(helpers[:, numeric] - shared["mean"][numeric]) / shared["sd"][numeric]]
        for j in np.flatnonzero(used & ~numeric):
            codes = helpers[:, [j]]
            blocks.append(np.where(codes < n_levels[j], codes == np.arange(n_levels[j]), np.nan))
        return np.hstack(blocks)

    def fit(self, target: Floats, helpers: Floats, used: Bools, shared: Learned) -> Learned:
        design = self._design(helpers, used, shared)
        complete = ~np.isnan(target) & ~np.isnan(design).any(axis=1)
        if not complete.any():
            raise FstepsError("no row has it and all of impute_with. Narrow impute_with.")
        design, target = design[complete], target[complete]
        slopes = np.linalg.lstsq(design - design.mean(axis=0), target - target.mean(), rcond=1e-10)[
            0
        ]
        return {
            "intercept": target.mean() - design.mean(axis=0) @ slopes,
            "slopes": slopes,
            "rows": len(target),
        }

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        fitted = row_products(self._design(rows.helpers, rows.used, shared), model["slopes"][None])[
            0
        ]
        return np.asarray(model["intercept"] + fitted)

    def report(self, fitted: FittedImputer) -> TidyColumns:
        predictors = [tuple(fitted.helpers)] * len(fitted.columns)
        rows = [fitted.models[name]["rows"] for name in fitted.columns]
        return {"terms": fitted.columns, "predictors": predictors, "rows": rows}
