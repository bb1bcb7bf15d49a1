"""Polars, Arrow and Dask frames in, and the same kind out; and rows as dicts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fsteps.core.baking import Plan
from fsteps.core.fitted import Fitted
from fsteps.core.pandas_versions import detached
from fsteps.core.records import Records
from fsteps.frames import annotated
from fsteps.runtime.errors import FstepsError, require_extra


def _is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(data, "columns")


def _narwhals(data: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise FstepsError("This frame is lazy. Call its collect() first.")
    if not isinstance(frame, nw.DataFrame):
        raise FstepsError(
            f"The data must be a pandas, Polars or Arrow frame, not {type(data).__name__}. "
            "Wrap an array in pd.DataFrame, or a sparse matrix in pd.DataFrame.sparse.from_spmatrix, "
            "and take one row as data.iloc[[0]]."
        )
    require_extra("polars", "pyarrow")
    return frame


def _as_pandas(frame: Any) -> pd.DataFrame:
    import narwhals as nw

    if frame.implementation.is_pyarrow():
        # Its notes from pandas would turn a column back into the index, and only an unnamed one is that.
        unnamed = [name for name in frame.columns if name.startswith("__index_level_")]
        frame = nw.from_native(frame.drop(unnamed).to_native().replace_schema_metadata())
    if frame.implementation.is_polars():
        # Unlike an Enum, a Polars Categorical declares no levels: it is text.
        frame = frame.with_columns(nw.selectors.categorical().cast(nw.String))
    # pandas has no 128-bit integers, and would hold others that have gaps as rounded floats.
    exact = {
        name: frame[name].to_list()
        for name, dtype in frame.schema.items()
        if dtype in (nw.Int128, nw.UInt128)
        or (dtype in (nw.Int64, nw.UInt64) and _would_be_rounded(frame[name]))
    }
    result = (
        frame.with_columns(**dict.fromkeys(exact, nw.lit(0))).to_pandas()
        if exact
        else frame.to_pandas()
    )
    for name, values in exact.items():
        result[name] = pd.Series(values, result.index, dtype=object)
    return result.reset_index(drop=True)


def _would_be_rounded(integers: Any) -> bool:
    has_both = 0 < integers.null_count() < len(integers)
    return bool(has_both and max(integers.max(), -integers.min()) > 2**53)


@dataclass(frozen=True, eq=False)
class Source:
    """A frame as pandas, safe from later edits, and as it came if it was of another kind.

    Of a Dask frame, which is `lazy`, `frame` has the columns and no rows.
    """

    frame: pd.DataFrame
    native: Any = None
    lazy: Any = None

    @classmethod
    def for_prep(cls, data: Any) -> "Source":
        """Like `of`, but a Dask frame will do."""
        if not _is_dask(data):
            return cls.of(data)
        from dask.dataframe.dispatch import make_meta

        return cls(make_meta(data), lazy=data.copy())

    @classmethod
    def of(cls, data: Any) -> "Source":
        if isinstance(data, pd.DataFrame):
            return cls(detached(data))
        if annotated.is_anndata(data):
            return cls(annotated.frame_of(data), annotated.Annotations.of(data))
        if _is_dask(data):
            raise FstepsError(
                "This needs its rows in memory, and will not collect a Dask frame by itself. Pass a "
                "sample, data.sample(frac=0.01).compute(), or all of it, data.compute(). "
                "prep and bake do take a Dask frame."
            )
        frame = _narwhals(data).clone()
        return cls(_as_pandas(frame), frame.to_native())

    def in_memory(self) -> pd.DataFrame:
        """`frame`, for work that cannot do with a Dask frame."""
        return (self if self.lazy is None else self.of(self.lazy)).frame

    def restore(self, result: pd.DataFrame, steps: Iterable[Fitted]) -> Any:
        """`result` as the source's kind of frame. Columns that `steps` did not write are the source's own."""
        if self.native is None:
            return result
        if isinstance(self.native, annotated.Annotations):
            return self.native.restore(result, steps)
        if any(isinstance(dtype, pd.SparseDtype) for dtype in result.dtypes):
            raise FstepsError("Polars and Arrow have no sparse columns. Leave out sparse=True.")
        import narwhals as nw
        import pyarrow as pa

        original = nw.from_native(self.native)
        untouched: dict[Any, Any] = {name: name for name in self.frame}  # By the present name.
        for step in steps:
            moved = {new: untouched[old] for old, new in step.renames.items() if old in untouched}
            for name in (*step.writes, *step.removes):
                untouched.pop(name, None)
            untouched.update(moved)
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

        new = [
            original[untouched[name]].alias(name) if name in untouched else converted(name)
            for name in result
            if untouched.get(name) != name
        ]
        return original.with_columns(*new).select(list(result)).to_native()


def _records(data: Any) -> Records | None:
    """A dict is one row, and a list of them is several."""
    if isinstance(data, Mapping):
        return [data]
    is_list = isinstance(data, list | tuple) and all(isinstance(row, Mapping) for row in data)
    return data if is_list else None


def labels_of(data: Any) -> Any:
    if isinstance(data, pd.DataFrame) or _is_dask(data):
        return data.columns
    if annotated.is_anndata(data):
        return annotated.labels_of(data)
    records = _records(data)
    return set(_narwhals(data).columns) if records is None else set().union(*records)


def bake(plan: Plan, data: Any) -> Any:
    if isinstance(data, pd.DataFrame):
        return plan.run(data)
    if (records := _records(data)) is not None:
        if records:
            plan.check(labels_of(records))
        return plan.run_on_records(records)
    plan.check(labels_of(data))
    if annotated.is_anndata(data):
        return annotated.bake(plan, data)
    if _is_dask(data):
        from dask.dataframe.dispatch import make_meta

        needed = data[plan.inputs]  # Dask passes this choice down to the Parquet reader.
        # Without meta, Dask would try the recipe on invented values.
        return needed.map_partitions(plan.run, meta=plan.run(make_meta(needed)))
    source = Source.of(_narwhals(data).select(plan.inputs).to_native())
    return source.restore(plan.run(source.frame), plan.steps)
