"""The one set of counts: columns as small whole numbers, and their joint entropies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.runtime.arrays import Array, Floats, Ints, column_spans, spans
from fsteps.runtime.workers import Workers
from fsteps.scoring import count_kernels as kernels
from fsteps.scoring.dataset import Dataset

_MOST_PACKED_LEVELS = 32
_BAND_BITS = 4096
_CYCLES_PER_TASK = 200_000


def n_log_n(counts: Array) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


@dataclass(frozen=True, eq=False)
class Codes:
    """A row of codes for each column, and how many levels each has."""

    codes: Array
    n_levels: Ints


def _bin_numbers(x: Floats, low: Floats, high: Floats, bins: int) -> Floats:
    """As floats with a fraction. The bins reach a thousandth of the range past each end, as in praznik."""
    numbers = x - low
    numbers *= bins / 1.002001 / nonzero(high - low)
    numbers += bins / 1002.001
    return numbers


def equal_width_outcome(y: Floats, bins: int) -> Ints:
    return _bin_numbers(y, y.min(), y.max(), bins).astype(int)


def equal_width_codes(data: Dataset, bins: int) -> Codes:
    """Numeric columns in equal bins. Missing is the last level."""
    n_observed = np.where(data.nominal, data.n_levels, bins)
    codes = np.empty(data.x.T.shape, dtype=np.min_scalar_type(n_observed.max()))
    low, high = data.bounds

    def fill(span: slice) -> None:
        values = _bin_numbers(data.x[:, span], low[span], high[span], bins)
        if (nominal := data.nominal[span]).any():
            values[:, nominal] = data.x[:, span][:, nominal]
        if data.incomplete[span].any():
            np.copyto(values, n_observed[span], where=np.isnan(values))
        codes[span] = values.T

    data.each_block(fill)
    return Codes(codes, n_observed + data.incomplete)


def class_tables(coded: Codes, y: Ints) -> tuple[Ints, Ints]:
    """Each column's table of levels by classes over its observed rows, stacked, and their starts."""
    n_classes = y.max() + 1
    tables = []
    for span in column_spans(len(y), len(coded.codes)):
        ends = np.cumsum(coded.n_levels[span])
        cells = (coded.codes[span] + (ends - coded.n_levels[span])[:, None]) * n_classes + y
        table = np.bincount(cells.ravel(), minlength=ends[-1] * n_classes).reshape(-1, n_classes)
        table[ends - 1] = 0
        tables.append(table)
    return np.concatenate(tables), np.cumsum(coded.n_levels) - coded.n_levels


class Entropies:
    """The joint entropy of every column with any one other variable.

    Columns with few levels are held as a bit per level. Adding up the rows that share a level of the
    other variable then counts 256 cells of their tables with each instruction.
    """

    def __init__(self, coded: Codes, workers: Workers) -> None:
        self.codes, self.n_levels, self.workers = coded.codes, coded.n_levels, workers.quiet()
        self.n_rows = self.codes.shape[1]
        self.n_log_n = n_log_n(np.arange(self.n_rows + 1))
        few = self.n_levels <= _MOST_PACKED_LEVELS
        self.packed, self.unpacked = np.flatnonzero(few), np.flatnonzero(~few)
        self.packed_levels = self.n_levels[few]
        self.n_bits = int(self.packed_levels.sum())
        per_band = _BAND_BITS // self.packed_levels.max(initial=1)
        self.bands = spans(len(self.packed), per_band)
        self.bits: list[Array] = [np.empty(0)] * len(self.bands)
        self._run(self._pack, len(self.bands), 4 * self.n_rows * len(self.packed))

    def _pack(self, which: slice) -> None:
        for number in range(which.start, which.stop):
            band = self.bands[number]
            width = -(-int(self.packed_levels[band].sum()) // 256) * 4
            self.bits[number] = np.zeros(
                (self.n_rows + 1, width), dtype=np.uint64
            )  # The last row stays blank.
            kernels.pack(self.codes, self.packed[band], self.n_levels, self.bits[number])

    def _run(self, function: Callable[[slice], None], count: int, cycles: float) -> None:
        self.workers.share_out(function, count, count * _CYCLES_PER_TASK / max(cycles, 1) or 1)

    @cached_property
    def alone(self) -> Floats:
        return self.jointly_with(np.zeros(self.n_rows, dtype=int))[0]

    def jointly_with(self, other: Ints) -> tuple[Floats, float]:
        """The joint entropies, and that of `other` by itself."""
        order, ends, own_terms = kernels.group_rows(other, self.n_log_n)
        terms = np.empty(len(self.codes))
        cycles = self.n_bits * (self.n_rows / 64 + 1.5 * len(ends))
        if cycles < 4 * self.n_rows * len(self.packed):
            terms[self.packed] = self._by_bits(order, ends, cycles)
            if self.unpacked.size:
                terms[self.unpacked] = self._by_rows(self.unpacked, order, ends)
        else:
            terms = self._by_rows(np.arange(len(self.codes)), order, ends)
        return (self.n_log_n[-1] - terms) / self.n_rows, (
            self.n_log_n[-1] - own_terms
        ) / self.n_rows

    def _by_bits(self, order: Ints, ends: Ints, cycles: float) -> Floats:
        terms = np.empty(len(self.packed))

        def count(which: slice) -> None:
            for bits, band in zip(self.bits[which], self.bands[which], strict=True):
                kernels.packed_terms(
                    bits, order, ends, self.packed_levels[band], self.n_log_n, terms[band]
                )

        self._run(count, len(self.bands), cycles)
        return terms

    def _by_rows(self, columns: Ints, order: Ints, ends: Ints) -> Floats:
        terms = np.empty(len(columns))

        def count(span: slice) -> None:
            kernels.counted_terms(
                self.codes, columns[span], order, ends, self.n_levels, self.n_log_n, terms[span]
            )

        self._run(count, len(columns), 4 * self.n_rows * len(columns))
        return terms
