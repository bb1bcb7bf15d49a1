"""Decision trees on binned columns, alone or on bootstrap samples. Importing this loads Numba."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fsteps.numerics import tree_kernels as kernels
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.tree_kernels import BINS
from fsteps.runtime.arrays import Floats, Ints, spans
from fsteps.runtime.errors import FstepsError

CODE = np.uint16
_FOLDS = 5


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


class Tree(NamedTuple):
    """A tree, and what it grew on.

    Attributes:
        nodes: A row for each, with the fields that `tree_kernels` names.
        guesses: Each node's mean, or weightiest class.
        gains: Each split's fall in impurity, times its weight.
        drawn: How often each row is in its sample.
        codes: The columns with their levels in this tree's order. The next tree overwrites them.
        level_bins: That order for new rows: each column's bins, from `Grower.level_starts`.
    """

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
        return spans(trees, int(np.clip(50_000 // len(self.y), 1, 25)))

    def tree(self, random: Generator) -> Tree:
        """One tree on all the rows."""
        return self._grow(np.ones(len(self.y), dtype=int), random, self._own_codes())

    def bagged(self, batch: slice, random: Generator) -> Iterator[Tree]:
        """Trees on bootstrap samples of the rows, or of their groups."""
        codes = self._own_codes()
        for _ in range(batch.start, batch.stop):
            yield self._grow(self.sampling.bootstrap(random), random, codes)

    @cached_property
    def unordered(self) -> Ints:
        """The columns whose levels each tree puts in order. Two levels need none."""
        return np.flatnonzero(self.n_levels > 2)

    @cached_property
    def level_starts(self) -> Ints:
        """Each of those has a place for missing values, and then one for each level."""
        return np.cumsum([0, *self.n_levels[self.unordered] + 1])

    def _own_codes(self) -> Ints:
        return self.codes.copy() if len(self.unordered) else self.codes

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

    def _order_levels(self, weights: Floats, random: Generator, codes: Ints) -> Ints:
        bins = np.empty((_FOLDS, self.level_starts[-1]), CODE)
        if len(self.unordered):
            scores = self.y
            if self.n_classes > 2:  # No one order suits all classes, so each tree draws its own.
                scores = random.permutation(self.n_classes)[self._labels_and_values[0]]
            scores = scores - np.average(scores, weights=weights)
            sums = np.empty((_FOLDS + 1, self.n_levels.max() + 1, 2))
            columns = self.codes, self.unordered, self.level_starts
            kernels.reorder_columns(*columns, weights, scores, self._folds, sums, bins, codes)
        return bins[0]

    def _grow(self, drawn: Ints, random: Generator, codes: Ints) -> Tree:
        weights = drawn * (1.0 if self.sampling.weights is None else self.sampling.weights)
        level_bins = self._order_levels(weights, random, codes)
        sample = drawn.nonzero()[0].astype(np.uint32)
        size, min_n = len(sample), self.min_n or (2 if self.n_classes else 5)
        work = (
            np.arange(len(codes)),
            np.zeros(self.bins, np.uint32),
            np.zeros(self.bins // 64, np.int64),
            np.empty(size, np.uint32),
            np.empty((size, 3)),
            np.empty((2, max(self.n_classes, 1))),
        )
        limits = (
            min(self.mtry or len(codes), len(codes)),
            min(min_n, size + 1),
            min(self.depth or size, size),
        )
        parts = np.zeros((2 * size, kernels.DEPTH + 1), np.int32), *np.empty((2, 2 * size))
        outcome, state = (*self._labels_and_values, weights), int(random.integers(1, 2**31 - 1))
        count = kernels.grow(codes, outcome, sample, limits, state, work, *parts)
        nodes, guesses, gains = (part[:count] for part in parts)
        return Tree(nodes, guesses, gains, drawn, codes, level_bins)

    def out_of_bag(self, tree: Tree, donors: Ints) -> tuple[float, Floats]:
        """The tree's mean loss on the rows that it left out, and the rise when a column is shuffled."""
        rows, rises = (tree.drawn == 0).nonzero()[0], np.zeros(len(self.codes))
        weights = (
            np.ones(len(rows)) if self.sampling.weights is None else self.sampling.weights[rows]
        )
        loss = kernels.shuffled_losses(
            tree.codes, tree.nodes, tree.guesses, self.y, 1.0 if self.n_classes else 1e300,
            rows, weights / weights.sum(), donors, np.full(len(rises), -1), rises,
        )  # fmt: skip
        return loss, rises
