"""The one set of counts: what coded columns tell of another variable, and what chance would give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Floats, Ints, Weights, spans
from fsteps.runtime.workers import Workers
from fsteps.scoring.counting import kernels
from fsteps.scoring.counting.codes import Codes

_MOST_PACKED_LEVELS = 32
_BAND_BITS = 4096
_CYCLES_PER_TASK = 400_000
_MEAN, _VARIANCE = 1.0, 2.0


def n_log_n(counts: Array) -> Floats:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


def crossed(first: Ints | None, second: Ints) -> Ints:
    """A code for each combination of two variables, rising with the first."""
    if first is None:
        return second
    keys = first.astype(int) * (int(second.max()) + 1) + second
    return keys if keys.max() < len(keys) else np.unique(keys, return_inverse=True)[1]


class Runs(NamedTuple):
    """The rows by stratum and level, as the kernels take them."""

    order: Ints
    runs: Ints
    strata: Ints
    sizes: Floats


def _in_runs(levels: Ints, strata: Ints | None, weights: Weights) -> tuple[Runs, float]:
    """Also the entropy of `levels` within the strata."""
    keys, width = levels.astype(int), 2**62
    if strata is not None:
        width = int(keys.max()) + 1
        keys += strata.astype(int) * width
        if keys.max() > 16 * len(keys):  # Too many combinations to give each a counter.
            found, keys = np.unique(keys, return_inverse=True)
            order, runs, _, sizes, _ = kernels.group_rows(keys, width, weights)
            starts = np.flatnonzero(np.diff(found // width, prepend=-1, append=-1))
            totals = np.repeat(np.add.reduceat(sizes, starts[:-1]), np.diff(starts))
            return Runs(order, runs, starts, sizes), sizes @ np.log(totals / sizes) / len(keys)
    order, runs, starts, sizes, entropy = kernels.group_rows(keys, width, weights)
    return Runs(order, runs, starts, sizes), entropy / len(keys)


def _design_effects(codes: Array, units: Ints, strata: Ints | None, sampling: Sampling) -> Floats:
    weights = np.ones(sampling.n_rows) if sampling.weights is None else sampling.weights
    return kernels.design_effects(codes, *_in_runs(units, strata, sampling.weights)[0], weights)


def unit_weights(levels: Ints, strata: Ints | None, sampling: Sampling) -> list[float]:
    """How many rows are worth one independent row, in a table of this variable with another.

    The first figure holds if the other varies freely within groups. With groups, a second holds if
    it is constant in them.
    """
    if sampling.is_plain:
        return [1.0]
    codes = levels.astype(int)[None]
    free = float(_design_effects(codes, np.arange(len(levels)), strata, sampling)[0])
    if sampling.groups is None:
        return [free]
    return [free, max(free, _design_effects(codes, sampling.groups, strata, sampling)[0])]


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable and its strata, made ready for any columns to be counted against them."""

    rows: Runs
    entropy: float
    units: list[float]


