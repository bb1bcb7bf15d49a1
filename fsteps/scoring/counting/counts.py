"""The one set of counts: what coded columns tell of another variable, and what chance would give."""

from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple, TypeVar

import numpy as np

from fsteps.numerics.moments import nonzero
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import Array, Floats, Ints, Weights
from fsteps.runtime.lanes import LANE_BYTES
from fsteps.runtime.workers import Workers, cached_unlocked
from fsteps.scoring.counting.bits import Tiles, count_tiles, pack
from fsteps.scoring.counting.chance import MEAN, VARIANCE
from fsteps.scoring.counting.codes import Codes
from fsteps.scoring.counting.rows import Tally, count_rows
from fsteps.scoring.counting.runs import Runs, design_effects, group_rows

Result = TypeVar("Result")
_MOST_PACKED_LEVELS = 32
_CYCLES_PER_TASK = 400_000


@lru_cache(maxsize=1)
def n_log_n_up_to(most: int) -> Floats:
    """Of each whole number. It is kept, since every resample has as many rows."""
    counts = np.arange(most + 1.0)
    return np.asarray(counts * np.log(np.maximum(counts, 1)))


def crossed(first: Ints | None, second: Ints) -> Ints:
    """A code for each combination of two variables, rising with the first."""
    if first is None:
        return second
    keys = first.astype(int) * (int(second.max()) + 1) + second
    return keys if keys.max() < len(keys) else np.unique(keys, return_inverse=True)[1]


