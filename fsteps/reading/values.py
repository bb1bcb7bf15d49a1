"""From cells of text to columns of numbers or text, and the doubts that remain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsteps.reading.cells import Cells
from fsteps.runtime.arrays import Array, Bools, Floats
from fsteps.runtime.errors import FstepsError, listing

MARKS = {".": "point", ",": "comma"}
_SIGN = "[+\u2212-]?"
_NUMBER = _SIGN + r"(?:(?:[0-9]+[{0}]?[0-9]*|[{0}][0-9]+)(?:[eE][+-]?[0-9]+)?|[iI]nf)"
_EITHER_NUMBER = _NUMBER.format(".,")
_PERHAPS_THOUSANDS = _SIGN + "[1-9][0-9]{0,2}[.,][0-9]{3}"
# As a spreadsheet displays numbers: 1,234.50, 12 %, $5 or (3).
_DISPLAYED = (
    f"[(]?{_SIGN}[$€£]? ?{_SIGN}[0-9]+(?:[.,' \u00a0\u202f\u2019][0-9]{{3}})*(?:[.,][0-9]+)?"
    "[ \u00a0\u202f]?[%$€£)-]?"
)
# A float would lose the zeros or the last digits.
_ID = "0[0-9]+|[0-9]{16,}"
_CODE = re.compile("[A-Z]|MT|[A-Za-z]+[-_]?[0-9][0-9A-Za-z.]*")
_MOST_CODES = 25


@dataclass(frozen=True)
class Doubt:
    """Something that was read as it stands, but may not be meant so."""

    text: str
    column: str | None = None
    """None if it concerns the whole table."""
    values: tuple[str, ...] = ()
    """What keeps the column from being numbers."""
    may_be_missing: bool = False

    @property
    def subject(self) -> str:
        return self.column or self.text


class Values:
    """The cells below the header, and what each could be."""

    def __init__(self, cells: Cells, missing: Sequence[str], has_ids: bool) -> None:
        self.names, self.text = cells.text[0].tolist(), cells.text[1:]
        self._flat = _strings(self.text.ravel())
        is_number = self._where(self._flat.str.fullmatch(_EITHER_NUMBER))
        self.numbers = _parsed(self._flat, is_number.ravel()).reshape(self.text.shape)

        marks = _strings(["", *missing]).str.strip()
        as_numbers = _parsed(marks, marks.str.fullmatch(_EITHER_NUMBER).to_numpy(bool))
        self.missing = self._where(self._flat.isin(marks)) | np.isin(self.numbers, as_numbers)

        self.is_id = np.zeros(len(self.names), dtype=bool)
        digits: Any = (self._where(self._flat.str.isdecimal()) | self.missing).all(axis=0)
        self.is_id[digits] = (self._match(_ID, digits) & ~self.missing[:, digits]).any(axis=0)
        self.is_id[0] |= has_ids
        self.is_number = is_number & ~self.missing & ~self.is_id
        typed = self.is_number & ~cells.stored_numbers[1:]
        self.marked = {
            mark: typed & self._where(self._flat.str.contains(mark, regex=False)) for mark in MARKS
        }

    def _where(self, flags: pd.Series) -> Bools:
        return np.asarray(flags.to_numpy(bool)).reshape(len(self.text), -1)

    def _match(self, pattern: str, columns: Bools) -> Bools:
        cells = self._flat[np.tile(columns, len(self.text))]
        return self._where(cells.str.fullmatch(pattern))

    def _numbers_under(self, mark: str) -> Bools:
        return self.is_number & ~self.marked["," if mark == "." else "."]

    def _example(self, cells: Bools) -> str:
        row, column = np.unravel_index(cells.argmax(), cells.shape)
        return f"column {self.names[column]!r} holds {self.text[row, column]!r}"

    def decimal_mark(self, usual: str) -> str:
        """The mark that fits. In a number such as 1,234, only one of the `usual` is trusted."""
        unsure = self._where(self._flat.str.fullmatch(_PERHAPS_THOUSANDS))
        proof = {
            mark: marked & ~unsure & (self._numbers_under(mark) | self.missing).all(axis=0)
            for mark, marked in self.marked.items()
        }
        proven = [mark for mark in MARKS if proof[mark].any()]
        if len(proven) == 2:
            raise FstepsError(
                f"{self._example(proof['.'])}, but {self._example(proof[','])}. Choose the decimal mark."
            )
        if proven:
            return proven[0]
        mark = max(
            MARKS,
            key=lambda mark: ((self.marked[mark] & ~unsure).sum(), self.marked[mark].sum()),
        )
        marked = self.marked[mark]
        if mark not in usual and marked.any() and unsure[marked].all():
            raise FstepsError(
                f"{self._example(marked)}, where the {MARKS[mark]} could mark decimals or thousands. "
                "Choose the decimal mark, or save the numbers without thousands separators."
            )
        return mark

    def read(self, decimal: str) -> tuple[pd.DataFrame, list[Doubt]]:
        is_number = self._numbers_under(decimal)
        is_text = ~(is_number | self.missing).all(axis=0)
        names = np.array(self.names, dtype=object)
        numbers = np.where(is_number, self.numbers, np.nan)[:, ~is_text]
        words = np.where(self.missing[:, is_text], np.nan, self.text[:, is_text])
        parts = [
            pd.DataFrame(numbers, columns=names[~is_text].tolist()),
            pd.DataFrame(words, columns=names[is_text].tolist()),
        ]
        suspect = is_text & ~self.is_id
        like_number = self.is_number.copy()
        like_number[:, suspect] |= self._match(_DISPLAYED, suspect) & ~self.missing[:, suspect]
        doubts = []
        for j in np.flatnonzero(suspect & like_number.any(axis=0)):
            there = ~self.missing[:, j]
            column = self.text[there, j], is_number[there, j], like_number[there, j]
            if doubt := _doubt(self.names[j], *column):
                doubts.append(doubt)
        return pd.concat(parts, axis=1)[self.names], doubts


def _strings(cells: Any) -> pd.Series:
    return pd.Series(cells, dtype="string[pyarrow]")


def _parsed(cells: pd.Series, is_number: Bools) -> Floats:
    plain = cells.where(is_number).str.replace(",", ".").str.replace("\u2212", "-")
    return np.asarray(plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan))


def _doubt(name: str, cells: Array, is_number: Bools, like_number: Bools) -> Doubt | None:
    """The doubt about a column of text, if it looks like numbers with a few exceptions."""
    numbers, words = set(cells[like_number]), set(cells[~like_number])
    if like_number.mean() <= 0.5 and len(numbers) <= len(words):
        return None
    # Diagnoses 401.9 and V58.6, or chromosomes 1 and X, are codes all alike.
    are_levels = len(numbers) <= _MOST_CODES and all(map(str.isdecimal, numbers))
    if words and all(map(_CODE.fullmatch, words)) and (are_levels or like_number.mean() < 0.8):
        return None
    odd = tuple(dict.fromkeys(cells[~is_number]))
    text = (
        f"Column {name!r} looks like numbers, but holds {listing(odd, 3)}, so it is read as text."
    )
    return Doubt(text, name, odd, may_be_missing=bool((is_number == like_number).all()))


def reads_as_number(text: str) -> bool:
    return bool(re.fullmatch(_EITHER_NUMBER, text))
