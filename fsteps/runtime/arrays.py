"""Array types, and the sizes in which arrays are cut up."""

from typing import Any

from numpy.typing import NDArray

from fsteps.runtime.errors import FstepsError

# These say what an array holds. NumPy's stubs cannot follow dtypes through most operations.
Array = NDArray[Any]
Floats = Array
Ints = Array
Bools = Array
Weights = Floats | None
"""A case weight for each row, or None if they are all equal."""

CACHED_CELLS = 2**17
MAX_CELLS = 2**30


def spans(total: int, size: int) -> list[slice]:
    """Cut range(total) into slices of about `size`, all nearly equal."""
    return _cut(total, -(-total // max(size, 1)))


def _cut(total: int, count: int) -> list[slice]:
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


def column_spans(n_rows: int, n_columns: int) -> list[slice]:
    """Slices of columns that each fit the processor's cache. Several come in pairs, to share out evenly."""
    count = -(-n_columns // max(CACHED_CELLS // max(n_rows, 1), 1))
    return _cut(n_columns, min(count + count % 2 * (count > 1), n_columns))


def check_size(n_rows: int, n_columns: int, advice: str, cell_bytes: int = 8) -> None:
    if n_rows * n_columns * cell_bytes > MAX_CELLS * 8:
        raise FstepsError(
            f"the result would have {n_rows:,} rows and {n_columns:,} columns, or "
            f"{n_rows * n_columns * cell_bytes / 2**30:,.1f} GB; the limit is {MAX_CELLS * 8 // 2**30} GB. {advice}"
        )


def read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view
