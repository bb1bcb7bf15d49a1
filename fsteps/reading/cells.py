"""From a text file or a workbook to a rectangle of text."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from fsteps.runtime.arrays import Array, Bools
from fsteps.runtime.errors import FstepsError, counted, require_extra

MOST_CELLS = 50_000_000
SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_LAYOUT = "Check the separator, and if there is a title above the column names, the header row."


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells from the header row on, and which of them the file itself stores as numbers."""

    text: Array
    stored_numbers: Bools

    @classmethod
    def of_text(cls, rows: Any) -> "Cells":
        text = np.array(rows, dtype=object, ndmin=2)
        return cls(text, np.zeros(text.shape, dtype=bool))

    def transposed(self) -> "Cells":
        return Cells(self.text.T, self.stored_numbers.T)

    def without_empty_lines(self) -> "Cells":
        filled = self.text != ""
        kept = np.ix_(filled.any(axis=1), filled.any(axis=0))
        return Cells(self.text[kept], self.stored_numbers[kept])


def check_cell_count(count: int) -> None:
    if count > MOST_CELLS:
        raise FstepsError(f"it has {count:,} cells; the limit is {MOST_CELLS:,}.")


def decoded(path: Path, encoding: str) -> str:
    wrong = FstepsError(
        f"it is not {encoding} text. Choose another encoding: files from Excel on Windows are often "
        "cp1252, and its Unicode text is utf-16."
    )
    try:
        text = path.read_text(encoding)
    except UnicodeError as error:
        raise wrong from error
    if "\0" in text:
        raise wrong
    return text.removeprefix("\ufeff")


def find_separator(text: str, header_row: int) -> str:
    require_extra("dashboard", "clevercsv")
    from clevercsv import Detector

    lines = io.StringIO(text)
    # Whole lines, however wide: the header alone can mislead.
    sample = "".join([*islice(lines, header_row - 1, header_row + 1), *lines.readlines(2**14)])
    dialect = Detector().detect(sample, delimiters=list(SEPARATORS), method="consistency")
    return (dialect and dialect.delimiter) or ","


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number, and its cells."""
    if len(separator) > 1:
        text, separator = text.replace(separator, "\x1f"), "\x1f"
    # The two added lines end in an empty row, unless an open quotation swallows them.
    lines = chain(io.StringIO(text), "\n\n")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start, line, row = 1, 1, list[str]()
    try:
        for following in reader:
            if start > 1:
                yield line, list(map(str.strip, row))
            line, row, start = start, following, reader.line_num + 1
    except csv.Error:  # The quotation outgrew the longest cell that csv reads.
        line, row = start, [""]
    if row:
        raise FstepsError(f"a quotation mark on line {line} is not closed. Mend the file.")


def text_cells(text: str, separator: str, header_row: int) -> Cells:
    records = islice(_records(text, separator), header_row - 1, None)
    filled = ((line, row) for line, row in records if any(row))
    if not (first := next(filled, None)):
        raise FstepsError("it is empty from the header row on. Check the header row.")
    header = first[1]
    check_cell_count(len(header) * (text.count("\n") - first[0] + 1))
    body = dict(filled)
    if len(widths := set(map(len, body.values()))) == 1:
        width = widths.pop()
        if not any(any(row[min(width, len(header)) :]) for row in (header, *body.values())):
            # Only the header, or only the other rows, end in separators.
            header = (header + [""] * width)[:width]
        elif separator == "\t" and width - 1 == len(header) > 1:
            header = ["", *header]  # R's write.table gives the row names no header cell.
    for line, row in body.items():
        if len(row) != len(header):
            raise FstepsError(
                f"line {line} has {counted(len(row), 'cell')}, but the header row has {len(header)}. "
                f"{_LAYOUT} Otherwise mend that line, or delete it if it is a note."
            )
    if len(header) == 1:
        raise FstepsError(f"it reads as a single column. {_LAYOUT}")
    return Cells.of_text([header, *body.values()])


class Workbook:
    """Sheets are numbered from 1, hidden ones included."""

    def __init__(self, path: Path) -> None:
        require_extra("dashboard", "python_calamine")
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        try:
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        except CalamineError as error:
            raise FstepsError(
                "it is not a workbook, or it is damaged or has a password. Save it again as .xlsx or .csv."
            ) from error
        self.visible = {
            number: sheet.name
            for number, sheet in enumerate(self._book.sheets_metadata, 1)
            if sheet.visible == SheetVisibleEnum.Visible
        }

    def contents(self) -> str:
        return ", ".join(f"{number} ({name})" for number, name in self.visible.items())

    def cells(self, number: int, header_row: int) -> Cells:
        if number > len(self._book.sheet_names):
            raise FstepsError(f"it has no sheet {number}.")
        sheet = self._book.get_sheet_by_index(number - 1, load_merged_cells=False)
        check_cell_count(sheet.height * sheet.width)
        rows = sheet.to_python(skip_empty_area=False)[header_row - 1 :]
        values = np.array(rows, dtype=object, ndmin=2)
        return Cells(
            np.frompyfunc(_as_text, 1, 1)(values), np.vectorize(isinstance, [bool])(values, float)
        )


def _as_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