class Counts:
    """The mutual information of coded columns with any one other variable, within strata.

    Columns with few levels are held as a bit per level. Adding up the rows that share a level of the
    other variable then counts 256 cells of their tables with each instruction.
    """

    def __init__(
        self, coded: Codes, sampling: Sampling, strata: Ints | None, workers: Workers
    ) -> None:
        self.codes, self.n_levels = coded.codes, coded.n_levels
        self.sampling, self.strata, self.workers = sampling, strata, workers.quiet()
        self.n_columns, self.n_rows = self.codes.shape
        self._n_log_n = n_log_n(np.arange(self.n_rows + 1))
        few = (self.n_levels <= _MOST_PACKED_LEVELS) & (sampling.weights is None)
        self._packed, self._unpacked = np.flatnonzero(few), np.flatnonzero(~few)
        self._n_bits, self._most_levels = int(self.n_levels[few].sum()), int(self.n_levels.max())

    def variable(self, levels: Ints, within: Ints | None = None) -> Variable:
        """`within` divides the strata further."""
        strata = self.strata if within is None else crossed(self.strata, within)
        rows, entropy = _in_runs(levels, strata, self.sampling.weights)
        return Variable(rows, entropy, unit_weights(levels, strata, self.sampling))

    def information(
        self, other: Variable, less_chance: bool, columns: Ints | None = None
    ) -> Floats:
        """For all columns, or those given. Less its mean under shuffling, it can be negative."""
        found, chance = self.with_chance(other, less_chance, columns)
        return found - chance if less_chance else np.maximum(found, 0)

    def with_chance(
        self, other: Variable, wanted: bool, columns: Ints | None = None
    ) -> tuple[Floats, Floats | float]:
        """The information, and if `wanted` its mean under shuffling."""
        figures = self._count(other, [(unit, _MEAN) for unit in other.units if wanted], columns)
        return figures[0], self._blended(figures[1:], columns) if wanted else 0.0

    def tested(self, other: Variable, level: float, once: bool) -> tuple[Floats, Floats]:
        """The information less its mean under shuffling, and what that passes with p = `level`.

        Columns that are all counted only `once` are not worth packing.
        """
        asked = [(unit, moment) for moment in (_MEAN, _VARIANCE) for unit in other.units]
        figures = self._count(other, asked, np.arange(self.n_columns) if once else None)
        means, variances = figures[1:].reshape(2, len(other.units), -1)
        variances[1:] *= self._strata_per_group()
        mean, variance = self._blended(means), self._blended(variances) / self.n_rows
        # Wilson and Hilferty's quantile of the gamma distribution with those moments.
        spread = np.minimum(np.sqrt(variance) / (3 * nonzero(mean)), 1)
        limit = mean * (1 - spread**2 - NormalDist().inv_cdf(level) * spread) ** 3
        return figures[0] - mean, np.maximum(limit - mean, 0) + 1e-12

    def entropies(self, columns: Ints | None = None) -> Floats:
        """A column's entropy is what it tells of the row's number."""
        return self.information(self._row_numbers, False, columns)

    @cached_property
    def _row_numbers(self) -> Variable:
        return self.variable(np.arange(self.n_rows))

    @cached_property
    def likeness(self) -> Floats:
        """How alike each column is within groups, from 0 for independent rows to 1 for constant."""
        sampling, weights = self.sampling, self.sampling.weights
        free = 1.0 if weights is None else weights @ weights / self.n_rows
        constant = self.n_rows / sampling.effective_size
        if constant < free * (1 + 1e-9):
            return np.zeros(self.n_columns)
        effects = _design_effects(self.codes, sampling.units, None, sampling)
        return np.asarray(np.clip((effects - free) / (constant - free), 0, 1))

    def _blended(self, by_unit: Floats, columns: Ints | None = None) -> Floats:
        if len(by_unit) == 1:
            return np.asarray(by_unit[0])
        likeness = self.likeness if columns is None else self.likeness[columns]
        return np.asarray(by_unit[0] + likeness * (by_unit[1] - by_unit[0]))

    def _strata_per_group(self) -> float:
        """A group that spans several strata repeats its luck in each."""
        if self.strata is None or self.sampling.groups is None:
            return 1.0
        parts = np.bincount(crossed(self.strata, self.sampling.groups), self.sampling.weights)
        return float(self.n_rows**2 / self.sampling.effective_size / (parts @ parts))

    def cycles(self, other: Variable) -> float:
        """About how long it takes to count the packed columns."""
        return self._n_bits * (self.n_rows / 64 + 1.5 * len(other.rows.sizes))

    def _row_cycles(self, other: Variable) -> float:
        return 3 * self.n_rows + 30 * len(other.rows.sizes)

    def _count(
        self, other: Variable, asked: list[tuple[float, float]], columns: Ints | None
    ) -> Floats:
        """A row of informations, and one for each unit and moment that is asked for."""
        asks = np.array(asked, dtype=float).reshape(-1, 2)
        cycles = self.cycles(other)
        if columns is not None or cycles >= self._row_cycles(other) * len(self._packed):
            sums = self._by_rows(
                other, asks, np.arange(self.n_columns) if columns is None else columns
            )
        elif not self._unpacked.size:
            sums = self._by_bits(other, asks, cycles)
        else:
            sums = np.empty((self.n_columns, 1 + len(asks)))
            sums[self._packed] = self._by_bits(other, asks, cycles)
            sums[self._unpacked] = self._by_rows(other, asks, self._unpacked)
        figures = np.divide(sums.T, self.n_rows, order="C")
        figures[0] += other.entropy
        return figures

    @cached_property
    def _bands(self) -> list[tuple[slice, Ints, Array]]:
        """Stretches of the packed columns, each with its numbers of levels and its bits."""
        n_levels = self.n_levels[self._packed]
        bands = []
        for band in spans(len(n_levels), _BAND_BITS // n_levels.max()):
            width = -(-int(n_levels[band].sum()) // 256) * 4
            # The last row stays blank.
            bands.append((band, n_levels[band], np.zeros((self.n_rows + 1, width), np.uint64)))

        def pack(which: slice) -> None:
            for band, _, bits in bands[which]:
                kernels.pack(self.codes, self._packed[band], self.n_levels, bits)

        self._run(pack, len(bands), 4 * self.n_rows * len(n_levels))
        return bands

    def _by_bits(self, other: Variable, asks: Floats, cycles: float) -> Floats:
        sums, bands = np.zeros((len(self._packed), 1 + len(asks))), self._bands

        def count(which: slice) -> None:
            for band, n_levels, bits in bands[which]:
                kernels.count_packed(bits, n_levels, *other.rows, asks, self._n_log_n, sums[band])

        self._run(count, len(bands), cycles)
        return sums

    def _by_rows(self, other: Variable, asks: Floats, columns: Ints) -> Floats:
        sums, weights = np.zeros((len(columns), 1 + len(asks))), self.sampling.weights

        def count(span: slice) -> None:
            counts = np.zeros(self._most_levels, np.uint32 if weights is None else float)
            which = self.codes, columns[span], self.n_levels
            kernels.count_rows(
                *which, *other.rows, asks, self._n_log_n, weights, counts, sums[span]
            )

        self._run(count, len(columns), self._row_cycles(other) * len(columns))
        return sums

    def _run(self, function: Callable[[slice], None], count: int, cycles: float) -> None:
        if cycles < 2 * _CYCLES_PER_TASK:
            function(slice(None))
        else:
            self.workers.share_out(function, count, count * _CYCLES_PER_TASK / cycles)
