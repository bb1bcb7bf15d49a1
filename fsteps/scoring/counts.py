"""The one set of counts: columns as small whole numbers, and their joint entropies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fsteps.runtime.arrays import Array, Floats, Ints, spans
from fsteps.runtime.workers import Workers
from fsteps.scoring import count_kernels as kernels
from fsteps.scoring.dataset import Dataset

_MOST_PACKED_LEVELS = 32
_CYCLES_PER_TASK = 4_000_000


def n_log_n(counts: Array) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


@dataclass(frozen=True, eq=False)
class Codes:
    """A row of codes for each column, and how many levels each has."""

    codes: Array
    n_levels: Ints


def equal_width(unit: Floats, bins: int) -> Floats:
    """Bin numbers, as floats with a fraction, for values from 0 to 1. The margins are praznik's."""
    unit += 0.001
    unit *= bins / 1.002001
    return unit


def equal_width_codes(data: Dataset, bins: int, order: Ints) -> Codes:
    """Numeric columns in equal bins, with the rows in `order`. Missing is the last level."""
    n_observed = np.where(data.nominal, data.n_levels, bins)
    codes = np.empty(data.x.T.shape, dtype=np.min_scalar_type(n_observed.max()))

    def fill(span: slice) -> None:
        values = equal_width(data.unit_scaled(span), bins)
        if (nominal := data.nominal[span]).any():
            values[:, nominal] = data.x[:, span][:, nominal]
        if data.incomplete[span].any():
            np.copyto(values, n_observed[span], where=np.isnan(values))
        codes[span] = values.T.astype(codes.dtype).take(order, axis=1)

    data.each_block(fill)
    return Codes(codes, n_observed + data.incomplete)


def class_tables(coded: Codes, y: Ints) -> tuple[Ints, Ints]:
    """Each column's table of levels by classes over its observed rows, stacked, and their starts."""
    n_classes = y.max() + 1
    tables = []
    for span in spans(len(coded.codes), 2**17 // len(y)):
        ends = np.cumsum(coded.n_levels[span])
        cells = (coded.codes[span] + (ends - coded.n_levels[span])[:, None]) * n_classes + y
        table = np.bincount(cells.ravel(), minlength=ends[-1] * n_classes).reshape(-1, n_classes)
        table[ends - 1] = 0
        tables.append(table)
    return np.concatenate(tables), np.cumsum(coded.n_levels) - coded.n_levels


class Entropies:
    """The joint entropy of every column with any one other variable.

    A column with few levels is held as a bitset per level, so that 64 rows are counted at once.
    """

    def __init__(self, coded: Codes, workers: Workers) -> None:
        self.codes, self.n_levels, self.workers = coded.codes, coded.n_levels, workers.quiet()
        self.n_rows = self.codes.shape[1]
        self.n_log_n = n_log_n(np.arange(self.n_rows + 1))
        few = self.n_levels <= _MOST_PACKED_LEVELS
        self.packed, self.unpacked = np.flatnonzero(few), np.flatnonzero(~few)
        self.starts = np.concatenate([[0], np.cumsum(self.n_levels[few])])
        n_groups, n_words = -(-self.starts[-1] // kernels.LANES), -(-self.n_rows // 64)
        self.bits = np.zeros((n_groups, n_words, kernels.LANES), dtype=np.uint64)

        def pack(span: slice) -> None:
            kernels.pack(
                self.codes, self.packed[span], self.starts[span.start : span.stop + 1], self.bits
            )

        self._run(pack, len(self.packed), 2 * self.n_rows)

    def _run(self, function: Callable[[slice], None], count: int, cycles_each: float) -> None:
        for _ in self.workers.map(function, spans(count, int(_CYCLES_PER_TASK / cycles_each))):
            pass

    @cached_property
    def alone(self) -> Floats:
        return self.jointly_with(np.zeros(self.n_rows, dtype=int))

    def of(self, other: Ints) -> float:
        """The entropy of one variable."""
        return float((self.n_log_n[-1] - self.n_log_n[np.bincount(other)].sum()) / self.n_rows)

    def jointly_with(self, other: Ints) -> Floats:
        occurs = np.bincount(other) > 0
        other = (np.cumsum(occurs) - 1)[other]
        n_other = int(np.count_nonzero(occurs))
        terms = np.empty(len(self.codes))
        cycles_per_bitset = min(n_other, 12) * self.bits.shape[1] / 2 + n_other
        if len(self.packed) * 3 * self.n_rows > self.starts[-1] * cycles_per_bitset:
            terms[self.packed] = self._by_bits(other, n_other, cycles_per_bitset)
            if self.unpacked.size:
                terms[self.unpacked] = self._by_rows(self.unpacked, other)
        else:
            terms = self._by_rows(np.arange(len(self.codes)), other)
        return np.asarray((self.n_log_n[-1] - terms) / self.n_rows)

    def _by_bits(self, other: Ints, n_other: int, cycles: float) -> Floats:
        terms = np.zeros(len(self.bits) * kernels.LANES)

        def count(span: slice) -> None:
            kernels.overlap_terms(
                self.bits[span], other, n_other, self.n_log_n, terms[span.start * kernels.LANES :]
            )

        self._run(count, len(self.bits), cycles * kernels.LANES)
        return np.add.reduceat(terms, self.starts[:-1])

    def _by_rows(self, columns: Ints, other: Ints) -> Floats:
        terms = np.empty(len(columns))
        order, ends = (
            np.argsort(other, kind="stable").astype(np.uint32),
            np.cumsum(np.bincount(other)),
        )
        most = int(self.n_levels.max())

        def count(span: slice) -> None:
            kernels.counted_terms(
                self.codes, columns[span], order, ends, most, self.n_log_n, terms[span]
            )

        self._run(count, len(columns), 3 * self.n_rows)
        return terms
