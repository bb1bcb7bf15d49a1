"""Reading tables as people save them. Nothing is guessed: what does not fit the settings is an error."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fsteps.core.arguments import Count, checked
from fsteps.runtime.arrays import Array
from fsteps.runtime.errors import FstepsError, blame, listing, require_extra

MOST_BYTES = 500 * 2**20
MOST_CELLS = 50_000_000
MISSING_MARKS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*TEXT_SUFFIXES, *EXCEL_SUFFIXES, ".parquet")

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NUMBER = r"[+-]?(?:(?:[0-9]+{mark}?[0-9]*|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)"
# Digits with any marks, grouping, sign or unit that spreadsheets put around them.
_NUMBER_LIKE = (
    "[(<>+\u2212-]?[$€£]? ?[+\u2212-]?"
    "[0-9.,]*[0-9](?:[.,' \u00a0\u202f][0-9]+)*(?:[eE][+-]?[0-9]+)?"
    " ?[%$€£)-]?"
)


def read_table(
    path: str | PathLike[str],
    *,
    separator: str = ",",
    decimal: Literal[".", ","] = ".",
    encoding: str = "utf-8",
    header_row: int = 1,
    sheet: int = 1,
    missing: Sequence[str] = MISSING_MARKS,
    features_in_rows: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file as the dashboard does. Empty rows are left out.

    Args:
        path: The file, of at most 500 MB and 50 million cells.
        separator: What stands between the cells of a text file.
        decimal: The decimal mark of a text file.
        encoding: The encoding of a text file.
        header_row: The number, from 1, of the row that holds the column names.
        sheet: The number, from 1, of the Excel sheet.
        missing: Marks for a missing value, besides an empty cell.
        features_in_rows: Whether each row is a feature, named in the first column.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with blame(f"Cannot read {path.name}"):
        require_extra("dashboard", "pyarrow")
        skipped, decimal = (
            checked("header_row", header_row, Count) - 1,
            checked("decimal", decimal, Literal[".", ","]),
        )
        if path.stat().st_size > MOST_BYTES:
            raise FstepsError(f"it is larger than the limit of {MOST_BYTES // 2**20} MB.")
        if suffix in TEXT_SUFFIXES:
            cells = _text_cells(path, separator, encoding, skipped)
        elif suffix in EXCEL_SUFFIXES:
            require_extra("dashboard", "python_calamine")
            options = {"header": None, "skiprows": skipped, "dtype": str, "na_filter": False}
            cells = pd.read_excel(
                path, checked("sheet", sheet, Count) - 1, engine="calamine", **options
            ).to_numpy()
        elif suffix == ".parquet":
            frame = _parquet(path)
            if not features_in_rows:
                return frame
            cells = np.vstack([frame.columns, frame.astype(str).to_numpy(object, na_value="")])
        else:
            raise FstepsError(f"the file's name must end in one of {', '.join(SUFFIXES)}.")
        _check_cells(cells.size)
        cells = _trimmed(cells, skipped + 1)
        return _typed(
            cells.T if features_in_rows else cells,
            decimal if suffix in TEXT_SUFFIXES else ".",
            missing,
        )


def _check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise FstepsError(f"it has {count:,} cells; the limit is {MOST_CELLS:,}.")


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow.parquet import read_metadata

    shape = read_metadata(path)
    _check_cells(shape.num_rows * shape.num_columns)
    frame = pd.read_parquet(path)
    return frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind == "i")


def _text_cells(path: Path, separator: str, encoding: str, skipped: int) -> Array:
    settings = (
        "Check the separator, and if there is a title above the column names, the header row."
    )
    try:
        cells: Array = pd.read_csv(
            path, sep=separator, encoding=encoding, skiprows=skipped, header=None, dtype=object,
            na_filter=False, skipinitialspace=separator != "\t",
        ).to_numpy()  # fmt: skip
    except UnicodeError as error:
        raise FstepsError(
            f"it is not {encoding} text. Choose another encoding: files from Excel on Windows are often "
            "cp1252, and its Unicode text is utf-16."
        ) from error
    except pd.errors.EmptyDataError as error:
        raise FstepsError(
            "it is empty from the header row on. Check the header row and the encoding."
        ) from error
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise FstepsError(
                f"line {found[2]} has {found[3]} cells, but the header row has {found[1]}. {settings} "
                "Every column needs a header cell, even one of row names."
            ) from error
        raise FstepsError(f"a quotation mark is not closed ({error}).") from error
    header = "".join(cells[0])
    other = max(_SEPARATORS.keys() - {separator}, key=header.count)
    if header.count(other) > cells.shape[1] or (cells.shape[1] == 1 and other in header):
        raise FstepsError(
            f"the header row seems to be separated by {_SEPARATORS[other]}. Change the separator."
        )
    if cells.shape[1] == 1:
        raise FstepsError(f"it reads as a single column. {settings} Check the encoding too.")
    return cells


def _as_text(cells: Array) -> pd.Series:
    return pd.Series(cells.ravel(), dtype="str").fillna("").str.strip()


def _trimmed(cells: Array, header_row: int) -> Array:
    """The cells without empty rows and columns, once the first row is known to be a header."""
    filled = (_as_text(cells) != "").to_numpy().reshape(cells.shape)
    kept = np.ix_(filled.any(axis=1), filled.any(axis=0))
    cells, filled = cells[kept], filled[kept]
    if len(cells) < 2:
        raise FstepsError("it has no rows below the header row.")
    if not filled[0, 1:].all():
        raise FstepsError(
            f"column {filled[0, 1:].argmin() + 2} has no name in row {header_row}. If that row is a title, set "
            "the header row to the one with the column names."
        )
    if (notes := filled[:, 0] & (filled.sum(axis=1) == 1)).any() and cells.shape[1] > 2:
        raise FstepsError(
            f"the row {cells[notes.argmax(), 0]!r} has no other values. If it is a note, delete it."
        )
    if re.fullmatch(
        r"(grand )?(totals?|sum|mean|average):?", str(cells[-1, 0]).strip(), re.IGNORECASE
    ):
        raise FstepsError(
            f"the last row, {cells[-1, 0]!r}, looks like a summary. Delete it, or rename it if it is data."
        )
    if not filled[0, 0]:  # R and pandas leave the column of row names unnamed.
        cells[0, 0] = "row name"
    return cells


def _typed(cells: Array, decimal: str, missing: Sequence[str]) -> pd.DataFrame:
    names = pd.Index(_as_text(cells[0]))
    if not names.is_unique:
        raise FstepsError(
            f"more than one feature is called {listing(names[names.duplicated()].unique())}. Rename them."
        )
    n_rows = len(cells) - 1
    text = _as_text(cells[1:].T)
    text = text.mask(text.isin(["", *missing]))
    is_number = text.str.fullmatch(_NUMBER.format(mark=re.escape(decimal)))
    numbers = (
        text.where(is_number)
        .str.replace(",", ".")
        .astype("float64[pyarrow]")
        .to_numpy(float, na_value=np.nan)
    )
    frame = pd.DataFrame(numbers.reshape(-1, n_rows).T, columns=names)
    is_word = (text.notna() & ~is_number).to_numpy().reshape(-1, n_rows)
    words = {
        names[j]: text[j * n_rows : (j + 1) * n_rows].reset_index(drop=True)
        for j in np.flatnonzero(is_word.any(axis=1))
    }
    for name, column in words.items():
        _check_text(name, column, frame[name].notna(), decimal)
    if not words and names.str.fullmatch(_NUMBER_LIKE).all():
        raise FstepsError(
            "the header row holds only numbers. Add a row of column names, or check the header row."
        )
    return pd.concat([frame.drop(columns=list(words)), pd.DataFrame(words, frame.index)], axis=1)[
        names
    ]


def _check_text(name: str, column: pd.Series, is_number: pd.Series, decimal: str) -> None:
    """Refuse a column of text that is really numbers, or that shows its header to be data."""
    odd = column[~is_number].dropna()
    if (column == name).any():
        raise FstepsError(
            f"{name!r} is both a column's name and one of its values. The header row may be missing or repeated."
        )
    number_like = odd.str.fullmatch(_NUMBER_LIKE)
    if number_like.all() or (number_like.mean() > 0.5 and odd.nunique() > 20):
        raise FstepsError(
            f"column {name!r} holds {odd[number_like].iloc[0]!r}, which is not a plain number with the decimal mark "
            f"{decimal!r}. Change the decimal mark, or save numbers without grouping, units or other signs."
        )
    # A few words among codes, as in chromosomes 1, 2 and X, are levels. Among measurements they are not.
    numbers = column[is_number]
    measured = numbers.nunique() > 25 or numbers.str.contains(decimal, regex=False).any()
    if (measured and len(numbers) >= odd.nunique()) or (
        len(numbers) and not odd.str.contains("[A-Za-z0-9]").any()
    ):
        raise FstepsError(
            f"column {name!r} holds numbers, but also {odd.iloc[0]!r}. If that means a missing value, add it to "
            "the missing marks; if it is a unit or a note, delete its row."
        )