def _in_runs(levels: Ints, strata: Ints | None, weights: Weights) -> Runs:
    keys, width = levels.astype(int), 2**62
    if strata is not None:
        width = int(keys.max()) + 1
        keys += strata.astype(int) * width
        if keys.max() > 16 * len(keys):  # Too many combinations to give each a counter.
            found, keys = np.unique(keys, return_inverse=True)
            order, starts, _, sizes, _ = group_rows(keys, len(found), 2**62, weights)
            firsts = np.flatnonzero(np.diff(found // width, prepend=-1, append=-1))
            totals = np.repeat(np.add.reduceat(sizes, firsts[:-1]), np.diff(firsts))
            return Runs(
                order, starts, firsts, sizes, float(sizes @ np.log(totals / sizes)) / len(keys)
            )
    return group_rows(keys, keys.max(), width, weights)


def _design_effects(codes: Array, units: Ints, strata: Ints | None, sampling: Sampling) -> Floats:
    weights = np.ones(sampling.n_rows) if sampling.weights is None else sampling.weights
    return design_effects(codes, _in_runs(units, strata, sampling.weights), weights)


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


class Variable(NamedTuple):
    """A variable and its strata, made ready for any columns to be counted against them."""

    runs: Runs
    units: list[float]

    @property
    def entropy(self) -> float:
        return self.runs.entropy

    def asked(self, wanted: bool, moments: tuple[float, ...] = (MEAN,)) -> Floats:
        """The units and moments of chance, as the kernels take them; none unless `wanted`."""
        return np.array(
            [(unit, moment) for moment in moments for unit in self.units if wanted]
        ).reshape(-1, 2)


class Counts:
    """The mutual information of coded columns with any one other variable, within strata."""

    def __init__(
        self, coded: Codes, sampling: Sampling, strata: Ints | None, workers: Workers
    ) -> None:
        self.codes, self.n_levels = np.ascontiguousarray(coded.codes), coded.n_levels
        self.sampling, self.strata, self.workers = sampling, strata, workers.quiet()
        self.n_columns, self.n_rows = self.codes.shape
        self.n_log_n = n_log_n_up_to(self.n_rows)
        few = self.n_levels <= (_MOST_PACKED_LEVELS if sampling.weights is None else 0)
        self._packed, self._unpacked = few.nonzero()[0], (~few).nonzero()[0]
        self._n_bits, self.most_levels = int(self.n_levels[few].sum()), int(self.n_levels.max())

    @property
    def is_plain(self) -> bool:
        """Whether `tiles` has every column, and the rows have no groups or strata."""
        return self.sampling.is_plain and self.strata is None and not self._unpacked.size

    def variable(self, levels: Ints, within: Ints | None = None) -> Variable:
        """`within` divides the strata further."""
        strata = self.strata if within is None else crossed(self.strata, within)
        runs = _in_runs(levels, strata, self.sampling.weights)
        return Variable(runs, unit_weights(levels, strata, self.sampling))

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
        figures = self._count(other, other.asked(wanted), columns)
        return figures[0], self._blended(figures[1:], columns) if wanted else 0.0

    def tested(self, other: Variable, level: float) -> tuple[Floats, Floats]:
        """The information less its mean under shuffling, and what that passes with p = `level`."""
        figures = self._count(other, other.asked(True, (MEAN, VARIANCE)), None)
        means, variances = figures[1:].reshape(2, len(other.units), -1)
        variances[1:] *= self._strata_per_group()
        mean, variance = self._blended(means), self._blended(variances) / self.n_rows
        # Wilson and Hilferty's quantile of the gamma distribution with those moments.
        spread = np.minimum(np.sqrt(variance) / (3 * nonzero(mean)), 1)
        root = 1 - spread**2 - NormalDist().inv_cdf(level) * spread
        limit = mean * root**2 * root  # NumPy is slow to raise to the power of 3.
        return figures[0] - mean, np.maximum(limit - mean, 0) + 1e-12

    def entropies(self, columns: Ints | None = None) -> Floats:
        """A column's entropy is what it tells of the row's number."""
        return self.information(self._row_numbers, False, columns)

    @cached_unlocked
    def _row_numbers(self) -> Variable:
        return self.variable(np.arange(self.n_rows))

    @cached_unlocked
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
        return self._n_bits * (self.n_rows / 64 + 1.5 * len(other.runs.sizes))

    def is_small(self, other: Variable) -> bool:
        """Whether `tiles` is the way to count all the columns, in one thread."""
        return self.is_plain and self.cycles(other) < min(
            4 * _CYCLES_PER_TASK, self._row_cycles(other) * self.n_columns
        )

    def _row_cycles(self, other: Variable) -> float:
        return 3 * self.n_rows + 30 * len(other.runs.sizes)

    def _count(self, other: Variable, asked: Floats, columns: Ints | None) -> Floats:
        """A row of informations, and one for each unit and moment that is asked for."""
        known = np.zeros((len(asked), self.n_rows + len(other.runs.strata)))
        chance, cycles = (asked, known), self.cycles(other)
        if columns is not None or cycles >= self._row_cycles(other) * len(self._packed):
            return self._by_rows(
                other, chance, np.arange(self.n_columns) if columns is None else columns
            )
        figures, tiles = np.zeros((1 + len(asked), self.n_columns)), self.tiles

        def count(span: slice) -> None:
            count_tiles(tiles, span.start, span.stop, other.runs, self.n_log_n, *chance, figures)

        self._run(count, len(tiles.bits), cycles / 2)
        if self._unpacked.size:
            figures[:, self._unpacked] = self._by_rows(other, chance, self._unpacked)
        return figures

    @cached_unlocked
    def tiles(self) -> Tiles:
        tiles, codes = Tiles.empty(self._packed, self.n_levels, self.n_rows), self.codes
        if codes.itemsize > 1 or self.n_rows < LANE_BYTES:
            codes = np.zeros((self.n_columns, max(self.n_rows, LANE_BYTES)), np.uint8)
            codes[:, : self.n_rows] = self.codes
        cycles = self.n_rows * self._n_bits / 4
        self._run(lambda span: pack(codes, tiles, span.start, span.stop), len(tiles.bits), cycles)
        return tiles

    def tally(self) -> Tally:
        return Tally.of(
            self.codes, self.n_levels, self.most_levels, self.sampling.weights is not None
        )

    def _by_rows(self, other: Variable, chance: tuple[Floats, Floats], columns: Ints) -> Floats:
        def count(span: slice) -> Floats:
            figures = np.zeros((1 + len(chance[0]), span.stop - span.start))
            count_rows(
                self.tally(),
                columns[span],
                other.runs,
                self.sampling.weights,
                self.n_log_n,
                *chance,
                figures,
            )
            return figures

        return np.concatenate(
            self._run(count, len(columns), self._row_cycles(other) * len(columns)), axis=1
        )

    def _run(self, function: Callable[[slice], Result], count: int, cycles: float) -> list[Result]:
        if cycles < 2 * _CYCLES_PER_TASK:
            return [function(slice(0, count))]
        return self.workers.share_out(function, count, count * _CYCLES_PER_TASK / cycles)
