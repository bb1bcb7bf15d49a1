"""The importance of columns in one tree, or in a random forest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fsteps.numerics.moments import nonzero, standardized
from fsteps.numerics.sampling import Sampling
from fsteps.numerics.tree_kernels import BINS, COLUMN, LEFT
from fsteps.numerics.trees import CODE, Grower, Trees, binned
from fsteps.runtime.arrays import Floats, Ints
from fsteps.runtime.workers import Workers, interruptibly
from fsteps.scoring.dataset import Dataset

_BINS_OF_ONE_TREE, _TREES_PER_SHUFFLE = 4096, 5


def grower_for(data: Dataset, bins: int = BINS) -> Grower:
    codes = np.empty((data.n_columns, data.n_rows), CODE)

    def fill(span: slice) -> None:
        codes[span] = binned(data.block(span), data.n_levels[span], bins)

    data.each_block(fill)
    y = data.y if data.n_classes else standardized(data.y[:, None], data.weights)[:, 0]
    return Grower(codes, data.n_levels, y.astype(float), data.n_classes, data.sampling, bins=bins)


def single_tree(data: Dataset, depth: int | None, min_n: int, cost: float, seed: int) -> Floats:
    """Each column's share of the fall in impurity."""
    grower = replace(grower_for(data, _BINS_OF_ONE_TREE), min_n=min_n, depth=depth)
    tree = interruptibly(grower.tree, np.random.default_rng(seed))
    splits = _after_pruning(tree, cost * data.n_rows) if cost else _splits(tree)
    gains = np.bincount(tree.nodes[splits, COLUMN], tree.gains[splits], data.n_columns)
    return np.asarray(gains / nonzero(gains.sum()))


def _splits(tree: Trees) -> Ints:
    return (tree.nodes[:, COLUMN] >= 0).nonzero()[0]


def _after_pruning(tree: Trees, cost: float) -> Ints:
    """The splits of the subtree that gains most, if each costs so much."""
    splits, left = _splits(tree), tree.nodes[:, LEFT]
    worth, reached = np.zeros(len(left)), np.arange(len(left)) == 0
    for node in splits[::-1]:
        worth[node] = max(tree.gains[node] - cost + worth[left[node]] + worth[left[node] + 1], 0)
    for node in splits:
        reached[left[node] : left[node] + 2] = reached[node] and worth[node] > 0
    return np.flatnonzero(reached & (worth > 0))


def shuffled_rows(sampling: Sampling, random: Generator) -> Ints:
    """For each row, the row whose values it takes."""
    if sampling.groups is None:
        return random.permutation(sampling.n_rows)
    # Swapping groups alone would leave a column such as the visit's number as it was.
    return np.asarray(sampling.shuffle_within_groups(random)[sampling.shuffle(random)])


class Importances(NamedTuple):
    """`loss` is the trees' mean out-of-bag loss, and `z` is `permutation` over its standard error."""

    permutation: Floats
    z: Floats
    impurity: Floats
    frequency: Ints
    loss: float


def forest(
    grower: Grower, trees: int, seed: int, workers: Workers, permute: bool = True
) -> Importances:
    n_columns = len(grower.codes)
    grower = replace(grower, mtry=grower.mtry or int(np.sqrt(n_columns)))

    def grow(batch: slice) -> Floats:
        random, totals = np.random.default_rng([seed, batch.start]), np.zeros((5, n_columns))
        grown = grower.bagged(batch, random)
        splits = _splits(grown)
        columns, owners = (
            grown.nodes[splits, COLUMN],
            np.searchsorted(grown.roots, splits, "right") - 1,
        )
        shares = grown.gains[splits] / nonzero(np.add.reduceat(grown.gains, grown.roots))[owners]
        totals[:2] = np.bincount(columns, shares, n_columns), np.bincount(columns, None, n_columns)
        if permute:
            donors = [
                shuffled_rows(grower.sampling, random) for _ in grown.roots[::_TREES_PER_SHUFFLE]
            ]
            totals[4, 0], rises = grower.out_of_bag(grown, np.array(donors))
            totals[2:4] = rises.sum(axis=0), np.einsum("ij,ij->j", rises, rises)
        return totals

    totals = np.asarray(sum(workers.map(grow, grower.batches(trees))))
    impurity, splits, rises, squares, loss = totals
    mean = rises / trees
    mean[np.abs(mean) < 1e-14] = 0  # Rises and falls that cancel must tie with none at all.
    error = np.sqrt(np.maximum(squares / trees - mean**2, 1e-24) / trees)
    shares = impurity / nonzero(impurity.sum())
    return Importances(mean, mean / error, shares, splits.astype(int), loss[0] / trees)
