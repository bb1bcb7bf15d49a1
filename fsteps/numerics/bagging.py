"""Bagged trees as plain arrays, which predict without Numba."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fsteps.numerics.moments import centre, nonzero
from fsteps.numerics.sampling import Sampling
from fsteps.runtime.arrays import CACHED_CELLS, Bools, Floats, Ints, spans

if TYPE_CHECKING:
    from fsteps.numerics.trees import Grower

_LEAST_SHARE = 0.002
"""No smaller share of the rows is split, which bounds a tree's size."""


class Bag(NamedTuple):
    """The nodes of all the trees, one tree after another.

    Attributes:
        roots: Where each tree begins.
        columns: What each node splits by; -1 for a leaf.
        thresholds: Values up to this go to the child at `left`, and others to the one after it.
        guesses: A class, or a number that is yet to be multiplied by `scale` and added to `mean`.
        level_starts: Where each column's part of `level_bins` begins; -1 if it is split as it is.
        level_bins: For each tree, the values that stand for a gap and for each level.
    """

    roots: Ints
    columns: Ints
    thresholds: Floats
    left: Ints
    gaps_go_left: Bools
    guesses: Floats
    level_starts: Ints
    level_bins: Ints
    n_classes: int
    mean: float
    scale: float

    def predict(self, x: Floats) -> Floats:
        """The trees' mean, or their commonest class. A level that they do not know must be NaN."""
        size = CACHED_CELLS // max(len(self.roots), self.n_classes)
        return np.concatenate([self._agreed(self._leaves(x[span])) for span in spans(len(x), size)])

    def _leaves(self, x: Floats) -> Ints:
        """Where each row ends up in each tree."""
        nodes = np.tile(self.roots, len(x))
        moving = np.arange(len(nodes))
        while (moving := moving[self.columns[nodes[moving]] >= 0]).size:
            at, (rows, trees) = nodes[moving], np.divmod(moving, len(self.roots))
            values, starts = x[rows, self.columns[at]], self.level_starts[self.columns[at]]
            nominal = starts >= 0
            places = starts[nominal] + np.nan_to_num(values[nominal] + 1).astype(int)
            values[nominal] = self.level_bins[trees[nominal], places]
            goes_left = np.where(
                np.isnan(values), self.gaps_go_left[at], values <= self.thresholds[at]
            )
            nodes[moving] = self.left[at] + ~goes_left
        return nodes.reshape(len(x), -1)

    def _agreed(self, leaves: Ints) -> Floats:
        guesses = self.guesses[leaves]
        if not self.n_classes:
            return np.asarray(self.mean + self.scale * guesses.mean(axis=1))
        votes = np.zeros((len(leaves), self.n_classes))
        np.add.at(votes, (np.arange(len(leaves))[:, None], guesses.astype(int)), 1.0)
        return votes.argmax(axis=1).astype(float)


def bag(
    x: Floats, n_levels: Ints, y: Floats, n_classes: int, sampling: Sampling, trees: int
) -> Bag:
    """Trees that each try every column at each split, on their own bootstrap sample."""
    from fsteps.numerics.tree_kernels import COLUMN, CUT, GAPS_GO_LEFT, LEFT
    from fsteps.numerics.trees import Grower, binned

    mean, scale = 0.0, 1.0
    if not n_classes:
        centred, means, sds = centre(y[:, None], sampling.weights)
        mean, scale = float(means[0]), float(nonzero(sds)[0])
        y = centred[:, 0] / scale
    min_n = max(int(_LEAST_SHARE * len(y)), 2 if n_classes else 5)
    grower = Grower(binned(x, n_levels), n_levels, y, n_classes, sampling, min_n=min_n)
    random, parts, count = np.random.default_rng(0), [], 0
    for batch in grower.batches(trees):
        grown = grower.bagged(batch, random)
        grown.nodes[:, LEFT] += count
        parts.append(
            (grown.roots + count, grown.nodes.copy(), grown.guesses.copy(), grown.level_bins)
        )
        count += len(grown.nodes)
    roots, nodes, guesses, level_bins = map(np.concatenate, zip(*parts, strict=True))
    columns, level_starts = nodes[:, COLUMN].copy(), np.full(len(n_levels), -1)
    level_starts[grower.unordered] = grower.level_starts[:-1]
    return Bag(
        roots=roots,
        columns=columns,
        thresholds=_thresholds(grower, x, columns, nodes[:, CUT]),
        left=nodes[:, LEFT].copy(),
        gaps_go_left=nodes[:, GAPS_GO_LEFT] > 0,
        guesses=guesses,
        level_starts=level_starts,
        level_bins=level_bins,
        n_classes=n_classes,
        mean=mean,
        scale=scale,
    )


def _thresholds(grower: "Grower", x: Floats, columns: Ints, cuts: Ints) -> Floats:
    """The cuts in their columns' own units: halfway between the values on either side."""
    thresholds = cuts.astype(float)
    for j in np.setdiff1d(columns[columns >= 0], grower.unordered):
        own, counts = columns == j, np.bincount(grower.codes[j])
        below = (np.cumsum(counts) - counts[0])[cuts[own]]
        ordered = np.append(-np.inf, np.sort(x[:, j]))
        thresholds[own] = ordered[below] / 2 + ordered[below + 1] / 2
    return thresholds
