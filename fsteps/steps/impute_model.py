"""Filling missing values from the other columns."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import NamedTuple, Self, cast

import numpy as np

from fsteps.core.arguments import ColumnChoice, Count
from fsteps.core.columns import Column, Levels, Name, Nominal, is_missing
from fsteps.core.fitted import Fitted, TidyColumns
from fsteps.core.selectors import all_predictors, resolve
from fsteps.core.step import Context, Step
from fsteps.core.table import Table
from fsteps.numerics.moments import extremes, mean_and_sd, row_products, varies
from fsteps.numerics.order import fences, first_largest
from fsteps.numerics.ridge import Regressions
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Bools, Floats, check_size, spans
from fsteps.runtime.errors import FstepsError, blame, listing, warn
from fsteps.runtime.workers import Workers
from fsteps.steps.bases.parts import Learned

# A range this many times as wide as the fences is the work of a few wild values.
_WILD = 5


class _Incomplete(NamedTuple):
    """The rows in which one target is missing."""

    helpers: Floats
    used: Bools
    target_is_nominal: bool
    workers: Workers


class _ModelImputer(Step, case_weights="used"):
    """Predicts each target from the helpers, in which nominal columns are codes."""

    impute_with: ColumnChoice = all_predictors()

    def summarize(self, helpers: Floats, n_levels: Array, sampling: Sampling) -> Learned:
        """What all targets share."""
        raise NotImplementedError

    def fit(
        self, target: Floats, helpers: Floats, used: Bools, shared: Learned, sampling: Sampling
    ) -> Learned:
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
        n_levels = np.array([len(levels.get(name, ())) for name in helpers])
        shared = self.summarize(x, n_levels, table.sampling)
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
                own = shared | {"n_classes": len(levels.get(name, ()))}
                models[name] = self.fit(target, x, used, own, table.sampling)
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

    Rows are compared by Gower distance. In a column that a training row lacks, it is as far away as
    the average row. Rows that tie for the last places share them. The prepped recipe keeps the
    training values of these columns, and so does a file saved from it.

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

    def summarize(self, helpers: Floats, n_levels: Array, sampling: Sampling) -> Learned:
        low, high = extremes(helpers)
        inner = fences(np.sort(helpers, axis=0), reach=3)
        is_wild = (high - low > _WILD * np.ptp(inner, axis=0)) & varies(*inner)
        low, high = np.where(is_wild, inner, [low, high])
        scale = np.where(n_levels > 0, 1, np.where(varies(low, high), high - low, np.inf))
        donors = np.ascontiguousarray(((helpers - low) / scale).T)
        known = ~np.isnan(donors)
        return {
            "low": low,
            "scale": scale,
            "donors": np.nan_to_num(donors),
            "known": known,
            "nominal": n_levels > 0,
            "weights": sampling.weights,
            "impartial": True,
        }

    def fit(
        self, target: Floats, helpers: Floats, used: Bools, shared: Learned, sampling: Sampling
    ) -> Learned:
        return {"values": target}

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        from fsteps.numerics.gower import consult_donors

        helpers, used, nominal, workers = rows
        eligible, values = ~np.isnan(model["values"]), np.nan_to_num(model["values"])
        weights = np.ones(len(values)) if shared["weights"] is None else shared["weights"]
        donors = (
            shared["donors"],
            shared["known"],
            shared["nominal"],
            weights,
            shared["impartial"],
        )
        target = values, eligible, int(values.max()) + 1 if nominal else 0
        neighbors = min(self.neighbors, int(eligible.sum()))
        # A row with nothing to compare by is equally near to all.
        if nominal:
            overall = float(first_largest(np.bincount(values.astype(int), weights * eligible)))
        else:
            overall = float(np.average(values, weights=weights * eligible))

        def search(span: slice) -> Floats:
            queries = np.ascontiguousarray((helpers[span] - shared["low"]) / shared["scale"])
            asked, guesses = ~np.isnan(queries) & used, np.full(len(queries), overall)
            consult_donors(np.nan_to_num(queries), asked, *donors, *target, neighbors, guesses)
            return guesses

        blocks = spans(len(helpers), 2**24 // shared["donors"].size)
        return np.concatenate(list(workers.map(search, blocks)))

    def report(self, fitted: FittedImputer) -> TidyColumns:
        predictors = [tuple(fitted.helpers)] * len(fitted.columns)
        return {"terms": fitted.columns, "predictors": predictors, "neighbors": self.neighbors}


class ImputeLinear(_ModelImputer, name="impute_linear", title="Linear regression imputation"):
    """Fill missing values from a linear regression on other columns.

    A row in which one of those is missing too stays missing, with a warning. With under two complete
    training rows for each slope, the slopes are shrunk as in ridge regression.

    Args:
        impute_with: The columns to regress on.

    Examples:
        >>> data = pd.DataFrame({"x": [10, 20, None, 40], "z": [1, 2, 3, 4]})
        >>> recipe(data=data).step_impute_linear("x").prep().bake().x.round(6).tolist()
        [10.0, 20.0, 30.0, 40.0]
    """

    accepts = ("numeric",)

    def prep(self, table: Table, columns: list[Name], context: Context) -> Fitted:
        n_helpers = len(resolve(self.impute_with, context.schema))
        check_size(len(columns), n_helpers, "Impute fewer columns, or narrow impute_with.")
        fitted = cast(FittedImputer, super().prep(table, columns, context))
        del fitted.shared["latest"]  # It holds training rows.
        return fitted

    def summarize(self, helpers: Floats, n_levels: Array, sampling: Sampling) -> Learned:
        mean, sd = mean_and_sd(helpers, sampling.weights)
        latest = {"complete": ~np.isnan(helpers).any(axis=1), "rows": None}
        return {
            "mean": mean,
            "sd": np.where(sd > 0, sd, np.inf),
            "n_levels": n_levels,
            "latest": latest,
        }

    def _design(self, helpers: Floats, used: Bools, shared: Learned) -> Floats:
        n_levels = shared["n_levels"]
        check_size(len(helpers), int(np.maximum(n_levels[used], 1).sum()), "Narrow impute_with.")
        numeric = used & (n_levels == 0)
        blocks = [(helpers[:, numeric] - shared["mean"][numeric]) / shared["sd"][numeric]]
        for j in np.flatnonzero(used & ~numeric):
            codes = helpers[:, [j]]
            blocks.append(np.where(codes < n_levels[j], codes == np.arange(n_levels[j]), np.nan))
        return np.hstack(blocks)

    def fit(
        self, target: Floats, helpers: Floats, used: Bools, shared: Learned, sampling: Sampling
    ) -> Learned:
        latest = shared["latest"]
        rows = latest["complete"] & ~np.isnan(target)
        if not rows.any():
            raise FstepsError("no row has it and all of impute_with. Narrow impute_with.")
        # Targets with the same complete rows, as are all among the helpers, share one decomposition.
        if not np.array_equal(rows, latest["rows"]):
            design = self._design(helpers[rows], np.ones_like(used), shared)
            weights = sampling.rows(np.flatnonzero(rows)).weights
            latest.update(rows=rows, regressions=Regressions(design, weights))
        if used.all():
            intercept, slopes = latest["regressions"].of_further(target[rows])
        else:
            j = int(used.argmin())
            intercept, slopes = latest["regressions"].of_column((shared["n_levels"][:j] == 0).sum())
            sd = np.nan_to_num(shared["sd"][j], posinf=0)
            intercept, slopes = shared["mean"][j] + sd * intercept, sd * slopes
        return {"intercept": intercept, "slopes": slopes, "rows": int(rows.sum())}

    def predict(self, rows: _Incomplete, shared: Learned, model: Learned) -> Floats:
        fitted = row_products(self._design(rows.helpers, rows.used, shared), model["slopes"][None])[
            0
        ]
        return np.asarray(model["intercept"] + fitted)

    def report(self, fitted: FittedImputer) -> TidyColumns:
        predictors = [tuple(fitted.helpers)] * len(fitted.columns)
        rows = [fitted.models[name]["rows"] for name in fitted.columns]
        return {"terms": fitted.columns, "predictors": predictors, "rows": rows}
