"""Polars, Arrow and Dask frames in, and the same kind out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fsteps.core.baking import Plan
from fsteps.core.fitted import Fitted
from fsteps.core.pandas_versions import detached
from fsteps.runtime.errors import FstepsError, require_extra


def _is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "columns")


def _narwhals(data: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise FstepsError("This frame is lazy. Call its collect() first.")
    if not isinstance(frame, nw.DataFrame):
        raise FstepsError(
            f"The data must be a pandas, Polars or Arrow frame, not {type(data).__name__}. "
            "Wrap an array in pd.DataFrame, and take one row as data.iloc[[0]]."
        )
    require_extra("polars", "pyarrow")
    return frame


@dataclass(frozen=True, eq=False)
class Source:
    """A frame as pandas, safe from later edits, and as it came if it was of another kind."""

    frame: pd.DataFrame
    native: Any = None

    @classmethod
    def of(cls, data: Any) -> "Source":
        if isinstance(data, pd.DataFrame):
            return cls(detached(data))
        if _is_dask(data):
            raise FstepsError(
                "Training needs its rows in memory, and will not collect a Dask frame by itself. Pass a "
                "sample, data.sample(frac=0.01).compute(), or all of it, data.compute(). "
                "bake does take a Dask frame."
            )
        import narwhals as nw

        frame = _narwhals(data).clone()
        # Unlike an Enum, a Polars Categorical declares no levels: it is text.
        is_polars = frame.implementation.is_polars()
        plain = (
            frame.with_columns(nw.selectors.categorical().cast(nw.String)) if is_polars else frame
        )
        return cls(plain.to_pandas().reset_index(drop=True), frame.to_native())

    def restore(self, result: pd.DataFrame, steps: Iterable[Fitted]) -> Any:
        """`result` as the source's kind of frame. Columns that `steps` did not write are the source's own."""
        if self.native is None:
            return result
        import narwhals as nw
        import pyarrow as pa

        original = nw.from_native(self.native)
        written = {name for step in steps for name in step.writes}
        if not result.index.equals(self.frame.index):
            original = original[result.index.to_numpy()]
        backend = original.implementation

        def converted(name: str) -> Any:
            column, as_enum = result[name], backend.is_polars() and result[name].dtype == "category"
            if as_enum:  # An enum's levels are text.
                column = column.cat.rename_categories(str)
            series = nw.from_arrow(pa.table({name: pa.array(column)}), backend=backend)[name]
            return (
                series.cast(nw.String).cast(nw.Enum(column.cat.categories.tolist()))
                if as_enum
                else series
            )

        new = [converted(name) for name in result if name in written]
        return original.with_columns(*new).select(list(result)).to_native()


def labels_of(data: Any) -> Any:
    return (
        data.columns
        if isinstance(data, pd.DataFrame) or _is_dask(data)
        else set(_narwhals(data).columns)
    )


def bake(plan: Plan, data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return plan.run(data)
    plan.check(labels_of(data))
    if _is_dask(data):
        from dask.dataframe.dispatch import make_meta

        needed = data[plan.inputs]  # Dask passes this choice down to the Parquet reader.
        # Without meta, Dask would try the recipe on invented values.
        return needed.map_partitions(plan.run, meta=plan.run(make_meta(needed)))
    source = Source.of(_narwhals(data).select(plan.inputs).to_native())
    return source.restore(plan.run(source.frame), plan.steps)
