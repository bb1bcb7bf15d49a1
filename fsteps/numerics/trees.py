"""Decision trees on binned columns, alone or on bootstrap samples. Importing this loads Numba."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fsteps.numerics import tree_kernels as kernels
from fsteps.numerics.moments import nonzero
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.tree_kernels import BINS
from fsteps.runtime.arrays import Floats, Ints, spans
from fsteps.runtime.errors import FstepsError

CODE = np.uint16
_FOLDS, _BATCH = 5, 50


def binned(x: Floats, n_levels: Ints, bins: int = BINS) -> Ints:
    """A row of codes for each column: 0 where it is missing, and else from 1, its level or rank."""
    if (most := n_levels.max(initial=0)) > np.iinfo(CODE).max:
        raise FstepsError(
            f"a column has {most:,} levels, and trees take at most {np.iinfo(CODE).max:,}. "
            "Pool the rare ones first, with step_other."
        )
    columns, nominal = np.ascontiguousarray(x.T), n_levels > 0
    codes, observed = np.zeros(columns.shape, CODE), len(x) - np.isnan(columns).sum(axis=1)
    kernels.bin_ranks(columns, np.argsort(columns, axis=1), observed, bins - 1, codes)
    codes[nominal] = np.nan_to_num(columns[nominal] + 1)
    return codes


class Trees(NamedTuple):
    """Some trees, and what they grew on.

    Attributes:
        roots: Where each tree's nodes begin.
        nodes: A row for each, with the fields that `tree_kernels` names.
        guesses: Each node's mean, or weightiest class.
        gains: Each node's fall in impurity, times its weight.
        drawn: How often each row is in each tree's sample.
        codes: The columns with their levels in each tree's order; one table if none has levels.
        level_bins: Each tree's order, for new rows: each column's bins, from `Grower.level_starts`.
    """

    roots: Ints
    nodes: Ints
    guesses: Floats
    gains: Floats
    drawn: Ints
    codes: Ints
    level_bins: Ints


@dataclass(frozen=True, eq=False)
class Grower:
    """Grows trees that predict `y` from `codes`, by Gini's impurity or squared error.

    Attributes:
        codes: The columns, as `binned` gives them.
        y: Class codes, or else standardised numbers, with `n_classes` 0.
        mtry: How many columns a split tries, if not all. It tries more while none of them varies.
        min_n: The fewest distinct rows in a node that may be split; by default 2, or 5 for numbers.
    """

    codes: Ints
    n_levels: Ints
    y: Floats
    n_classes: int
    sampling: Sampling
    mtry: int | None = None
    min_n: int | None = None
    depth: int | None = None
    bins: int = BINS

    def batches(self, trees: int) -> list[slice]:
        """The trees' numbers, in jobs that are short enough for Ctrl-C."""
        fit_in_memory = 2**23 // self.codes.size if len(self.unordered) else _BATCH
        return spans(trees, min(50_000 // len(self.y), fit_in_memory, _BATCH))

    def tree(self, random: Generator) -> Trees:
        """One tree on all the rows."""
        return self._grow(np.ones((1, len(self.y)), dtype=int), random)

    def bagged(self, batch: slice, random: Generator) -> Trees:
        """Trees on bootstrap samples of the rows, or of their groups."""
        return self._grow(self.sampling.bootstraps(batch.stop - batch.start, random), random)

    def out_of_bag(self, trees: Trees, donors: Ints) -> tuple[float, Floats]:
        """The sum of the trees' mean out-of-bag losses, and each one's rise when a column is shuffled.

        Each row of `donors` is a shuffle, and the trees take them in turn.
        """
        weights = self._weighted(trees.drawn == 0)
        weights /= nonzero(weights.sum(axis=1, keepdims=True))
        rises, visited = np.zeros((len(weights), len(self.codes))), np.full(len(self.codes), -1)
        forks = np.empty((len(self.y), 2), int)
        parts, most = (trees.roots, trees.nodes, trees.guesses), 1.0 if self.n_classes else 1e300
        loss = kernels.shuffled_losses(
            trees.codes, parts, self.y, most, weights, donors, visited, forks, rises
        )
        return loss, rises

    @cached_property
    def unordered(self) -> Ints:
        """The columns whose levels each tree puts in order. Two levels need none."""
        return np.flatnonzero(self.n_levels > 2)

    @cached_property
    def level_starts(self) -> Ints:
        """Each of those has a place for missing values, and then one for each level."""
        return np.cumsum([0, *self.n_levels[self.unordered] + 1])

    def _weighted(self, counts: Ints) -> Floats:
        return counts * (1.0 if self.sampling.weights is None else self.sampling.weights)

    @cached_property
    def _labels_and_values(self) -> tuple[Ints, Floats]:
        """A class is the value 1 under its label, and a number is itself under the one label."""
        if self.n_classes:
            return self.y.astype(np.uint32), np.ones(len(self.y))
        return np.zeros(len(self.y), np.uint32), self.y

    @cached_property
    def _folds(self) -> Ints:
        folds = np.zeros(len(self.y), np.uint8)
        if self.n_levels.max() > kernels.FEW_LEVELS:
            splits = self.sampling.folds(min(_FOLDS, self.sampling.n_units), 0, False)
            for number, (_, rows) in enumerate(splits):
                folds[rows] = number
        return folds

    def _with_levels_ordered(self, weights: Floats, random: Generator) -> tuple[Ints, Ints]:
        bins = np.empty((len(weights), _FOLDS, self.level_starts[-1]), CODE)
        if not len(self.unordered):
            return self.codes[None], bins[:, 0]
        codes, scores = np.repeat(self.codes[None], len(weights), axis=0), self.y
        sums = np.empty((_FOLDS + 1, self.n_levels.max() + 1, 2))
        columns = self.codes, self.unordered, self.level_starts
        for tree, own in enumerate(weights):
            if self.n_classes > 2:  # No one order suits all classes, so each tree draws its own.
                scores = random.permutation(self.n_classes)[self._labels_and_values[0]]
            centred = scores - (scores * own).sum() / own.sum()
            kernels.reorder_columns(
                *columns, own, centred, self._folds, sums, bins[tree], codes[tree]
            )
        return codes, bins[:, 0]

    def _grow(self, drawn: Ints, random: Generator) -> Trees:
        (n_columns, n_rows), weights = self.codes.shape, self._weighted(drawn)
        codes, level_bins = self._with_levels_ordered(weights, random)
        limits = (
            min(self.mtry or n_columns, n_columns),
            min(self.min_n or (2 if self.n_classes else 5), n_rows + 1),
            min(self.depth or n_rows, n_rows),
        )
        sample, links = np.empty((2, n_rows), np.uint32)
        heads, occupied = np.zeros(self.bins, np.uint32), np.zeros(self.bins // 64, np.int64)
        terms, sums = np.empty((n_rows, 3)), np.empty((2, max(self.n_classes, 1)))
        state = random.integers(1, 2**31 - 1, size=1)
        work = state, np.arange(n_columns), heads, occupied, links, terms, sums
        room = 2 * np.count_nonzero(drawn)
        roots, nodes = np.empty(len(drawn), int), np.zeros((room, kernels.DEPTH + 1), np.int32)
        guesses, gains = np.empty((2, room))
        out = roots, nodes, guesses, gains
        count = kernels.grow(codes, *self._labels_and_values, weights, limits, sample, work, out)
        return Trees(roots, nodes[:count], guesses[:count], gains[:count], drawn, codes, level_bins)
