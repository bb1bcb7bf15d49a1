"""Reading tables as people save them. Only what is broken or ambiguous is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from fsteps.reading.cells import (
    Cells,
    Workbook,
    check_cell_count,
    decoded,
    find_separator,
    text_cells,
)
from fsteps.reading.options import MISSING_MARKS, Reading
from fsteps.reading.values import Doubt, Values, reads_as_number
from fsteps.runtime.errors import FstepsError, blame, listing, require_extra, warn

MOST_BYTES = 500 * 2**20
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*TEXT_SUFFIXES, *EXCEL_SUFFIXES, ".parquet")

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Opened:
    """A table, and what its reader should be told."""

    frame: pd.DataFrame
    doubts: Sequence[Doubt] = ()
    note: str = ""
    sample_names: str | None = None
    """With features in rows, the column that the header row became."""

    @property
    def has_a_row_of_text(self) -> bool:
        """Whether most columns are numbers but for a few cells, as an outcome's row makes them."""
        return sum(doubt.may_be_missing for doubt in self.doubts) > max(
            2, 0.8 * self.frame.shape[1]
        )


def read_table(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    header_row: int = 1,
    sheet: int | None = None,
    missing: Sequence[str] = MISSING_MARKS,
    features_in_rows: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file as the dashboard does. Empty rows are left out.

    A column is numbers if all of it is, and ids such as 0012 keep their text. A column that is
    numbers but for a few values is read as text, with a warning that names them.

    Args:
        path: The file, of at most 500 MB and 50 million cells.
        separator: What stands between the cells of a text file. By default, it is found.
        decimal: The decimal mark of numbers that are written as text. By default, the one that fits.
        encoding: The encoding of a text file.
        header_row: The number, from 1, of the row that holds the column names.
        sheet: The number, from 1, of a workbook's sheet. By default, the first that is not hidden.
        missing: Marks for a missing value, besides an empty cell.
        features_in_rows: Whether each row is a feature, named in the first column.
    """
    path = Path(path)
    with blame(f"Cannot read {path.name}"):
        reading = Reading(
            separator, decimal, encoding, header_row, sheet, missing, features_in_rows
        )
    opened = open_table(path, reading)
    if opened.doubts:
        warn(f"{path.name}: {_warning(opened, reading)}")
    return opened.frame


def _warning(opened: Opened, reading: Reading) -> str:
    sentences = [doubt.text for doubt in opened.doubts[:_MOST_NAMED]]
    if rest := opened.doubts[_MOST_NAMED:]:
        sentences.append(f"The same goes for {listing(doubt.column for doubt in rest)}.")
    if opened.has_a_row_of_text and not reading.features_in_rows:
        sentences.append("If each row is a feature, give features_in_rows=True.")
    if any(doubt.may_be_missing for doubt in opened.doubts):
        sentences.append("If a value means that there is none, add it to the missing marks.")
    if any(doubt.column and not doubt.may_be_missing for doubt in opened.doubts):
        sentences.append("Check the decimal mark, and save numbers without grouping or units.")
    return " ".join(sentences)


def open_table(path: Path, reading: Reading) -> Opened:
    suffix = path.suffix.lower()
    with blame(f"Cannot read {path.name}"):
        require_extra("dashboard", "pyarrow")
        if not path.is_file():
            raise FstepsError(f"there is no file {path}.")
        if path.stat().st_size > MOST_BYTES:
            raise FstepsError(f"it is larger than the limit of {MOST_BYTES // 2**20} MB.")
        if suffix in TEXT_SUFFIXES:
            return _open_text(path, reading)
        if suffix in EXCEL_SUFFIXES:
            return _open_workbook(path, reading)
        if suffix == ".parquet":
            return _open_parquet(path, reading)
        raise FstepsError(f"the file's name must end in one of {', '.join(SUFFIXES)}.")


def _open_text(path: Path, reading: Reading) -> Opened:
    text = decoded(path, reading.encoding)
    separator = reading.separator or find_separator(text, reading.header_row)
    # Spreadsheets write semicolons where the comma marks decimals.
    usual_marks = "." if separator != ";" else ".," if reading.separator else ","
    return _table(text_cells(text, separator, reading.header_row), reading, usual_marks)


def _open_workbook(path: Path, reading: Reading) -> Opened:
    book = Workbook(path)
    number, several = reading.sheet or min(book.visible, default=1), len(book.visible) > 1
    sheets = f"Its sheets are {book.contents()}."
    try:
        opened = _table(book.cells(number, reading.header_row), reading)
        if several and not reading.sheet and opened.frame.shape[1] == 1:
            raise FstepsError(f"sheet {number} has a single column.")
    except FstepsError as error:
        if several or reading.sheet:
            raise FstepsError(f"{error} Check the sheet. {sheets}") from None
        raise
    return replace(opened, note=f"This is sheet {number}. {sheets}" if several else "")


def _open_parquet(path: Path, reading: Reading) -> Opened:
    from pyarrow import ArrowException
    from pyarrow.parquet import read_metadata

    try:
        shape = read_metadata(path)
        check_cell_count(shape.num_rows * shape.num_columns)
        frame = pd.read_parquet(path)
    except (ArrowException, OSError) as error:
        raise FstepsError("it is not a Parquet file, or it is damaged.") from error
    frame = frame.reset_index(drop=frame.index.names == [None] and frame.index.dtype.kind == "i")
    if not reading.features_in_rows:
        return Opened(frame)
    body = np.where(frame.isna(), "", frame.astype(str).to_numpy(object))
    cells = Cells.of_text([list(map(str, frame.columns)), *body])
    return _table(cells, replace(reading, decimal="."))


def _table(cells: Cells, reading: Reading, usual_marks: str = ".") -> Opened:
    cells = cells.without_empty_lines()
    _name_columns(cells, reading)
    label = next(filter(None, cells.text[-1]))
    if reading.features_in_rows:
        cells = cells.transposed()
    if not (names := pd.Index(cells.text[0])).is_unique:
        raise FstepsError(
            f"more than one feature is called {listing(names[names.duplicated()].unique())}. "
            "Rename them, or if those are not names, check the header row and whether features are in rows."
        )
    values = Values(cells, reading.missing, has_ids=reading.features_in_rows)
    frame, doubts = values.read(reading.decimal or values.decimal_mark(usual_marks))
    # A level such as "average" also stands in other rows.
    if _SUMMARY.fullmatch(label) and (cells.text == label).sum() == 1:
        doubts.insert(0, Doubt(f"The last row, {label!r}, looks like a summary. If so, delete it."))
    if not reading.features_in_rows and _header_is_like_data(frame):
        doubts.insert(0, Doubt("The header row looks like data. If so, add a row of column names."))
    return Opened(frame, doubts, sample_names=names[0] if reading.features_in_rows else None)


def _name_columns(cells: Cells, reading: Reading) -> None:
    if len(cells.text) < 2:
        raise FstepsError("it has no rows below the header row.")
    if (unnamed := cells.text[0, 1:] == "").any():
        raise FstepsError(
            f"column {unnamed.argmax() + 2} has no name in row {reading.header_row}. If that row is a "
            "title, set the header row to the one with the column names."
        )
    if reading.features_in_rows and (unnamed := cells.text[1:, 0] == "").any():
        raise FstepsError(f"feature {unnamed.argmax() + 1} has no name in the first column.")
    # R and pandas leave the column of row names unnamed.
    cells.text[0, 0] = cells.text[0, 0] or "row name"


def _header_is_like_data(frame: pd.DataFrame) -> bool:
    """Whether numbers are named by numbers, and levels by one of themselves."""
    numeric = frame.select_dtypes("number").columns
    return (
        len(numeric) > 0
        and all(map(reads_as_number, numeric))
        and all(
            column.dropna().is_unique or (column == name).any()
            for name, column in frame.drop(columns=numeric).items()
        )
    )
